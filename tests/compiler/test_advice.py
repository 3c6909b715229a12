"""Advice is given where it saves something, and withheld where it would change a result."""

from itertools import pairwise

import pytest

import canvasc
from canvasc.compiler.advice import ADVICE

from ..support.canvases import (
    assign,
    canvas,
    each,
    edge,
    hub,
    if_,
    llm,
    loop,
    node,
    par,
    roleplay,
    seq,
)

STEPS = "def whole(state):\n    return 1\n\n\ndef plain(text):\n    return text\n"


@pytest.fixture
def advice(tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)

    def of(drawn, code=None):
        found = canvasc.check(drawn, folder=tmp_path, advice=True)
        assert "error" not in [each.severity for each in found], found
        advised = [each for each in found if each.severity == "advice"]
        return [each for each in advised if code in (None, each.code)]

    return of


def alone(id_, instruction="Go.", key=None, **config):
    return llm(id_, instruction, key, context="request", **config)


def get(id_, method="GET"):
    return node(id_, "http", url="https://example.com", method=method, outputKey=id_)


WRITER = llm("a", key="x")
WHOLE = node("step", "custom", function="steps.py:whole")
PLAIN = node(
    "step", "custom", function="steps.py:plain", arguments={"text": "user_input"}
)


@pytest.mark.parametrize("rule", ADVICE, ids=lambda rule: rule.code.value)
def test_an_example_gets_only_its_advice_and_its_fix_gets_none(rule, advice):
    assert [each.code for each in advice(rule.example.encode())] == [rule.code]
    assert advice(rule.example.replace(*rule.fix).encode()) == []


UNREAD = {
    "a reply": (canvas(seq(WRITER, llm("b"))), ["a"]),
    "a set": (canvas(seq(assign("s", x=1), llm("b"))), ["s"]),
    "a template reads it": (canvas(seq(WRITER, llm("b", "{x}"))), []),
    "a condition reads it": (canvas(seq(WRITER, if_("x == 'y'", llm("b")))), []),
    "`output` reads it": (canvas(seq(WRITER, llm("b")), output="x"), []),
    "it is the output": (canvas(seq(llm("b"), WRITER)), []),
    "it ends a loop": (canvas(loop(llm("b"), WRITER)), []),
    "it ends a branch": (canvas(par(WRITER, llm("b", key="y"))), []),
    "`output` is another": (canvas(WRITER, output="user_input"), ["a"]),
    "a map collects it": (canvas(seq(each("[1]", WRITER), llm("b"))), []),
    "Python may read it": (canvas(seq(WRITER, WHOLE)), []),
    "Python runs before it": (canvas(seq(WHOLE, WRITER, llm("b"))), ["a"]),
    "Python is not given it": (canvas(seq(WRITER, PLAIN)), ["a"]),
    "it is shared": (canvas(seq(llm("a", key="user:x"), llm("b"))), []),
    "an error key": (canvas(seq(llm("a", errorKey="why"), llm("b"))), []),
    "a team's record": (canvas(roleplay(outputKey="talk")), []),
}


@pytest.mark.parametrize(("drawn", "nodes"), UNREAD.values(), ids=UNREAD)
def test_unread_keys(drawn, nodes, advice):
    assert [each.node_id for each in advice(drawn, "UNREAD_KEY")] == nodes


def test_a_node_whose_reply_is_shown_to_another_is_not_said_to_be_spare(advice):
    [heard] = advice(canvas(seq(WRITER, llm("b"))), "UNREAD_KEY")
    [unheard] = advice(canvas(seq(WRITER, alone("b"))), "UNREAD_KEY")
    assert "saves a call" in unheard.hint and "saves a call" not in heard.hint


BOTH = par(WRITER, llm("c", key="y"))
QUOTING = {
    "it quotes the reply": (seq(WRITER, llm("b", "{x}")), ["b"]),
    "past a silent node": (seq(WRITER, assign("s", y=1), llm("b", "{x}")), ["b"]),
    "it quotes each branch": (seq(BOTH, llm("b", "{x} {y}")), ["b"]),
    "it leaves a branch out": (seq(BOTH, llm("b", "{x}")), []),
    "it replies to another": (seq(WRITER, llm("c"), llm("b", "{x}")), []),
    "it is the first": (llm("b", "{user_input}"), []),
    "it has chosen": (seq(WRITER, llm("b", "{x}", context="conversation")), []),
    "it has a history": (seq(WRITER, llm("b", "{x}", history=2)), []),
    "it is in a hub": (hub(WRITER, llm("b", "{x}")), []),
    "it answers a critic": (seq(WRITER, loop(llm("b", "{x}"), llm("c"))), []),
}


@pytest.mark.parametrize(("root", "nodes"), QUOTING.values(), ids=QUOTING)
def test_unneeded_conversations(root, nodes, advice):
    found = advice(canvas(root), "UNNEEDED_CONVERSATION")
    assert [each.node_id for each in found] == nodes


SEQUENCES = {
    "three models": ([alone("a"), alone("b"), alone("c")], ["a"]),
    "requests": ([get("a"), get("b")], ["a"]),
    "each has a subject": ([WRITER, llm("b", "{user_input}", "y")], ["a"]),
    "after a reader": ([WRITER, alone("b", "{x}"), alone("c", "{x}")], ["b"]),
    "it reads the key": ([WRITER, alone("b", "{x}")], []),
    "it writes the key": ([WRITER, alone("b", key="x")], []),
    "it overwrites": ([assign("s", x=1), alone("a", "{x}"), alone("b", key="x")], []),
    "it replies": ([WRITER, llm("b", "Improve that.", "y")], []),
    "it is piped": ([WRITER, llm("b", "{user_input}", "y", context="piped")], []),
    "a POST": ([get("a", "POST"), get("b")], []),
    "a tool": ([alone("a", tools=["steps.py:plain"]), alone("b")], []),
    "Python between": ([alone("a"), WHOLE, alone("b")], []),
}


@pytest.mark.parametrize(("steps", "firsts"), SEQUENCES.values(), ids=SEQUENCES)
def test_independent_steps_in_a_container_or_on_edges(steps, firsts, advice):
    ids = [step["id"] for step in steps]
    chain = [edge(*pair) for pair in pairwise(ids)]
    fan = [edge(ids[-1], "left"), edge(ids[-1], "right")]
    for drawn in (
        canvas(seq(*steps)),
        canvas(*steps, edges=chain),
        canvas(*steps, llm("left"), llm("right"), edges=chain + fan),
    ):
        assert [each.node_id for each in advice(drawn, "INDEPENDENT_STEPS")] == firsts


def test_only_so_much_is_shown(advice):
    writers = [llm(f"n{i}", key=f"k{i}") for i in range(26)]
    found = advice(canvas(seq(*writers)), "UNREAD_KEY")
    assert len(found) == 10 and "15 more" in found[-1].hint


def test_the_api_gives_advice_only_when_asked():
    assert canvasc.check(canvas(seq(WRITER, llm("b")))) == []
