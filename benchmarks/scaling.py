"""Times each feature through each interface, at a usual size and at ten times that.

Run it with `python -m`. Words after that choose the rows whose titles contain them. Each
cell has a process of its own, which is forked once the libraries have been imported.
"""

import asyncio
import gc
import multiprocessing
import os
import sys
import time
import warnings
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.shapes import FILES, SHAPES
from fastapi.testclient import TestClient
from google.adk.runners import InMemoryRunner
from tests.cli.processes import save

import canvasc
from canvasc.bsp import Store
from canvasc.cli import canvasc as cli
from canvasc.server.studio.api import studio_app

CANVAS, MESSAGE, KEY = "canvas.json", "Hello", "the-key-of-this-benchmark"


@contextmanager
def command(*words):
    def run():
        try:
            cli.main(list(words))
        except SystemExit as ending:
            assert not ending.code, words

    yield run


@contextmanager
def on_api():
    with canvasc.load(CANVAS, mock=True) as workflow:
        yield partial(workflow.run, MESSAGE)


@contextmanager
def on_adk():
    with canvasc.load(CANVAS, mock=True) as workflow:
        runner = InMemoryRunner(workflow.root_agent)
        yield lambda: asyncio.run(runner.run_debug(MESSAGE, quiet=True))


@contextmanager
def on_server():
    def run():
        reply = client.post("/v1/workflows/test/runs", json={"message": MESSAGE})
        assert reply.json()["status"] == "finished", reply.text

    app = canvasc.create_app(CANVAS, mock=True, store="served", api_key=KEY)
    with TestClient(app, headers={"Authorization": f"Bearer {KEY}"}) as client:
        yield run


@contextmanager
def in_studio(route):
    client = TestClient(studio_app(Path(CANVAS).absolute(), Path("out"), Store(), ""))
    fields = {"text": Path(CANVAS).read_text(), "run": "one", "view": {"place": 10**9}}
    yield lambda: client.post(route, json=fields).raise_for_status()


# Each sets itself up, and yields the work that is timed. The last two read the run before.
WAYS = {
    "`check`": partial(command, "check", CANVAS),
    "`build`": partial(command, "build", CANVAS),
    "Python API": on_api,
    "ADK's Runner": on_adk,
    "Server": on_server,
    "`run`": partial(command, "run", CANVAS, MESSAGE, "--mock", "--run-id", "one"),
    "`runs ID`": partial(command, "runs", "one"),
    "The studio's trace": partial(in_studio, "/api/trace"),
}


def cpu_of(way):
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open("log.txt", os.O_WRONLY | os.O_CREAT), stream.fileno())
    with WAYS[way]() as work:
        began = time.process_time()
        work()
        return time.process_time() - began


@contextmanager
def saved(drawn):
    with TemporaryDirectory() as folder, chdir(folder):
        for name, content in (FILES | {CANVAS: drawn}).items():
            save(name, content)
        yield


def measured(drawn):
    times = []
    with saved(drawn):
        for way in WAYS:
            with multiprocessing.get_context("fork").Pool(1) as pool:
                times.append(pool.apply(cpu_of, [way]))
    return times


def import_libraries():
    warnings.simplefilter("ignore")
    for title in ("Rounds of a hub", "Rounds of a model"):
        with saved(SHAPES[title][1](1)):
            for way in (on_api, on_adk, on_server):
                with way() as work:
                    work()
    gc.freeze()


def main():
    import_libraries()
    print(f"| CPU s | Sizes | {' | '.join(WAYS)} |\n{'| --- ' * (len(WAYS) + 2)}|")
    for title, (size, draw) in SHAPES.items():
        if all(word in title for word in sys.argv[1:]):
            pairs = zip(measured(draw(size)), measured(draw(10 * size)), strict=True)
            cells = " | ".join(f"{small:.2f} / {large:.2f}" for small, large in pairs)
            print(f"| {title} | {size} / {10 * size} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
