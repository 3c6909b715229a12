"""Every field has a form that needs no JSON: builders, pickers and plain controls."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

from canvasc.compiler.canvas.json_schema import json_schema
from canvasc.compiler.nodes.registry import SPECS

from ..cli.processes import save
from ..support import canvases
from ..support.canvases import canvas, edge, llm, node, seq

BIG = 12345678901234567890123


def configs_of(drawn):
    return {entry["id"]: entry["data"].get("config") for entry in drawn["nodes"]}


def test_nested_fields_are_edited_and_the_rest_is_kept(studio):
    messages = [
        {"role": "system", "content": {"file": "rules.md"}},
        {"role": "user", "content": {"jinja": "{{ user_input }}"}},
    ]
    drawn = canvas(
        seq(
            node("find", "retrieve", from_="docs", outputKey="found"),
            node("ask", "llm", messages=messages, outputKey="reply"),
            node("count", "custom", assign={"n": "len(found)"}),
            node("show", "template", template="Hello"),
        ),
        knowledge={"docs": {"files": ["rules.md"]}},
    )
    page = studio(drawn)
    Path("rules.md").write_text("Be brief.")
    wanted = configs_of(drawn)

    page.select("ask")
    expect(page.node("ask")).to_contain_text("Be brief.")
    page.field("Messages 2").get_by_label("Content", exact=True).fill("{{ fo")
    page.page.keyboard.press("End")
    expect(page.field("Messages 2").get_by_role("button", name="found")).to_be_visible()
    page.page.keyboard.press("Enter")
    messages[1]["content"] = {"jinja": "{{ found }}"}
    page.button("Model settings").click()
    page.button("Add to Fallbacks").click()
    page.field("Fallbacks 1").get_by_label("Model", exact=True).fill("openai/gpt-5")
    wanted["ask"]["modelConfig"] = {"fallbacks": [{"model": "openai/gpt-5"}]}

    page.select("find")
    page.button("Add to Knowledge").click()
    page.field("Knowledge 2").fill("more")
    # The next row moves under the pointer, and the second click must not remove it too.
    page.button("Remove Knowledge 1").dblclick()
    wanted["find"]["from"] = ["more"]

    page.select("count")
    page.field("n").fill("len(found) + 1")
    wanted["count"]["assign"] = {"n": "len(found) + 1"}

    page.select("show")
    page.button("Jinja").click()
    wanted["show"]["template"] = {"jinja": "Hello"}

    saved = page.saved()
    assert (configs_of(saved), saved["knowledge"]) == (wanted, drawn["knowledge"])


def group(holder, name):
    return holder.get_by_role("group", name=name, exact=True)


def within(holder, label):
    return holder.get_by_label(label, exact=True).first


def test_inputs_and_schemas_are_built_from_rows(studio):
    kept = {"type": "object", "properties": {"n": {"type": "integer", "maximum": BIG}}}
    page = studio(canvas(llm("a", outputSchema=kept)))
    keyboard = page.page.keyboard

    def add_row(to, name, type_):
        page.button(f"Add to {to}").click()
        keyboard.type(name)
        keyboard.press("Enter")
        row = group(page.side, name)
        within(row, "Type").select_option(label=type_)
        return row

    within(add_row("Inputs", "code", "Text"), "Default").fill("5")
    within(add_row("Inputs", "loud", "Boolean"), "Default").select_option("false")
    within(add_row("Inputs", "paper", "File"), "Required").uncheck()
    row = add_row("Inputs", "size", "Text")
    within(row, "Default").fill("many")
    within(row, "Type").select_option(label="Integer")
    expect(row).to_contain_text("is not of type integer")
    within(row, "Default").fill(str(BIG))
    within(row, "Type").select_option(label="Text")
    within(row, "Type").select_option(label="Integer")

    page.select("a")
    expect(group(page.side, "n")).to_contain_text("Also in its JSON: maximum")
    within(group(page.side, "n"), "Required").check()
    notes = add_row("Output schema", "notes", "Object")
    mood = add_row("notes", "mood", "Text")
    within(mood, "Description").fill("How it feels")
    mood.get_by_role("button", name="Add to Choices").click()
    keyboard.type("1\nsad")
    # The fields come back after a type that has none.
    within(notes, "Type").select_option(label="Number")
    within(notes, "Type").select_option(label="List of objects")
    page.button("Edit Output schema as JSON").click()
    assert str(BIG) in page.field("Output schema").input_value()

    saved = page.saved()
    assert saved["inputs"] == {
        "code": {"type": "string", "default": "5"},
        "loud": {"type": "boolean", "default": False},
        "paper": {"type": "file", "required": False},
        "size": {"type": "integer", "default": BIG},
    }
    mood = {"type": "string", "description": "How it feels", "enum": ["1", "sad"]}
    item = {"type": "object", "properties": {"mood": mood}, "required": ["mood"]}
    kept["properties"]["notes"] = {"type": "array", "items": item}
    assert configs_of(saved)["a"]["outputSchema"] == kept | {"required": ["n", "notes"]}


def test_pickers_fill_fields_and_only_what_applies_is_shown(studio, tmp_path):
    shutil.copy(Path(canvases.__file__).with_name("mcp_server.py"), tmp_path)
    (tmp_path / "steps.py").write_text('def tidy(text, width=9):\n    "Tidies it."\n')
    save("inner.json", canvas(llm("a"), inputs={"topic": {}}))
    own_server = {"provider": "custom", "model": "m", "baseUrl": "http://127.0.0.1:1"}
    own_server["apiKeyEnvVar"] = "MINE"
    steps = [
        node("ask", "llm", instruction="Go.", modelConfig=own_server),
        node("step", "custom"),
        node("call", "mcp", server="sums"),
        node("inner", "subflow"),
        node("send", "http", method="POST", url="http://127.0.0.1:1", body="Hi"),
    ]
    servers = {"sums": {"command": "python", "args": ["mcp_server.py"]}}
    helper = node("h1", "llm", label="Helper", instruction="Help.")
    page = studio(canvas(seq(*steps), helper, mcpServers=servers))

    def pick(label, typed, option):
        page.field(label).fill(typed)
        page.page.get_by_role("option", name=option).first.click()

    page.select("call")
    page.button("List the tools of sums").click()
    expect(page.side).to_contain_text("3 tools")
    pick("Tool", "div", "divide Divides two numbers.")
    page.field("a").fill("1")
    expect(page.button("Add b")).to_be_visible()

    page.select("ask")
    # A name that another provider has too does not take the node off its own server.
    page.field("Model").fill("gpt-5")
    expect(page.page.get_by_role("option", name="gpt-5 ").first).to_be_visible()
    page.page.keyboard.press("Enter")
    expect(page.field("Provider")).to_have_value("custom")
    pick("Model", "anthropic haiku-4-5", "claude-haiku-4-5")
    expect(page.button("Tool use")).to_have_count(0)
    for number, typed in enumerate(["Help", "divide"], 1):
        page.button("Add to Tools").click()
        pick(f"Tools {number}", typed, typed)
    expect(page.field("Tools 1")).to_have_value("Helper")
    page.button("Tool use").click()
    page.button("Add to Confirm").click()
    for key in ("ArrowDown", "Enter"):
        page.page.keyboard.press(key)
    page.field("Prompt").select_option("messages")
    expect(page.field("Instruction")).to_have_count(0)

    page.select("step")
    expect(page.button("Add to Arguments")).to_have_count(0)
    pick("Function", "tid", "tidy(text, width=9) Tidies it.")
    page.field("text").fill("user_input")
    page.select("inner")
    pick("Canvas", "inn", "inner.json")
    page.field("topic").fill("'tea'")
    page.select("send")
    page.field("Body").select_option("json")
    expect(page.field("Text body")).to_have_count(0)
    page.field("Body").select_option("body")

    configs = configs_of(page.saved())
    assert configs["ask"] == {
        "modelConfig": {"provider": "anthropic", "model": "claude-haiku-4-5"},
        "tools": ["agent:h1", "mcp:sums/divide"],
        "confirm": ["agent:h1"],
        "messages": [
            {"role": "system", "content": "Go."},
            {"role": "user", "content": "{user_input}"},
        ],
    }
    assert [configs[id_] for id_ in ("call", "step", "inner", "send")] == [
        {"server": "sums", "tool": "divide", "arguments": {"a": "1"}},
        {"function": "steps.py:tidy", "arguments": {"text": "user_input"}},
        {"canvas": "inner.json", "inputs": {"topic": "'tea'"}},
        {"method": "POST", "url": "http://127.0.0.1:1", "body": "Hi"},
    ]
    expect(page.problem_count).to_have_text("No problems")


def test_an_edge_has_the_fields_of_its_kind(studio):
    nodes = [
        node("a", "llm", label="First", instruction="Go.", errorKey="fault"),
        node("test", "condition", condition="user_input == 'x'"),
        node("sort", "condition", switch="user_input"),
        llm("b", subAgents=["c"]),
        llm("c"),
    ]
    edges = [
        edge("a", "test"),
        edge("test", "sort", "yes"),
        edge("sort", "b", "tea"),
        edge("b", "a", type="loop"),
    ]
    page = studio(canvas(*nodes, edges=edges))

    def fields_of(key):
        page.page.locator(f'.react-flow__edge[data-id="{key}"]').dispatch_event("click")
        return page.side.locator(".caption b")

    expect(fields_of("edge #0")).to_have_text(["From", "To", "Condition"])
    expect(page.field("From").locator(":checked")).to_have_text("First")
    page.button("Follow it only if First fails").click()
    expect(page.side.get_by_role("heading")).to_have_text("Error edge")
    expect(fields_of("edge #1")).to_have_text(["From", "To", "Branch"])
    page.field("Branch").select_option("false")
    expect(fields_of("edge #2")).to_have_text(["From", "To", "Case"])
    loop_fields = ["From", "To", "Condition", "Max iterations"]
    expect(fields_of("edge #3")).to_have_text(loop_fields)
    expect(fields_of("handoff #0 of b")).to_contain_text(["Handoff", "Description"])
    first, second, *_ = page.saved()["edges"]
    assert (first["data"], second["label"]) == ({"condition": "fault != None"}, "false")
    expect(page.problem_count).to_have_text("No problems")


def sample_of(schema, definitions):
    """Returns a value of this schema in which every field is set."""
    if "$ref" in schema:
        return sample_of(definitions[schema["$ref"].split("/")[-1]], definitions)
    if schema.get("x-control") in ("schema", "fields"):
        return {"type": "object", "properties": {"a": {"type": "string"}}}
    if "anyOf" in schema:
        return sample_of(schema["anyOf"][0], definitions)
    if "enum" in schema:
        return next(item for item in schema["enum"] if item != schema.get("default"))
    if "properties" in schema:
        fields = schema["properties"].items()
        return {name: sample_of(field, definitions) for name, field in fields}
    members = schema.get("items") or schema.get("additionalProperties")
    member = sample_of(members, definitions) if isinstance(members, dict) else "x"
    by_type = {"array": [member], "object": {"a": member}, "integer": 7, "number": 0.5}
    by_type["boolean"] = not schema.get("default")
    return by_type.get(schema.get("type"), "x")


def test_every_field_that_is_set_has_a_control_that_is_not_raw_json(studio):
    schema = json_schema()
    definitions = schema["$defs"]
    forms = {type_: definitions[spec.config.__name__] for type_, spec in SPECS.items()}
    nodes = [
        {"id": type_, "type": type_, "data": {"config": sample_of(form, definitions)}}
        for type_, form in forms.items()
    ]
    del schema["properties"]["nodes"], schema["properties"]["edges"]
    page = studio(sample_of(schema, definitions) | {"nodes": nodes})

    for type_, form in {"": schema, **forms}.items():
        if type_:
            page.node(type_).dispatch_event("click")
            expect(page.field("Id")).to_have_value(type_)
        else:
            expect(page.field("Name")).to_be_visible()
        shown = set(page.side.locator("b").all_text_contents())
        titles = {field["title"] for field in form["properties"].values()}
        # `defaults` shows only what it holds.
        assert titles - shown <= {"Defaults"}, type_
        assert not page.side.get_by_placeholder("JSON").count(), type_
