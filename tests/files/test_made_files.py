"""A response or a step makes a file, which later nodes read on every runtime."""

import asyncio
from pathlib import Path

import pytest

from canvasc.bsp import Store
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime

from ..cli.processes import document, save
from ..support.canvases import canvas, each, node, seq
from ..support.running import import_package
from ..support.web_server import Reply

STEPS = """
def shout(file, read_file, save_file):
    return save_file(read_file(file).upper(), "loud.txt")

async def sign(state, *, read_file, save_file):
    signed = await read_file(state["loud"][0]) + b"!"
    return {"result": await save_file(signed, "signed.txt")}
"""
FILES = {"made.py": STEPS}


def making_files(web):
    """Returns a canvas whose output is `HI!`."""
    headers = {"Content-Type": "application/octet-stream"}
    web.replies["/a.txt"] = Reply(b"hi", headers=headers)
    shout = node(
        "shout", "custom", function="made.py:shout", arguments={"file": "item"}
    )
    return canvas(
        seq(
            node("get", "http", url=web.url + "/a.txt", outputKey="got"),
            each("[got.file]", shout, outputKey="loud"),
            node("sign", "custom", function="made.py:sign", outputKey="signed"),
            node("read", "document", file="signed"),
        )
    )


def test_later_nodes_read_them(build, web, tmp_path):
    root = import_package(build(making_files(web), FILES)).root_agent
    for runtime in (Runner, AdkRuntime):
        for store in (Store(tmp_path / "store"), None):
            result = asyncio.run(runtime(root, store=store).ainvoke("Go"))
            assert result.output == "HI!"
            assert result.state["signed"]["mimeType"] == "text/plain"


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_mock_response_has_the_file_that_is_read(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    get = node("get", "http", url="http://127.0.0.1:9/a.pdf", outputKey="got")
    save("a.json", canvas(seq(get, node("read", "document", file="got.file"))))
    options = ["run", "a.json", "Go", "--mock", "--target", target]
    assert document(*options)["state"]["got"]["file"]["name"] == "mock.txt"
    file = '{"name": "a.md", "text": "Hi"}'
    Path("replies.json").write_text(f'{{"get": [{{"returns": {{"file": {file}}}}}]}}')
    assert document(*options, "--replies", "replies.json")["output"] == "Hi"
