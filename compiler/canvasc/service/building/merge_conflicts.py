"""Reads a file in which git has left conflict markers as the versions that it holds."""

import re
from collections.abc import Iterator

_MARKER = re.compile(rb"(<{7,}|\|{7,}|>{7,})(?: .*)?\r?\n?|(={7,})\r?\n?")


def versions_of(content: bytes) -> list[bytes]:
    """Returns our side and their side, each with all that was merged cleanly.

    A file without conflicts is its own only version.
    """
    if not re.search(rb"(?m)^<{7}", content):
        return [content]
    lines = list(_sides(content.splitlines(keepends=True)))
    ours, theirs = (
        b"".join(line for side, line in lines if side in (b"", wanted))
        for wanted in (b"<", b"=")
    )
    if ours == content:
        return [content]
    # Markers that were committed in one merge end up inside those of the next.
    return [*versions_of(ours), *versions_of(theirs)]


def _sides(lines: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Pairs each line with the first character of the outermost marker that it is under."""
    side, depth = b"", 0
    for line in lines:
        marker = line[:1] if _MARKER.fullmatch(line) else b""
        if marker == b"<":
            depth += 1
        if marker and depth == 1:
            side = b"" if marker == b">" else marker
        else:
            yield side, line
        if marker == b">" and depth:
            depth -= 1
