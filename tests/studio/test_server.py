"""These tests call the studio's server without a browser."""

import asyncio
import json
import os
import signal
import socket
from collections import defaultdict
from pathlib import Path

import httpx
import pytest
from starlette.responses import PlainTextResponse

from canvasc.server.studio.documents import MOST_NODES
from canvasc.server.studio.guard import Guard

from ..cli.processes import Started, call, save, wait_until
from ..support.canvases import canvas, each, llm, loop, node, par, seq
from .browser import served

PLAIN = canvas(llm("a"))


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    options = ["-o", folder / "out", "--store", folder / "store"]
    with served(folder / "canvas.json", *options) as address:
        url = httpx.URL(address)
        base = url.copy_with(query=None)
        with httpx.Client(
            base_url=base, params=url.params, trust_env=False, timeout=60
        ) as client:
            yield folder, client


@pytest.fixture
def client(place, monkeypatch):
    monkeypatch.chdir(place[0])
    Path("canvas.json").unlink(missing_ok=True)
    return place[1]


@pytest.fixture
def ask(client):
    def post(name, subflow="", **body):
        body = {
            k: json.dumps(v) if k == "text" and isinstance(v, dict) else v
            for k, v in body.items()
        }
        return client.post(
            f"/api/{name}", params={**client.params, "subflow": subflow}, json=body
        ).json()

    return post


@pytest.mark.parametrize("path", ["/", "/studio.js", "/studio.css", "/api/open"])
def test_it_answers_only_its_own_page(client, path):
    def status(query=str(client.params), **headers):
        method = "POST" if "api" in path else "GET"
        url = client.base_url.copy_with(path=path, query=query.encode())
        return httpx.request(method, url, headers=headers, trust_env=False).status_code

    port = client.base_url.port
    assert client.base_url.host == "127.0.0.1"
    assert status() == status(origin=f"http://127.0.0.1:{port}") == 200
    assert status(host=f"localhost:{port}") == 200
    assert status("") == status("token=") == status("token=%C3%A9&ticket=") == 403
    assert status(host=f"example.com:{port}") == status(origin="null") == 403
    assert status(origin=f"http://127.0.0.1:{port + 1}") == 403


def test_the_browsers_ticket_is_good_once():
    guard = Guard(PlainTextResponse("page"), 8000, "secret")
    address = f"http://127.0.0.1:8000/?ticket={guard.ticket}"

    async def visit():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(guard)) as browser:
            return await browser.get(address, follow_redirects=True)

    assert [asyncio.run(visit()).status_code for _ in range(2)] == [200, 403]


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = call("studio", tmp_path / "a.json", "--port", taken.getsockname()[1])
    assert (done.returncode, "cannot listen on port" in done.stderr) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_keeps_its_encoding_and_its_mode(ask, encoding):
    file, text = Path("canvas.json"), '{"name": "é", \r\n"nodes": []}'
    file.write_bytes(text.encode(encoding))
    file.chmod(0o640)
    opened, before = ask("open"), file.stat()
    assert (
        ask("save", text=opened["text"], version=opened["version"])["version"]
        == opened["version"]
    )
    assert file.stat().st_ino == before.st_ino
    saved = ask("save", text=text.replace("é", "ü"), version=opened["version"])
    assert file.read_bytes() == text.replace("é", "ü").encode(encoding)
    assert (file.stat().st_mode, saved["version"]) == (
        before.st_mode,
        ask("version")["version"],
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1, "a": 2}', "duplicate key"),
        (b'{"name": "\xe9"}', "not valid UTF-8"),
        (b"[]", "is not a canvas"),
        (
            json.dumps({"nodes": [{}] * (MOST_NODES + 1)}).encode(),
            "draws at most 1,000",
        ),
    ],
    ids=["repeated", "latin", "list", "large"],
)
def test_what_cannot_be_edited_is_never_written_over(ask, content, cause):
    Path("canvas.json").write_bytes(content)
    opened = ask("open")
    assert cause in opened["fault"]
    assert "error" in ask("save", text=PLAIN, version=opened["version"])
    assert Path("canvas.json").read_bytes() == content


def test_a_new_canvas_is_written_by_saving_and_not_over_one_that_has_appeared(ask):
    opened = ask("open")
    assert "error" in ask("save", text="{", version=opened["version"])
    assert not Path("canvas.json").exists()
    save("canvas.json", "{}")
    assert ask("save", text=PLAIN, version=opened["version"]) == {"conflict": True}


def test_only_the_saved_canvass_subflows_are_opened(ask):
    names = ["inner.json", "new.json", "settings.json", "notes.txt"]
    save("canvas.json", canvas(seq(*(node(n, "subflow", canvas=n) for n in names))))
    for name, content in {
        "inner.json": PLAIN,
        "other.json": PLAIN,
        "settings.json": {},
        "notes.txt": PLAIN,
    }.items():
        save(name, content)
    tried = [*names, "other.json", "../inner.json", str(Path("inner.json").absolute())]
    assert [name for name in tried if "text" in ask("open", name)] == names[:2]
    assert "error" in ask("save", "elsewhere.json", text=PLAIN, version="")
    assert not Path("elsewhere.json").exists()


def test_the_page_is_checked_with_its_data_files(ask):
    drawn = PLAIN | {"files": ["notes/*.md"]}
    assert ask("check", text=drawn)["problems"][0]["code"] == "MISSING_FILES"
    save("notes/a.md", "text")
    assert ask("check", text=drawn)["problems"] == []
    assert "statements" in ask("code", text=drawn)


def test_the_code_of_a_condition_and_of_a_worker_is_found(ask):
    team = node("team", "workforce", llm("worker", "Do it.", description="Works."))
    drawn = canvas(node("long", "condition", team, condition="len(user_input) > 9"))
    pieces = ask("code", text=drawn)["statements"]
    code = defaultdict(str)
    for piece in pieces:
        code[piece["node"]] += piece["text"]
    assert "> 9" in code["long"]
    assert "Do it." in code["worker"] and "rt.as_node(worker" in code["worker"]


def test_a_build_leaves_what_was_edited_by_hand(ask):
    save("canvas.json", PLAIN)
    file = Path(ask("build")["folder"], "agent.py")
    file.write_text("mine")
    assert "has been edited" in ask("build")["obstacles"][0]
    assert file.read_text() == "mine"
    assert ask("build", overwrite=True)["changes"] == 1


def test_the_keys_at_a_field_are_those_that_it_can_read(ask):
    schema = {"type": "object", "properties": {"score": {"type": "number"}}}
    rounds = loop(
        llm("first", "{user_input}"),
        llm("judge", key="review", outputSchema=schema),
        until="user_input",
    )
    beside = par(llm("left", "{user_input}"), llm("right", key="rival"))
    inner = llm("inner", "{user_input}", key="private")
    drawn = canvas(
        seq(rounds, beside, each("rows", inner), llm("broken", "{reviw}")),
        inputs={"rows": {"type": "array"}},
    )

    def keys(id_, field):
        index = [entry["id"] for entry in drawn["nodes"]].index(id_)
        found = ask("keys", text=drawn, path=["nodes", index, "data", "config", field])[
            "keys"
        ]
        return {
            key["name"] if key["isSure"] else f"{key['name']}?" for key in found
        } - {
            "rows",
            "user_input",
            "user_files",
        }

    assert keys("first", "instruction") == {"review?", "review.score?"}
    assert (
        keys("again", "until")
        == keys("left", "instruction")
        == {"review", "review.score"}
    )
    assert keys("inner", "instruction") == {"review", "review.score", "rival", "item"}


def test_a_run_stops_when_nobody_listens_and_is_resumed(client, ask):
    code = "import asyncio, os\nasync def wait(state):\n    os.path.exists({!r}) or await asyncio.sleep(100)\n"
    save("steps.py", code.format(str(Path("go").absolute())))
    save(
        "canvas.json",
        canvas(seq(llm("a"), node("wait", "custom", function="steps.py:wait"))),
    )
    order = {"message": "Hi", "inputs": {}, "mock": True}
    with client.stream("POST", "/api/start", json=order) as response:
        run = json.loads(response.headers["run-id"])
        assert {"event": "started", "node": "wait"} in map(
            json.loads, response.iter_lines()
        )
    wait_until(lambda: ask("trace", run=run, text="{}", view={})["status"] == "stopped")
    Path("go").touch()
    events = client.post("/api/resume", json={"run": run}).text.splitlines()
    assert [json.loads(event).get("node") for event in events] == ["wait", "wait", None]

    other = save("other.json", PLAIN)
    call("run", other, "Hi", "--mock", "--store", "store", "--run-id", "other")
    assert [chat["runId"] for chat in ask("chats")["chats"]].count("other") == 0
    assert "error" in ask("trace", run="other", text="{}", view={})


def test_a_hint_speaks_of_the_page_and_not_of_options(client):
    save("canvas.json", canvas(llm("a", "{n}"), inputs={"n": {"type": "integer"}}))
    request = {"message": "Hi", "inputs": {}, "mock": True}
    ended = json.loads(client.post("/api/start", json=request).text)
    assert ended["error"] == "mend the inputs that are marked"
    assert ended["inputs"] == {"n": "the input `n` is missing"}


def test_the_steps_of_a_subflow_are_told_from_nodes_with_their_ids(ask):
    save("inner.json", canvas(llm("a", retry=2)))
    save(
        "canvas.json",
        canvas(seq(llm("a"), node("part", "subflow", canvas="inner.json"))),
    )
    call("run", "canvas.json", "Hi", "--mock", "--store", "store", "--run-id", "nested")
    shown = ask("trace", run="nested", text="{}", view={})
    steps = [(step["node"], step["within"]) for step in shown["steps"]]
    assert steps == [("a", []), ("part", []), ("a", ["part"])]


def test_ctrl_c_interrupts_a_run_and_ends_quietly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(
        "steps.py",
        "import asyncio\nasync def wait(state):\n    await asyncio.sleep(100)\n",
    )
    save("canvas.json", canvas(node("wait", "custom", function="steps.py:wait")))
    with Started("studio", "canvas.json") as studio:
        address = wait_until(lambda: studio.read("stdout").strip()).replace(
            "/?", "/api/start?"
        )
        order = {"message": "Hi", "inputs": {}, "mock": True}
        with httpx.stream(
            "POST", address, json=order, timeout=60, trust_env=False
        ) as response:
            events = map(json.loads, response.iter_lines())
            assert next(events)["event"] == "started"
            os.kill(studio.process.pid, signal.SIGINT)
            assert [*events][-1]["error"] == "the run was interrupted"
        assert studio.done().returncode == 0


@pytest.mark.parametrize(
    "body", [b"[" + b"0," * 10_000 + b"0]", b" " * (42 << 20)], ids=["values", "bytes"]
)
def test_a_request_that_is_too_large_is_not_parsed(client, body):
    answer = client.post("/api/check", content=body)
    assert answer.status_code == 413 and "41 MB or 10,000" in answer.json()["error"]
