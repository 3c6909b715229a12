"""Each type of node is lowered to what it means, and no type to nothing by default."""

import json

import pytest

from canvasc.compiler.cfg import builder
from canvasc.compiler.checking import check_canvas
from canvasc.compiler.ir import module as ir
from canvasc.compiler.lower.module import lower
from canvasc.compiler.nodes.registry import SPECS
from canvasc.compiler.nodes.spec import NodeSpec

from ..support.canvases import (
    assign,
    canvas,
    codes,
    compiled,
    each,
    hub,
    human,
    if_,
    llm,
    loop,
    node,
    par,
    roleplay,
    seq,
    subflow,
    workforce,
)

# For each type: a root that has such a node with the id "it", and what that becomes.
LOWERED = {
    "llm": (llm("it"), ir.Llm),
    "sequential": (seq(llm("a"), id_="it"), ir.Sequence),
    "parallel": (par(llm("a"), id_="it"), ir.Parallel),
    "loop": (loop(llm("a"), id_="it"), ir.Loop),
    "condition": (if_("user_input == 'a'", llm("a"), id_="it"), ir.Choice),
    "custom": (assign("it", key=1), ir.Call),
    "noop": (node("it", "noop"), ir.Call),
    "start": (node("it", "start"), ir.Call),
    "end": (seq(node("it", "end")), ir.Exit),
    "exit": (node("it", "exit"), ir.Exit),
    "map": (each("[1]", llm("a"), id_="it"), ir.Map),
    "subflow": (subflow("it", "sub.json"), ir.Subflow),
    "human": (human("it", "Yes?"), ir.Call),
    "roleplay": (roleplay("it"), ir.Subflow),
    "hub": (hub(llm("a"), id_="it"), ir.Gate),
    "broadcast": (hub(node("it", "broadcast", message="Hi")), ir.Call),
    "membership": (hub(llm("a"), node("it", "membership", remove="a")), ir.Call),
    "workforce": (workforce(llm("a"), id_="it"), ir.Subflow),
}


@pytest.mark.parametrize("type_", SPECS)
def test_each_type_is_lowered(type_):
    root, expected = LOWERED[type_]
    files = {"sub.json": json.dumps(canvas(llm("inner"))).encode()}
    _, analysis = check_canvas(json.dumps(canvas(root)).encode(), "c.json", files.get)
    assert analysis.topology.nodes["it"].type == type_
    agents = ir.children_first(lower(analysis).root)
    assert {type(a) for a in agents if a.names.node_id == "it"} == {expected}


@pytest.mark.parametrize("target", ["agents", "workflow"])
@pytest.mark.parametrize("like", ["noop", "llm", "exit", "sequential"])
def test_a_type_with_no_lowering_is_an_internal_error(like, target, monkeypatch):
    monkeypatch.setitem(SPECS, "novel", NodeSpec("novel", SPECS[like].config, "New."))
    novel = node("it", "novel")
    if like == "sequential":
        monkeypatch.setattr(builder, "CONTAINERS", ("novel",))
    with pytest.raises(
        AssertionError, match="internal error: the type `novel` of `it`"
    ):
        compiled(canvas(novel, target=target))


@pytest.mark.parametrize("type_", [" ", "unknown", "teleport"])
def test_a_type_that_is_none_of_them_is_refused(type_):
    assert codes(canvas(node("it", type_))) == ["INVALID_FIELD"]
