"""Every type of node works in every stage."""

import json
import re
from pkgutil import resolve_name

import pytest

from canvasc.compiler.canvas.json_schema import json_schema
from canvasc.compiler.nodes.field_types import Mark
from canvasc.compiler.nodes.registry import SPECS
from canvasc.compiler.nodes.spec import NodeSpec, fields_of

from .cli.processes import call, document, save
from .support.canvases import (
    PROJECT,
    assign,
    canvas,
    codes,
    compiled,
    each,
    hub,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
    subflow,
    workforce,
)

FILES = {"sub.json": canvas(llm("inner"))}
# These types need children or a container. Any other needs only its required fields.
SAMPLES = {
    "llm": llm("it"),
    "sequential": seq(llm("a"), id_="it"),
    "parallel": par(llm("a"), id_="it"),
    "loop": loop(llm("a"), id_="it"),
    "condition": if_("user_input == 'Hi'", llm("a"), id_="it"),
    "custom": assign("it", key=1),
    "http": node("it", "http", url="http://127.0.0.1:1/"),
    "document": node("it", "document", file="user_files"),
    "map": each("[1]", llm("a"), id_="it"),
    "subflow": subflow("it", "sub.json"),
    "retrieve": node("it", "retrieve", from_="docs"),
    "mcp": node("it", "mcp", server="shop", tool="find"),
    "hub": hub(llm("a"), id_="it"),
    "broadcast": hub(node("it", "broadcast", message="Hi")),
    "membership": hub(llm("a"), node("it", "membership", remove="a")),
    "workforce": workforce(llm("a"), id_="it"),
}
FORMS = [form for spec in SPECS.values() for form in (spec, *spec.forms.values())]
every_spec = pytest.mark.parametrize("spec", SPECS.values(), ids=list(SPECS))


def required_fields(spec):
    fields = fields_of(spec.config).values()
    return [field.name for field in fields if Mark.REQUIRED in field.marks]


def canvas_with(spec, **settings):
    """Returns a canvas in which the node with the id "it" is of this type."""
    required = dict.fromkeys(required_fields(spec), "user_input")
    root = SAMPLES.get(spec.type) or node("it", spec.type, **required)
    if spec.type == "retrieve":
        settings["knowledge"] = {"docs": {"files": "sub.json"}}
    if spec.type == "mcp":
        settings["mcpServers"] = {"shop": {"url": "http://127.0.0.1:1/mcp"}}
    return canvas(seq(llm("first"), root), **settings)


@every_spec
def test_a_type_is_checked_built_drawn_and_run(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawn = canvas_with(spec)
    save("canvas.json", drawn), save("sub.json", FILES["sub.json"])
    assert codes(drawn, FILES) == []
    form = json_schema()["$defs"][spec.config.__name__]
    assert form["properties"].keys() >= {"retry", *required_fields(spec)}
    assert "it" in compiled(drawn, FILES).manifest.nodes.values()
    assert re.search(r'"it\b', call("graph", "canvas.json").stdout)
    status = document("run", "canvas.json", "Hi", "--mock")["status"]
    assert status == ("waiting" if spec.effect == "person" else "finished")


@every_spec
def test_a_type_builds_for_the_targets_that_its_spec_names(spec):
    assert compiled(canvas_with(spec, target="workflow"), FILES)
    drawn = canvas_with(spec, target="agents")
    needs_workflow = any(
        SPECS[entry["type"]].needs_workflow for entry in drawn["nodes"]
    )
    assert set(codes(drawn, FILES)) == ({"WRONG_TARGET"} if needs_workflow else set())


@every_spec
def test_a_type_is_documented(spec):
    manual = "".join(page.read_text("utf-8") for page in PROJECT.glob("docs/**/*.md"))
    assert f"`{spec.type}`" in manual


@pytest.mark.parametrize(
    ("type_", "name"),
    [(spec.type, name) for spec in SPECS.values() for name in required_fields(spec)],
)
def test_a_required_field_is_missed(type_, name):
    drawn = json.loads(json.dumps(canvas_with(SPECS[type_])))
    (entry,) = (entry for entry in drawn["nodes"] if entry["id"] == "it")
    del entry["data"]["config"][name]
    drawn.pop("knowledge", None)
    assert codes(drawn, FILES) == ["MISSING_FIELD"]


@pytest.mark.parametrize(
    "spec", [form for form in FORMS if form.runs], ids=lambda form: form.runs
)
def test_an_agent_takes_the_fields_of_its_spec_with_the_same_defaults(spec):
    """Generated code leaves out a keyword that has its default."""
    accepted = resolve_name(f"canvasc.shim.{spec.runs}").model_fields
    for keyword, field in spec.keywords().items():
        default = spec.config.model_fields[field.attribute].default
        if not accepted[keyword].is_required():
            assert (accepted[keyword].get_default() or None) == (default or None)


@pytest.mark.parametrize("target", ["agents", "workflow"])
@pytest.mark.parametrize("like", ["noop", "llm", "exit", "sequential"])
def test_a_type_that_nothing_runs_is_an_internal_error(like, target, monkeypatch):
    monkeypatch.setitem(SPECS, "novel", NodeSpec("novel", SPECS[like].config, "New."))
    with pytest.raises(
        AssertionError, match="internal error: the type `novel` of `it`"
    ):
        compiled(canvas(node("it", "novel"), target=target))


@pytest.mark.parametrize("type_", [" ", "unknown", "teleport"])
def test_an_unknown_type_is_refused(type_):
    assert codes(canvas(node("it", type_))) == ["INVALID_FIELD"]
