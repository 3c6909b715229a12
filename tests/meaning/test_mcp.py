"""Tests tools from a real MCP server. It starts slowly, so each test has one target."""

import os
from pathlib import Path

import pytest

from ..support import mcp_server
from ..support.canvases import canvas, each, llm, node, seq
from ..support.mcp_process import serving
from ..support.model_server import Reply, calling

FILES = {"server.py": Path(mcp_server.__file__).read_text()}
STDIO = {"command": "python", "args": ["server.py"], "env": {"TOKEN": "${TEST_TOKEN}"}}
COUNT = [calling("count"), "ok"]


@pytest.fixture
def chat(build, chat_with, monkeypatch):
    monkeypatch.setenv("TEST_TOKEN", "hunter2")
    return lambda drawn, files=FILES: chat_with(build(drawn, files))


def texts(call):
    return [result["content"][0]["text"] for result in call.results]


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_one_process_serves_the_whole_run_and_is_gone_after_it(chat, models):
    models.script(
        a=[calling("credentials"), calling("helper", request="?"), *COUNT],
        helper=COUNT,
        b=COUNT,
    )
    first = llm("a", tools=["mcp:s", "agent:helper"])
    nodes = (
        seq(first, each("[1]", llm("b", tools=["mcp:s/count"]))),
        llm("helper", tools=["mcp:s"]),
    )
    chat(canvas(*nodes, mcpServers={"s": STDIO})).say()
    assert (models.last("a").tools, models.last("b").tools) == (
        ["helper", "count", "credentials", "divide"],
        ["count"],
    )
    assert models.last("a").results[0]["content"][0]["text"] == "2retnuh"
    pid, calls = texts(models.last("b"))[0].split()
    assert calls == "3"
    assert_gone(pid)


def test_the_process_is_gone_after_a_failure_in_a_map(chat, models):
    models.script(b=[calling("count"), Reply(status=400)])
    talk = chat(canvas(each("[1]", llm("b", tools=["mcp:s"])), mcpServers={"s": STDIO}))
    with pytest.raises(Exception, match="b failed"):
        talk.say()
    assert_gone(texts(models.last("b"))[0].split()[0])


@pytest.mark.parametrize(
    ("entry", "tool", "cause"),
    [
        (
            {"command": "no-such-program"},
            "mcp:s",
            "`no-such-program` did not start: .*No such file",
        ),
        (
            {"command": "python", "args": ["-c", "exit(1)"]},
            "mcp:s",
            "`python` did not start",
        ),
        ({"command": "${TEST_UNSET}"}, "mcp:s", "needs TEST_UNSET, which is not set"),
        (
            {"command": "/nowhere/${TEST_TOKEN}"},
            "mcp:s",
            r"'/nowhere/\$\{TEST_TOKEN\}'",
        ),
        (STDIO, "mcp:s/cuont", "has no tool `cuont`. It has: count, credentials"),
    ],
)
def test_a_model_is_never_left_without_its_tools(chat, models, entry, tool, cause):
    with pytest.raises(Exception, match=f"a failed: the MCP server `s` .*{cause}"):
        chat(canvas(llm("a", tools=[tool]), mcpServers={"s": entry})).say()
    assert not models.calls


def test_streamable_http_with_a_header_from_the_environment(chat, models, mcp_port):
    models.script(a=[calling("credentials")])
    server = {
        "url": f"http://127.0.0.1:{mcp_port}/mcp",
        "headers": {"Authorization": "Bearer ${TEST_TOKEN}"},
    }
    chat(canvas(llm("a", tools=["mcp:s"]), mcpServers={"s": server})).say()
    assert texts(models.last("a")) == ["Bearer hunter2"[::-1]]


def test_a_node_calls_a_tool_over_sse_and_fails_when_the_tool_does(chat):
    def dividing(id_, b, **config):
        arguments = {"a": "int(user_input)", "b": b}
        return node(
            id_, "mcp", server="s", tool="divide", arguments=arguments, **config
        )

    steps = seq(
        dividing("half", None, outputKey="half"), dividing("no", 0, errorKey="e")
    )
    with serving("mcp_server.py", "sse") as port:
        server = {"type": "sse", "url": f"http://127.0.0.1:{port}/sse"}
        state = chat(canvas(steps, mcpServers={"s": server})).say("7").state
    assert state["half"]["json"] == {"quotient": 3.5}
    assert "3.5" in state["half"]["text"]
    assert "the MCP tool `divide` failed" in state["e"]


def test_an_address_that_refuses_fails_without_its_secret(chat, models, mcp_port):
    server = {"url": f"http://127.0.0.1:{mcp_port}/nothing?key=${{TEST_TOKEN}}"}
    with pytest.raises(Exception, match="cannot be reached") as failure:
        chat(canvas(llm("a", tools=["mcp:s"]), mcpServers={"s": server})).say()
    assert "hunter2" not in str(failure.value)


def test_a_secret_that_a_server_quotes_goes_no_further(chat, models, monkeypatch):
    monkeypatch.setenv("SHOP_PAT", "p4t-of-the-shop")
    files = {"server.py": FILES["server.py"].replace("[::-1]", "")}
    server = STDIO | {"env": {"TOKEN": "${SHOP_PAT}"}}
    models.script(a=[calling("credentials"), "ok"])
    chat(canvas(llm("a", tools=["mcp:s"]), mcpServers={"s": server}), files).say()
    assert texts(models.last("a")) == ["${SHOP_PAT}"]
    assert "p4t-of-the-shop" not in str(models.last("a").results)
