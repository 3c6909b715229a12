"""Running canvasc as a process of its own, as `run` takes over its standard output."""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

CANVASC = [sys.executable, "-m", "canvasc"]

# Importing ADK takes a second, so each process is forked from one that has done it.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "pytest",
        "canvasc.cli",
        "canvasc.compile",
        "canvasc.run.workflow",
        "canvasc.run.adk_runtime",
    ]
)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def _main(words, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(Path(streams, name), os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = os.fdopen(0), ["canvasc", *map(str, words)]
    runpy.run_module("canvasc", run_name="__main__")


def call(*words, input_="", env=None, cwd=None):
    with TemporaryDirectory() as streams:
        Path(streams, "stdin").write_text(input_)
        arguments = words, cwd or Path.cwd(), dict(env or os.environ), streams
        process = _FORKS.Process(target=_main, args=arguments)
        process.start()
        process.join()
        out, errors = (Path(streams, name).read_text() for name in ("stdout", "stderr"))
    assert "Traceback" not in errors
    return subprocess.CompletedProcess(words, process.exitcode, out, errors)


def document(*words, **options):
    done = call(*words, "--json", **options)
    result = json.loads(done.stdout)
    status = {"failed": 1, "waiting": 3}.get(result.get("status"), 0)
    assert done.returncode == (0 if words[0] == "runs" else status)
    return result
