"""Tests what the compiler tells the page to show on each node's card."""

import json

import pytest

from canvasc.server.studio.cards import cards_of
from canvasc.server.studio.documents import Document


def node(id_, type_="llm", children=(), **config):
    data = {"config": config, "children": children}
    return {"id": id_, "type": type_, "data": data}


def cards(folder, *nodes, **settings):
    canvas = {"name": "c", "rootAgentId": nodes[0]["id"], "nodes": nodes, **settings}
    _, analysis = Document(folder / "canvas.json").examine(json.dumps(canvas))
    return cards_of(analysis)


def test_each_model_is_the_one_that_the_node_would_call(tmp_path):
    found = cards(
        tmp_path,
        node("main", "sequential", ["faulty", "plain", "inner", "own"]),
        node("faulty", modelConfig={"model": "gpt-5"}),
        node("plain", modelConfig={"temperature": 0}),
        node("inner", "sequential", ["nested"], modelConfig={"model": "ollama/qwen3"}),
        node("nested"),
        node("own", modelConfig={"model": "gemini-2.5-pro"}),
        node("unconnected"),
        defaults={"modelConfig": {"provider": "openai", "model": "gpt-5"}},
    )
    assert {id_: card["model"] for id_, card in found.items()} == {
        "plain": "openai/gpt-5",
        "nested": "ollama_chat/qwen3",
        "own": "gemini/gemini-2.5-pro",
        "unconnected": "openai/gpt-5",
    }


def test_tools_have_short_names_and_say_which_need_approval(tmp_path):
    tools = ["shop.py:refund", "mcp:docs", "mcp:db/query", "agent:x", "knowledge:手册"]
    helper = node("x")
    helper["data"]["label"] = "Expert"
    found = cards(tmp_path, node("a", tools=tools, confirm=["refund"]), helper)
    assert [tuple(tool.values()) for tool in found["a"]["tools"]] == [
        ("function", "refund", True),
        ("mcp", "docs", False),
        ("mcp", "query", False),
        ("agent", "Expert", False),
        ("knowledge", "手册", False),
    ]


def test_a_text_in_a_file_is_quoted_and_one_in_the_canvas_is_left_to_the_page(tmp_path):
    (tmp_path / "prompt.md").write_text("Be\n\nkind.")
    in_file = {"file": "prompt.md"}
    found = cards(
        tmp_path,
        node("a", instruction=in_file, input="Hello"),
        node("b", messages=[{"role": "user", "content": in_file}]),
        node("c", instruction="Be brief.", input=in_file),
    )
    excerpts = [found[id_].get("excerpt") for id_ in "abc"]
    assert excerpts == ["Be kind.", "Be kind.", None]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ann:hunter2@shop.test/a?key=hunter2", "https://shop.test/a"),
        (
            "https://chat.test/bot123456:AAEhBP0av28xQ9z/send",
            "https://chat.test/…/send",
        ),
        ("${SHOP}/orders/{order?}/lines?all=1", "${SHOP}/orders/{order?}/lines"),
    ],
)
def test_a_url_is_shown_without_what_could_be_a_secret(tmp_path, url, shown):
    assert cards(tmp_path, node("get", "http", url=url))["get"] == {"excerpt": shown}
