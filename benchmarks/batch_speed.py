"""Times a batch beside a hand-written chain on ADK's Runner. Run it with `python -m`."""

import os
import subprocess
import sys
from statistics import median

from benchmarks.production import (
    CANVASC,
    HERE,
    LATENCY,
    batch_command,
    loopback_model,
    measured,
    write_lines,
)
from benchmarks.twins import scratch_folder, written
from tests.support.canvases import canvas, llm, seq

CONCURRENCY, ROUNDS = 64, 3
# These are the length of each chain and the lines of its batch.
BATCHES = ((3, 640), (10, 256))


def build_chain(length):
    """Builds the canvas of which adk_batch.py has the twin, and returns its name."""
    nodes = [
        llm(f"n{n}", f"Improve {{k{n - 1}}}." if n else "Go.", f"k{n}")
        for n in range(length)
    ]
    path = written(f"chain{length}", canvas(seq(*nodes)))
    subprocess.run([*CANVASC, "build", path], check=True, capture_output=True)
    return path.stem


def rate_and_cpu(command, lines):
    """Returns the runs a second and the CPU milliseconds a run, both with the start-up."""
    before = os.times()
    seconds, _, text = measured(command)
    after = os.times()
    assert text.count('"output": "A reply.') == lines
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    return lines / seconds, 1000 * cpu / lines


def print_row(length, lines):
    name, ours, theirs = build_chain(length), [], []
    twin = [sys.executable, HERE / "adk_batch.py", "in.jsonl"]
    write_lines(lines)
    for _ in range(ROUNDS):
        theirs.append(rate_and_cpu([*twin, str(CONCURRENCY), str(length)], lines))
        ours.append(rate_and_cpu(batch_command(name, CONCURRENCY), lines))
    rate, cpu = map(median, zip(*ours, strict=True))
    their_rate, their_cpu = map(median, zip(*theirs, strict=True))
    print(
        f"| {lines} runs of {length} calls | {rate:.1f} | {their_rate:.1f} "
        f"| {rate / their_rate:.2f} | {CONCURRENCY / LATENCY / length:.1f} "
        f"| {cpu:.1f} | {their_cpu:.1f} |"
    )


def main():
    print(
        "| A batch, 64 at once | Runs a second | Hand-written | Ratio (target: 1.5) "
        "| The latency allows | CPU ms a run | Hand-written |"
    )
    print("| --- " * 7 + "|")
    with scratch_folder(), loopback_model(LATENCY):
        for length, lines in BATCHES:
            print_row(length, lines)


if __name__ == "__main__":
    main()
