"""Times batches, locally and on Temporal, and Temporal's long runs. Run it with `python -m`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

from tests.support.canvases import canvas, each, llm, loop, node, seq
from tests.support.temporal_server import BINARY, HOW_TO_GET, TemporalServer, free_port

HERE = Path(__file__).absolute().parent
CANVASC = [sys.executable, "-m", "canvasc"]
ON_TEMPORAL = ["--runtime", "temporal"]
LATENCY, CALLS, ROUNDS_OF_LINES = 0.2, 3, 10
STEPS = """
import os, time

async def add(state):
    return {"n": state["n"] + 1}

async def double(state):
    return {"result": state["item"] * 2}

def note(state):
    with open("log", "a") as log:
        print(os.getpid(), time.time(), file=log)
    time.sleep(1)
"""
ADD = node("add", "custom", function="steps.py:add", outputs=["n"])
DOUBLE = node("double", "custom", function="steps.py:double", reads=["item"])
CANVASES = {
    "chain": canvas(
        seq(
            llm("a", key="x"),
            llm("b", "Improve {x}.", key="y"),
            llm("c", "Sum up {y}."),
        )
    ),
    "long": canvas(loop(ADD, maxIterations=3000), inputs={"n": {"default": 0}}),
    "wide": canvas(
        each("rows", DOUBLE, maxConcurrency=32), inputs={"rows": {"type": "array"}}
    ),
    "slow": canvas(seq(node("note", "custom", function="steps.py:note"))),
}
_names = count()


@contextmanager
def beside(command, ready):
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            assert any(ready in line for line in process.stdout)
            yield process
        finally:
            process.kill()


@contextmanager
def loopback_model(seconds=0):
    """Sends the calls of Gemini and of OpenAI to a server that answers after so long."""
    port = free_port()
    url, key = f"http://127.0.0.1:{port}", "only-for-the-benchmark"
    os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GOOGLE_API_KEY=key)
    os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY=key)
    with beside(
        [sys.executable, HERE / "slow_model.py", str(port), str(seconds)], "ready"
    ):
        yield


@contextmanager
def workers(number):
    """Starts workers on a new task queue, so that no dead worker is listed on it."""
    os.environ["TEMPORAL_TASK_QUEUE"] = f"queue-{next(_names)}"
    command = [*CANVASC, "worker", *(f"generated/{name}" for name in CANVASES)]
    with ExitStack() as stack:
        yield [stack.enter_context(beside(command, "Working")) for _ in range(number)]


def measured(command):
    """Returns the seconds, the peak megabytes and the JSON lines of a command."""
    began = time.perf_counter()
    with open("out", "w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, text = time.perf_counter() - began, Path("out").read_text()
    assert status == 0, text[:2000]
    return seconds, usage.ru_maxrss / 1024, text


def write_lines(lines):
    Path("in.jsonl").write_text(
        "".join(f'{{"message": "Question {n}"}}\n' for n in range(lines))
    )


def batch_command(name, concurrency):
    """Returns the command that runs those lines on a generated package, in a new store."""
    options = [f"--store=store-{next(_names)}", f"--concurrency={concurrency}"]
    return [*CANVASC, "run", f"generated/{name}", "--batch=in.jsonl", *options]


def batch(lines, concurrency, *words):
    write_lines(lines)
    seconds, megabytes, text = measured([*batch_command("chain", concurrency), *words])
    assert text.count('"output": "A reply.') == lines
    return seconds, megabytes


def throughput(rounds):
    print("| Runs a second | 16 at once | 64 at once |\n| --- | --- | --- |")
    rows = {}
    with loopback_model(LATENCY):
        for concurrency in (16, 64):
            lines, taken = concurrency * ROUNDS_OF_LINES, {}
            for _ in range(rounds):
                taken.setdefault("canvasc", []).append(batch(lines, concurrency)[0])
            for number, name in (
                (1, "Temporal, one worker"),
                (2, "Temporal, two workers"),
            ):
                with workers(number):
                    taken[name] = [batch(lines, concurrency, *ON_TEMPORAL)[0]]
            rows.setdefault("What the latency allows", []).append(
                concurrency / (LATENCY * CALLS)
            )
            for name, seconds in taken.items():
                rows.setdefault(name, []).append(lines / median(seconds))
    for name, rates in rows.items():
        print(f"| {name} | {' | '.join(f'{rate:.1f}' for rate in rates)} |")


def long_runs():
    def seconds_of(name, *words):
        seconds, _, text = measured(
            [*CANVASC, "run", f"generated/{name}", "Go", "--json", *ON_TEMPORAL, *words]
        )
        return seconds, json.loads(text)

    with workers(2) as both:
        seconds, result = seconds_of("long")
        assert result["state"]["n"] == 3000
        print(f"| On Temporal, a loop of 3000 steps, s | {seconds:.0f} | it finishes |")
        seconds, result = seconds_of("wide", f"--input=rows={list(range(5000))}")
        assert result["output"] == list(range(0, 10_000, 2))
        print(
            f"| On Temporal, a map of 5000 elements, s | {seconds:.0f} | it finishes |"
        )
        log = Path("log")
        with beside(
            [*CANVASC, "run", "generated/slow", "Go", *ON_TEMPORAL], "Running"
        ) as run:
            while not (log.exists() and log.read_text()):
                time.sleep(0.01)
            next(
                worker
                for worker in both
                if worker.pid == int(log.read_text().split()[0])
            ).kill()
            killed_at = time.time()
            assert run.wait() == 0
        print(
            f"| From `kill -9` of a worker until its step runs again, s | {float(log.read_text().split()[-1]) - killed_at:.1f} | at most 10 |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    if not BINARY:
        sys.exit(HOW_TO_GET)
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        TemporalServer(folder) as server,
    ):
        for name in [
            name
            for name in os.environ
            if name.startswith(("GOOGLE_", "GEMINI_", "TEMPORAL_", "OTEL_"))
        ]:
            del os.environ[name]
        os.environ.update(
            TEMPORAL_ADDRESS=server.address,
            TEMPORAL_CONFIG_FILE="none.toml",
            NO_PROXY="127.0.0.1",
        )
        Path("steps.py").write_text(STEPS)
        for name, drawn in CANVASES.items():
            Path(f"{name}.json").write_text(json.dumps(drawn | {"name": name}))
            subprocess.run(
                [*CANVASC, "build", f"{name}.json"], check=True, capture_output=True
            )
        throughput(rounds)
        print("\n| Measure | Result | Target |\n| --- | --- | --- |")
        with loopback_model(0):
            small, large = (batch(lines, 16)[1] for lines in (1000, 10_000))
            print(
                f"| Peak memory of 10,000 lines / of 1000 ({small:.0f} MB) | {large / small:.2f} | flat |"
            )
            long_runs()


if __name__ == "__main__":
    main()
