"""Measures `canvasc eval`: its calls after an edit, and its time and memory on many rows.

Run it with `python -m benchmarks.evaluation`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.canvases import canvas, llm, seq
from tests.support.model_server import ModelServer


def save_chain(path, instructions):
    steps = [llm(f"step{n}", text) for n, text in enumerate(instructions)]
    path.write_text(json.dumps(canvas(seq(*steps))))


def save_rows(folder, count):
    rows = (f"My invoice {n} is wrong,billing\n" for n in range(count))
    (folder / "rows.csv").write_text("message,expected\n" + "".join(rows))


def measure(title, folder, server, *words):
    server.reset()
    command = [sys.executable, "-m", "canvasc", "eval", *words, "--data", "rows.csv"]
    command += ["--score", "right=output == row.expected", "--report", "report.html"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | server.environment()
    process = subprocess.Popen(command, cwd=folder, env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3
    cells = f"{len(server.calls)} | {seconds:.1f} | {megabytes:.0f}"
    print(f"| {title} | {cells} |", flush=True)


def main():
    print(
        "| Evaluation | Calls | CPU, s | Peak memory, MB |\n| --- | --- | --- | --- |"
    )
    with TemporaryDirectory() as name, ModelServer() as server:
        folder, model = Path(name), ("--model", "openai/gpt-5-mini")
        save_rows(folder, 20)
        save_chain(folder / "a.json", "ABCDE")
        measure("Five prompts on 20 rows", folder, server, "a.json", *model)
        measure("The same again", folder, server, "a.json", *model)
        save_chain(folder / "a.json", "ABCDF")
        measure("After an edit to the last prompt", folder, server, "a.json", *model)
        save_chain(folder / "b.json", "ABCDG")
        both = "a.json", "b.json", "--store", "empty", *model
        measure("Two that share four prompts, in a new store", folder, server, *both)
        save_chain(folder / "a.json", "A")
        for count in (1_000, 10_000):
            save_rows(folder, count)
            title = f"One mocked prompt on {count:,} rows"
            measure(title, folder, server, "a.json", "--mock")
        server.shutdown()


if __name__ == "__main__":
    main()
