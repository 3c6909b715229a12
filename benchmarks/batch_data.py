"""Times how long `canvasc run --batch` takes to read and check a data file in each format.

Run it with `python -m benchmarks.batch_data`.
"""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl import Workbook
from tests.support.canvases import canvas, node

COLUMNS = ["id", "message", "amount", "urgent", "expected"]
INPUTS = {"amount": {"type": "number"}, "urgent": {"type": "boolean"}}


def write(path, count):
    rows = (
        [n, f"My invoice {n} is wrong, again", n * 1.5, n % 2 == 0, "billing"]
        for n in range(count)
    )
    if path.suffix == ".xlsx":
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(COLUMNS)
        for row in rows:
            sheet.append(row)
        book.save(path)
        return
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(COLUMNS)
            csv.writer(file).writerows(rows)
        else:
            for row in rows:
                print(json.dumps(dict(zip(COLUMNS, row))), file=file)


def measure(suffix, count):
    """Returns the CPU seconds and the peak MB of the command, up to its first result."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        drawn = canvas(
            node("echo", "template", template="{amount}", outputKey="text"),
            inputs=INPUTS,
        )
        (folder / "echo.json").write_text(json.dumps(drawn))
        write(folder / f"data{suffix}", count)
        command = ["-m", "canvasc", "run", "echo.json", "--batch", f"data{suffix}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *command], cwd=folder, **pipes)
        assert json.loads(process.stdout.readline())["status"] == "finished"
        process.kill()
        _, _, usage = os.wait4(process.pid, 0)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


if __name__ == "__main__":
    print("| Data | 100 rows | 100,000 rows |\n| --- | --- | --- |")
    for title, suffix in (
        ("JSON Lines", ".jsonl"),
        ("CSV", ".csv"),
        ("Excel", ".xlsx"),
    ):
        figures = (measure(suffix, count) for count in (100, 100_000))
        cells = " | ".join(
            f"{seconds:.1f} s, {memory:.0f} MB" for seconds, memory in figures
        )
        print(f"| {title} | {cells} |")
