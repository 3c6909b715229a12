"""The manual's example of a new type of node is added to a copy of canvasc, and tried."""

import json
import re
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import canvasc

from .cli.processes import call, save
from .support.canvases import (
    PROJECT,
    canvas,
    llm,
    loop,
    node,
    seq,
)
from .support.preparations import import_canvasc_from


@pytest.fixture
def webhook():
    """A loopback server, which keeps what is posted to it in `received`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.received.append(json.loads(body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"delivered")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def extended(tmp_path, monkeypatch, webhook):
    """Runs commands on a copy of canvasc to which the manual's `notify` node is added."""
    manual = (PROJECT / "docs/contributing.md").read_text("utf-8")
    section = manual.partition("## Adding a node")[2]
    spec, agent = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[:2]
    copy = tmp_path / "source/canvasc"
    shutil.copytree(Path(canvasc.__file__).parent, copy)
    (copy / "compiler/nodes/notify.py").write_text(spec)
    (copy / "shim/nodes/notify.py").write_text(agent)
    registry = copy / "compiler/nodes/registry.py"
    line = '_NAMES = (\n    "notify:NOTIFY",'
    registry.write_text(registry.read_text().replace("_NAMES = (", line))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOOK", f"http://127.0.0.1:{webhook.server_port}/")
    return partial(call, prepare=partial(import_canvasc_from, copy.parent))


def test_a_new_type_is_two_files_and_one_line(extended, webhook):
    leaky = node(
        "a", "notify", url="https://me:swordfish9@hooks.example/", text="{drfat}"
    )
    save("faulty.json", canvas(seq(llm("w", key="draft"), leaky, node("b", "notify"))))
    found = re.findall(r"error\[(\w+)\]", extended("check", "faulty.json").stderr)
    assert sorted(found) == ["LITERAL_API_KEY", *["MISSING_FIELD"] * 2, "UNKNOWN_KEY"]

    tell = node(
        "tell", "notify", url="${HOOK}", text="Re: {user_input}", outputKey="sent"
    )
    save("canvas.json", canvas(loop(tell, until="sent == 'delivered'")))
    assert "tell (notify)" in extended("graph", "canvas.json").stdout
    assert "Posts a message to a webhook." in extended("schema").stdout
    assert extended("build", "canvas.json").returncode == 0
    assert "httpx" in Path("generated/test/requirements.txt").read_text()
    manifest = json.loads(Path("generated/test/manifest.json").read_text())
    assert manifest["environment"]["HOOK"]["required"]

    run = ["run", "canvas.json", "Hi"]
    mocked = extended(*run, "--mock")
    assert (mocked.stdout, webhook.received) == ("delivered\n", []), mocked.stderr
    save("replies.json", {"tell": [{"returns": "lost"}, {"raises": "it is down"}]})
    assert "it is down" in extended(*run, "--replies", "replies.json").stderr
    assert webhook.received == []
    assert extended(*run).stdout == "delivered\n"
    assert webhook.received == [{"text": "Re: Hi"}]
