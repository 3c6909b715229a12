"""The offline guard follows a mock run, and leaves a real run beside it alone."""

import asyncio
import shutil

import pytest

from canvasc.bsp import RunFailed
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage

from ..support.canvases import canvas, node

STEPS = """
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import urlopen

URL = os.environ["OPENAI_BASE_URL"] + "/api/show"
CURL = ["curl", "--silent", "--data", "{}", URL]
pool = ThreadPoolExecutor(1)
both_runs = threading.Barrier(2, timeout=60)
connections = []

def direct():
    urlopen(URL, b"{}").close()

def in_a_thread():
    done = []
    def work():
        try:
            done.append(direct())
        except Exception:
            pass
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert done

def in_a_shared_pool():
    pool.submit(direct).result()

def by_a_program():
    subprocess.run(CURL, check=True, stdout=subprocess.DEVNULL)

def by_a_program_with_the_environment():
    subprocess.run(CURL, check=True, stdout=subprocess.DEVNULL, env=os.environ)

def by_the_shell():
    assert os.system(" ".join(CURL) + " > /dev/null") == 0

def on_an_open_connection():
    with connections.pop() as connection:
        connection.sendall(b"POST /api/show HTTP/1.0\\r\\nContent-Length: 2\\r\\n\\r\\n{}")
        connection.recv(1)

def post(state):
    how, is_real = state["user_input"].split()
    if how == "on_an_open_connection" and is_real == "True":
        address = "127.0.0.1", urlsplit(URL).port
        connections.extend(socket.create_connection(address) for _ in range(2))
    both_runs.wait()
    globals()[how]()
"""
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@pytest.mark.parametrize(
    "how",
    [
        "direct",
        "in_a_thread",
        "in_a_shared_pool",
        "on_an_open_connection",
        pytest.param("by_a_program", marks=needs_curl),
        pytest.param("by_a_program_with_the_environment", marks=needs_curl),
        pytest.param("by_the_shell", marks=needs_curl),
    ],
)
def test_only_the_real_run_of_two_reaches_the_server(build, models, how):
    async def run(package, is_real):
        overrides = Overrides(package, mock=not is_real, offline=not is_real)
        runner = Runner(package.root, store=None, overrides=overrides)
        try:
            await runner.ainvoke(f"{how} {is_real}")
        except RunFailed:
            return "failed"
        return "finished"

    async def run_both(package):
        return await asyncio.gather(run(package, False), run(package, True))

    drawn = canvas(node("post", "custom", function="steps.py:post"))
    with LoadedPackage(build(drawn, {"steps.py": STEPS})) as package:
        assert asyncio.run(run_both(package)) == ["failed", "finished"]
    assert len(models.everything_received) == 1
