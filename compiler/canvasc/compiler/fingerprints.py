"""Computes the fingerprints by which a build tells a generated file from an edited one.

A file that two git branches may both change is fingerprinted line by line, and the
manifest has one line for each. So git merges the fingerprints as it merges the file: they
conflict only where the file does, and afterwards they still describe it.
"""

import hashlib
from zlib import crc32

# It is a file's hash, a list of that alone, or a list of its lines' checksums.
Fingerprint = str | list[str]


def normalised(content: bytes) -> bytes:
    """Undoes a checkout with CRLF, which is not an edit. Git leaves binary files alone."""
    return content if is_binary(content) else content.replace(b"\r\n", b"\n")


def is_binary(content: bytes) -> bool:
    return b"\0" in content


def of_file(content: bytes) -> str:
    return hashlib.sha256(normalised(content)).hexdigest()


def of_lines(path: str, content: bytes) -> list[str]:
    # With the path in each checksum, git cannot pair the lines of different files.
    start = crc32(path.encode(errors="surrogateescape"))
    return [f"{crc32(line, start):08x}" for line in normalised(content).split(b"\n")]


def describes(fingerprint: Fingerprint, path: str, content: bytes) -> bool:
    """Says whether the file is unchanged since the fingerprint was taken."""
    whole = of_file(content)
    return fingerprint in (whole, [whole]) or fingerprint == of_lines(path, content)
