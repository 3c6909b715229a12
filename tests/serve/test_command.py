"""`canvasc serve` as a process, and the app that another program mounts."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import canvasc
from canvasc.server.api.serving import listen

from ..cli.processes import Started, call, save, wait_until
from ..support.canvases import PROJECT
from ..test_docs import blocks
from . import workflows as w
from .servers import API_KEY, client_for, events_in

AUTHORIZED = {"authorization": f"Bearer {API_KEY}"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CANVASC_API_KEY", "CANVASC_REVIEWER_KEY"):
        monkeypatch.delenv(name, raising=False)
    save("steps.py", w.STEPS["steps.py"])
    for drawn in (w.ECHO, w.HELD, w.REFUND):
        save(f"{drawn['name']}.json", drawn)


@contextmanager
def serving(*words, **options):
    """Yields the process, and the lines that it has printed by the time it is ready."""
    with Started("serve", *words, "--port", 0, **options) as started:
        wait_until(lambda: "http" in started.read("stdout") or started.process.exitcode)
        assert started.process.exitcode is None, started.read("stderr")
        yield started, started.read("stdout").splitlines()


def test_it_makes_a_key_logs_each_run_and_drains_at_sigterm():
    with serving("held.json", "refund.json") as (started, (key_line, url)):
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+", url)
        key = key_line.removeprefix("CANVASC_API_KEY=")
        client, path = client_for(url, key), "/v1/workflows/held/runs"
        body = {"message": "private-words", "stream": True}
        with client.stream("POST", path, json=body) as stream:
            os.kill(started.process.pid, signal.SIGTERM)
            wait_until(lambda: client.get("/health").status_code == 503)
            Path("private-words").touch()
            _, run = events_in(stream.read().decode())[-1]
        done = started.done()
    assert (run["status"], done.returncode) == ("finished", 0)
    assert done.stderr.count(run["runId"]) == 1
    assert key not in done.stderr and "private-words" not in done.stderr
    assert re.findall(r"(\w+): warning: it asks a reviewer", done.stderr) == ["refund"]


def test_a_run_that_outlasts_the_drain_goes_on_in_a_mounted_app():
    save(".env", f"CANVASC_API_KEY={API_KEY}\n")
    with serving("held.json", "--drain-seconds", 0) as (started, (url,)):
        body, path = {"message": "go", "stream": True}, "/v1/workflows/held/runs"
        with client_for(url, API_KEY).stream("POST", path, json=body) as stream:
            os.kill(started.process.pid, signal.SIGTERM)
            _, run = events_in(stream.read().decode())[-1]
        assert (run["status"], started.done().returncode) == ("running", 0)
    Path(".env").unlink()
    Path("go").touch()
    api = canvasc.create_app("held.json", api_key=API_KEY)
    app = FastAPI(lifespan=api.lifespan)
    app.mount("/agent", api)
    with TestClient(app, headers=AUTHORIZED) as client:
        path = f"/agent/v1/runs/{run['runId']}"
        wait_until(lambda: client.get(path).json()["output"] == "Released")
        response = client.post("/agent/v1/workflows/held/runs", json={"message": "go"})
        assert client.get(response.headers["location"]).json() == response.json()
        assert client.get("/agent/openapi.json").json()["servers"] == [
            {"url": "/agent"}
        ]
        del client.headers["authorization"]
        assert client.get("/agent/health").status_code == 200
        assert client.get(path).status_code == 401
    assert TestClient(app).get("/agent/health").status_code == 503


def test_a_mounted_app_says_if_its_lifespan_was_forgotten():
    app, api = FastAPI(), canvasc.create_app("echo.json", api_key=API_KEY)
    app.mount("/agent", api)
    with TestClient(app) as client:
        assert "lifespan" in client.get("/agent/health").json()["error"]["message"]
    for _ in range(2):
        with TestClient(api) as client:
            assert client.get("/health").status_code == 200


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "needs a key"),
        ({"api_key": " "}, "CANVASC_API_KEY is empty"),
        ({"api_key": "clé"}, "a header cannot carry"),
        ({"api_key": "a", "reviewer_key": ""}, "CANVASC_REVIEWER_KEY is empty"),
        ({"api_key": "a", "reviewer_key": "a\n"}, "is the same as"),
        ({"api_key": "a", "cors_origins": ["https://a.example/"]}, "not an origin"),
    ],
)
def test_an_app_with_unusable_settings_is_refused(options, says):
    with pytest.raises(canvasc.CannotRun, match=says):
        canvasc.create_app("echo.json", **options)


def test_what_stops_the_start_is_a_clear_error():
    def refusal(*words, **variables):
        done = call("serve", *words, env=os.environ | variables)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use" in refusal(
            "echo.json", "--port", port
        )
    assert "is empty" in refusal("echo.json", "--port", 0, CANVASC_API_KEY="")
    assert "address to listen on is empty" in refusal("echo.json", "--host", "")
    save("bad.json", w.ECHO | {"rootAgentId": "nobody"})
    assert "MISSING_ROOT" in refusal("bad.json", "--port", 0)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_page_on_serving(monkeypatch):
    Path("canvases").symlink_to(PROJECT / "canvases")
    start, requests = blocks("docs/how-to/serving.md", "sh")
    export, command = (line.split() for line in start.splitlines())
    monkeypatch.setenv(*export[1].split("="))
    with serving(*command[2:]) as (_, (url,)):
        script = requests.replace("http://127.0.0.1:8000", url)
        printed = subprocess.check_output(["sh", "-c", script], text=True)
    run, end = json.JSONDecoder().raw_decode(printed)
    assert run["status"] == "finished"
    assert json.loads(printed[end:])["turns"][0]["output"] == run["output"]
    exec(*blocks("docs/how-to/serving.md", "python"), names := {})  # noqa: S102 - the page is ours
    with TestClient(names["app"]) as client:
        assert client.get("/agent/health").status_code == 200
