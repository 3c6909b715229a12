"""The commands mock, script, record and resume an `http` node."""

import json
from pathlib import Path

import pytest

from ..cli.processes import call, document, save
from ..support.canvases import canvas, llm, node, seq
from ..support.model_server import calling
from ..support.web_server import Reply

RUN = ("run", "canvas.json", "Hi")
TOKEN = "t0ken-for-the-shop"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, web):
    monkeypatch.chdir(tmp_path)
    request = {"method": "POST", "headers": {"Authorization": "${SHOP_TOKEN}"}}
    nodes = seq(
        llm("a", tools=["agent:look"]),
        node("pay", "http", url=web.url + "/pay", outputKey="paid", **request),
        node("tell", "http", url=web.url + "/tell", outputKey="told", **request),
    )
    no_arguments = {"type": "object"}
    tool = node("look", "http", url=web.url + "/look", parameters=no_arguments)
    save("canvas.json", canvas(nodes, tool, output="[paid.json, told.status]"))


def test_mocks_and_scripts_send_nothing_and_need_no_variable(models, web):
    assert "SHOP_TOKEN is not set, and pay needs it" in call(*RUN).stderr
    assert document(*RUN, "--mock", "--runtime", "adk")["output"][1] == 200
    pay = [{"returns": {"id": 1}}]
    save("good.json", {"a": ["Go"], "pay": pay, "tell": [{"returns": {"status": 204}}]})
    assert document(*RUN, "--replies", "good.json")["output"] == [{"id": 1}, 204]
    save("bad.json", {"tell": [{"returns": {"status": 404}}]})
    assert "404 Not Found" in document(*RUN, "--mock", "--replies", "bad.json")["error"]
    unscripted = {"name": "Offline", "message": "Hi", "replies": {"a": ["Go"]}}
    save("canvas.test.json", {"scenarios": [unscripted]})
    tested = call("test", "canvas.json")
    assert tested.returncode == 1 and "this run is offline" in tested.stdout
    assert (web.requests, models.order) == ([], [])


def test_a_run_is_resumed_and_saved_without_sending_again(models, web, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    models.script(a=[calling("look"), "Go"])
    web.replies["/pay"] = lambda request: Reply([request.headers["Authorization"]])
    web.replies["/tell"] = [Reply(TOKEN.encode(), 500), Reply(status=204)]
    failed = document(*RUN, "--run-id", "r")
    assert "500 Internal Server Error: ${SHOP_TOKEN}" in failed["error"]
    assert document("resume", "r")["output"] == [["${SHOP_TOKEN}"], 204]
    assert call("runs", "r", "--save-test", "canvas.test.json").returncode == 0
    [saved] = json.loads(Path("canvas.test.json").read_text())["scenarios"]
    assert saved["replies"].keys() == {"a", "look", "pay", "tell"}
    assert call("test", "canvas.json").returncode == 0
    assert [r.target for r in web.requests] == ["/look", "/pay", "/tell", "/tell"]
    written = (path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in data for data in written)


def test_allow_network_makes_the_requests_of_a_mock_run_real(web, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    assert document(*RUN, "--mock", "--allow-network")["output"] == [{"ok": True}, 200]
