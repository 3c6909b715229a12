"""Times `canvasc run` on a `document` node for each format, and measures the store.

Run it with `python -m benchmarks.files`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.support.canvases import canvas, node
from tests.support.documents import excel, pdf, word

SENTENCE = "The quick brown fox jumps over the lazy dog, again and again."
PAGE = b"".join(
    b"BT /F 10 Tf 72 %d Td (%b) Tj ET\n" % (720 - 12 * line, SENTENCE.encode())
    for line in range(50)
)


def documents():
    yield "Text, 1 line", SENTENCE.encode()
    for pages in (10, 100, 1000):
        yield f"PDF, {pages:,} pages", pdf(*[PAGE] * pages)
    yield (
        "PDF, 1 page and 10 MB of pictures",
        pdf(PAGE, padding=Random(0).randbytes(10**7)),
    )
    for count in (1000, 10_000):
        yield f"Word, {count:,} paragraphs", word(*[SENTENCE] * count)
    for count in (1000, 10_000):
        rows = [["Tea", row, row * 1.5, "A note", row] for row in range(count)]
        yield f"Excel, {count:,} rows of 5", excel(Sheet=rows)


def measure(data):
    """Returns the CPU seconds and the peak MB of one run, and the MB in its store."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        drawn = canvas(node("read", "document", file="user_files[0]", outputKey="text"))
        (folder / "read.json").write_text(json.dumps(drawn))
        (folder / "upload").write_bytes(data)
        command = ["-m", "canvasc", "run", "read.json", "Hi", "--file", "upload"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *command], cwd=folder, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        stored = sum(file.stat().st_size for file in folder.glob(".canvasc/*"))
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, stored / 1e6


if __name__ == "__main__":
    print("| Document | CPU | Memory | Store |\n| --- | --- | --- | --- |")
    for title, data in documents():
        seconds, memory, stored = measure(data)
        print(f"| {title} | {seconds:.1f} s | {memory:.0f} MB | {stored:.1f} MB |")
