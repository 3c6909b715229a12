"""Runs canvasc as a process of its own, as `run` takes over its standard output."""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys
import time
from contextlib import chdir
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from tempfile import TemporaryDirectory

CANVASC = [sys.executable, "-m", "canvasc"]

# Importing ADK takes a second, so each process is forked from one that has done it.
_PRELOADED = f"{__package__}.fork_server"


@cache
def forks():
    """Starts the fork server, and returns the context whose processes come from it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([_PRELOADED])
    # It finds `tests` only in its working folder, and is silent if it does not.
    with chdir(Path(__file__).parents[2]):
        forkserver.ensure_running()
    return context


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def _main(words, folder, environment, streams, prepare):
    assert _PRELOADED in sys.modules
    os.chdir(folder)
    os.environ.clear()
    # A command searches its temporary folder for leftovers, and a killed one leaves some.
    os.environ.update({"TMPDIR": streams} | environment)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(Path(streams, name), os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = os.fdopen(0), ["canvasc", *map(str, words)]
    if prepare:
        prepare()
    try:
        runpy.run_module("canvasc", run_name="__main__")
    finally:
        # A forked process would leave without this, which is when spans are sent.
        if trace := sys.modules.get("opentelemetry.trace"):
            getattr(trace.get_tracer_provider(), "shutdown", int)()


class Started:
    """A command that runs beside the test, and is killed when the `with` ends."""

    def __init__(self, *words, input_="", env=None, cwd=None, prepare=None):
        self._words, self._streams = words, TemporaryDirectory()
        for name, text in {"stdin": input_, "stdout": "", "stderr": ""}.items():
            Path(self._streams.name, name).write_text(text)
        arguments = (
            words,
            cwd or Path.cwd(),
            dict(env or os.environ),
            self._streams.name,
            prepare,
        )
        self.process = forks().Process(target=_main, args=arguments)
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()
        self._streams.cleanup()

    def kill(self):
        self.process.kill()
        self.process.join()

    def read(self, stream):
        return Path(self._streams.name, stream).read_text()

    def done(self):
        self.process.join(120)
        out, errors = self.read("stdout"), self.read("stderr")
        assert "Traceback" not in errors and self.process.exitcode is not None, errors
        return subprocess.CompletedProcess(
            self._words, self.process.exitcode, out, errors
        )


def call(*words, **options):
    with Started(*words, **options) as started:
        return started.done()


def wait_until(holds):
    deadline = time.monotonic() + 90
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def document(*words, **options):
    done = call(*words, "--json", **options)
    result = json.loads(done.stdout)
    status = {"failed": 1, "waiting": 3}.get(result.get("status"), 0)
    assert done.returncode == (0 if words[0] == "runs" else status)
    return result
