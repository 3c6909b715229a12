"""A rename follows a name through a canvas and its files, and changes nothing else."""

import json
import re
from pathlib import Path
from random import Random

import pytest

from canvasc.compiler.checking import examine_canvas
from canvasc.compiler.renaming import RenameRefused, Unreached, apply_edits, rename
from canvasc.compiler.renaming.mentions import mentions_in
from canvasc.testing.suites import Suite
from tests.support.canvases import (
    _folder,
    canvas,
    each,
    edge,
    if_,
    llm,
    node,
    par,
    plan,
    record,
    roleplay,
    seq,
    subflow,
    workforce,
)
from tests.support.random_cases import cases
from tests.support.random_graphs import canvas_of, random_flow

CANVASES = Path(__file__).parents[2] / "canvases"


def field(index, *names):
    return ("nodes", index, "data", "config", *names)


def as_texts(files):
    return {
        p: t if isinstance(t, str | bytes) else json.dumps(t) for p, t in files.items()
    }


def renamed(files, path, new, main="canvas.json", **options):
    """Returns the files after the rename, and its report."""
    files = as_texts(files)
    result = rename(main, path, new, **_folder(files), **options)
    edited = {p: apply_edits(files[p], edits) for p, edits in result.edits.items()}
    return files | edited, result


def check_marked(files, path, old, new="fresh", **options):
    """Each `@` in the files stands for a place that has the old name, and must get the new."""
    marked = as_texts(files)
    before = {p: text.replace("@", old) for p, text in marked.items()}
    after, result = renamed(before, path, new, **options)
    assert after == {p: text.replace("@", new) for p, text in marked.items()}
    return result


def assign(id_, **values):
    return node(id_, "custom", assign=values)


def template(text):
    return node("show", "template", template=text)


@pytest.mark.parametrize(
    "reader",
    [
        template("é😀\n{@} {{@}} { @ } {@.x[0]?} \\{x} {xx} {y.x} x ${x} {artifact.x}"),
        template({"jinja": "x {{ @.x | join(@) }} {# x #} {{ 'x' }} {{ dict(x=@) }}"}),
        template({"jinja": "{% for x in @ %}{{ x.a }}{% endfor %}{{ @ }}"}),
        template({"jinja": "{% set x = @ %}{{ x }}{% raw %}{{ x }}{% endraw %}"}),
        template({"jinja": "{{ @ | sum(attribute='x') }} {{ (@ | first).x }}"}),
        template({"jinja": "{% if y %}{% set @ = 1 %}{% endif %}{{ @ }}"}),
        template({"jinja": "x {{ @ | x }} {% if @.x == 'x' "}),
        assign("a", y="[x.x for x in @] + [@.x, 'x', {'x': state.@}, state['@']]"),
        assign("a", y="'@' in state and 'é' < state.get('@', @) < 'x'"),
        assign("a", y="@.x == 'x' && state.@ || @ >"),
        assign("a", **{"@": "@ + 1"}),
        node(
            "a",
            "custom",
            set={"y": ["{@}", {"x": {"jinja": "{{ @ }}"}}, {"file": "{@}.md"}]},
        ),
        node("a", "custom", unset=["@"]),
        node("a", "custom", function="m:f", reads=["", "@"], outputs=["@", ""]),
        node("a", "custom", function="m:f", reads=["@.x?"], outputs=["@"]),
        node("a", "custom", function="m:f", arguments={"x": "@"}),
        node("a", "http", url="http://a/{@}", query={"x": "{@}"}, json={"x": "{@}"}),
        node("a", "llm", messages=[{"role": "user", "content": "{@}"}], attach="@"),
        node("a", "condition", switch="@"),
        node("a", "loop", **{"while": "@", "until": "@"}),
        subflow("a", "sub.json", inputs={"x": "@"}),
        if_("@"),
    ],
)
def test_a_key_is_followed_through_its_readers_and_nothing_else(reader):
    drawn = canvas(
        seq(llm("w", "x", "@"), reader),
        llm("orphan", "{@}"),
        edges=[edge("orphan", "nowhere", when="@ == 'x'")],
        output="@",
        persist=["@"],
    )
    check_marked({"canvas.json": drawn}, field(1, "outputKey"), "x")


def test_a_map_or_a_tool_hides_a_key_of_the_same_name():
    def drawn(outer="x", first="x", parameter="x"):
        body = if_(first, llm("a", f"{{{first}}}"))
        tool = llm(
            "tool", f"{{{parameter}}}", parameters=record(**{parameter: "string"})
        )
        return {
            "canvas.json": canvas(
                seq(
                    each(outer, body, output=first, **{"as": first}),
                    each(outer, llm("b", "{x}"), id_="other", **{"as": "x"}),
                    llm("c", f"{{{outer}}}", tools=["agent:tool"]),
                ),
                tool,
                inputs={outer: {}},
            ),
            "canvas.test.json": {
                "scenarios": [
                    {
                        "inputs": {outer: []},
                        "replies": {"c": [{"tool": "tool", "args": {parameter: "x"}}]},
                    }
                ]
            },
        }

    check_marked(drawn(outer="@"), ("inputs", "x"), "x")
    check_marked(drawn(first="@"), field(1, "as"), "x")
    check_marked(drawn(parameter="@"), field(7, "parameters", "properties", "x"), "x")


def test_a_default_name_is_written_out_and_a_derived_one_follows():
    drawn = canvas(each("[1]", llm("a", "{item}")))
    after, _ = renamed({"canvas.json": drawn}, field(0, "as"), "row")
    assert json.loads(after["canvas.json"]) == canvas(
        each("[1]", llm("a", "{row}"), **{"as": "row"})
    )
    team = canvas(seq(roleplay(outputKey="@"), llm("a", "{@_transcript}")))
    check_marked({"canvas.json": team}, field(1, "outputKey"), "x")


def test_ids_servers_and_knowledge_are_followed():
    def files(id_="n", server="n", base="n"):
        tools = [
            f"agent:{id_}",
            f"mcp:{server}/n",
            f"mcp: {server}",
            f"knowledge:{base}",
        ]
        messages = [{"role": "conversation", "replies": {id_: "user"}}]
        drawn = canvas(
            seq(
                llm(id_),
                node(
                    "a", "llm", tools=tools, confirm=f"agent:{id_}", messages=messages
                ),
                node("b", "mcp", server=server, tool="n"),
                node("c", "retrieve", **{"from": base}),
            ),
            edges=[edge(id_, "a")],
            mcpServers={server: {"command": "n"}},
            knowledge={base: {"retriever": "m:n"}},
        )
        drawn["nodes"][1]["data"]["label"] = "First"
        turn = {
            "replies": {id_: ["n"], "a": [{"tools": [{"tool": base}]}]},
            "toolResults": {base: [1]},
            "expect": {
                "path": [id_],
                "not_run": id_,
                "prompts": {id_: {"contains": "n"}},
            },
        }
        return {
            "canvas.json": drawn,
            "canvas.test.json": {"scenarios": [{"turns": [turn]}]},
        }

    check_marked(files(id_="@"), ("nodes", 1, "id"), "n", "step 2")
    check_marked(files(server="@"), ("mcpServers", "n"), "n")
    check_marked(files(base="@"), ("knowledge", "n"), "n")
    with pytest.raises(RenameRefused, match="a node with the id `a` already"):
        renamed(files(), ("nodes", 1, "id"), "a")


def test_the_references_that_the_studio_copies_are_those_that_are_renamed():
    fixture = json.loads(
        (CANVASES.parent / "tests/studio/fixtures/references.json").read_text()
    )
    drawn = canvas(llm("@"))
    drawn["nodes"] += fixture["nodes"]
    check_marked({"canvas.json": drawn}, ("nodes", 0, "id"), fixture["id"])


def test_other_files_follow_and_what_cannot_is_named():
    step = node("s", "custom", function="steps.py:f", outputs=["@"])
    files = {
        "canvas.json": canvas(
            seq(step, llm("a", {"file": "p/a.md"}), llm("b", {"file": "shared.j2"})),
            inputs={"@": {}},
        ),
        "p/a.md": "One\r\n\r\n{@} and\r\n{@}\r\n",
        "shared.j2": "\n{{ x }}",
        "parent.json": canvas(
            seq(
                subflow("s", "./canvas.json", inputs={"@": "x"}),
                llm("c", {"file": "shared.j2"}),
            )
        ),
        "steps.py": "def f(state):\n    x = 1\n    return {'x': x}\n",
        "rows.csv": "message,x\nHi,1\n",
        "more.test.json": {
            "canvas": "canvas.json",
            "scenarios": [
                {"inputs": {"@": 1}, "expect": {"state": {"@": {"x": 1}}}},
                {"replies": {"s": [{"returns": {"@": 1}}], "a": [{"json": {"x": 1}}]}},
                {"message": "x"},
            ],
        },
        "parent.test.json": {"scenarios": [{"inputs": {"x": 1}}]},
    }
    result = check_marked(files, ("inputs", "x"), "x")
    assert result.scenarios == {"more.test.json": 2}
    assert result.unreached == [
        Unreached("shared.j2", 2, "parent.json uses it too"),
        Unreached("steps.py", 3),
        Unreached("rows.csv", 1),
    ]


@pytest.mark.parametrize(
    ("reader", "new", "reason"),
    [
        (llm("a", "{x}", "y"), "y", "“a” has the key `y` already"),
        (llm("a", "{x} {topic}"), "topic", "“a” reads `topic` already"),
        (llm("a", "{x} in { y }"), "y", "“a” would take `y` for something else"),
        (each("[1]", llm("a", "{x}")), "item", "“a” would take `item`"),
        (assign("a", y="[x for row in [1]]"), "row", "“a” would take `row`"),
        (
            template({"jinja": "{% for r in [1] %}{{ x }}{% endfor %}"}),
            "r",
            "would take",
        ),
        (llm("a", "{x}"), "user_input", "reserved"),
        (llm("a", "{x}"), "my key", "cannot be a key"),
        (llm("a", "{x}"), "", "needs a name"),
    ],
)
def test_a_name_that_is_taken_or_invalid_is_refused(reader, new, reason):
    drawn = canvas(seq(llm("w", key="x"), reader))
    with pytest.raises(RenameRefused, match=reason):
        renamed({"canvas.json": drawn}, field(1, "outputKey"), new)


def test_a_field_of_a_schema_is_followed_wherever_its_value_goes():
    def files(outer="rows", inner="x"):
        schema = record(**{outer: "array"})
        schema["properties"][outer]["items"] = record(**{inner: "string"})
        rows, value = f"r.{outer}", {outer: [{inner: "x"}]}
        drawn = canvas(
            seq(
                llm("w", key="r", outputSchema=schema, outputDefaults={outer: []}),
                llm("other", key="o", outputSchema=record(x="string")),
                llm("a", {"file": "a.md"}),
                assign("b", y=f"[row.{inner} for row in {rows}] + [o.x, 'x']"),
                template(
                    {
                        "jinja": f"{{% for row in {rows} %}}{{{{ row.{inner} }}}}{{% endfor %}}"
                    }
                ),
                each(f"r['{outer}']", llm("c", f"{{item.{inner}}} {{o.x}}")),
            )
        )
        scenario = {
            "replies": {"w": [{"json": value}], "other": [{"json": {"x": "x"}}]},
            "expect": {"state": {"r": value}},
        }
        return {
            "canvas.json": drawn,
            "a.md": f"\r\n{{{rows}}} {{o.x}} {{{rows}[0].{inner}}}",
            "canvas.test.json": {"scenarios": [scenario]},
        }

    path = field(1, "outputSchema", "properties", "rows")
    check_marked(files(outer="@"), path, "rows")
    check_marked(files(inner="@"), (*path, "items", "properties", "x"), "x")
    with pytest.raises(RenameRefused, match="could not read a field"):
        renamed(files(), path, "two words")
    _, result = renamed(
        files(inner="rows"), (*path, "items", "properties", "rows"), "y"
    )
    assert Unreached("a.md", 2) in result.unreached


def test_a_parent_in_another_folder_follows_an_input():
    files = {
        "canvas.json": canvas(llm("a", "{@}"), inputs={"@": {}}),
        "../main.json": canvas(subflow("s", "flows/canvas.json", inputs={"@": "x"})),
    }
    check_marked(files, ("inputs", "x"), "x", known=["../main.json"], home="/app/flows")


def test_a_field_that_cannot_be_read_is_named():
    drawn = canvas(seq(llm("w", key="@"), llm("a", ["{x}"]), llm("b", "{@}", retry=0)))
    result = check_marked({"canvas.json": drawn}, field(1, "outputKey"), "x")
    assert result.unreached == [Unreached("canvas.json", 1, "that field has an error")]


def test_the_plans_of_a_workforce_follow_a_worker():
    replies = {
        "team/planner": [{"json": plan(a="@")}],
        "team": [{"json": {"worker": "@"}}],
    }
    files = {
        "canvas.json": canvas(workforce(llm("@"))),
        "canvas.test.json": {"scenarios": [{"replies": replies | {"@": ["w"]}}]},
    }
    check_marked(files, ("nodes", 1, "id"), "w")


def test_a_name_that_is_no_identifier_is_quoted_in_code():
    drawn = canvas(seq(llm("w", key="x"), assign("a", y="x + '!'")))
    after, _ = renamed({"canvas.json": drawn}, field(1, "outputKey"), "user:x")
    assert "state['user:x'] + '!'" in after["canvas.json"]


def test_writers_are_renamed_together_unless_one_is_meant():
    def branches(second, reader):
        choice = if_("user_input", llm("a", key="@"), llm("b", key=second))
        return {"canvas.json": canvas(seq(choice, llm("c", reader)))}

    path = field(2, "outputKey")
    assert check_marked(branches("@", "{@}"), path, "x").other_writers == ["b"]
    check_marked(branches("x", "{x}"), path, "x", alone=True)
    # A key that nothing reads has nothing to keep together, and may join another.
    assert check_marked(branches("x", "Go."), path, "x").is_alone
    assert check_marked(branches("y", "{y?}"), path, "x", "y").other_writers == ["b"]
    clash = canvas(seq(par(llm("a", key="x"), llm("b", key="@")), llm("c", "{x}")))
    check_marked({"canvas.json": clash}, field(3, "outputKey"), "x")


def test_a_key_that_came_with_copies_is_renamed_only_in_them():
    def pair(suffix, key):
        return llm(f"w{suffix}", "{x?}", key), llm(f"r{suffix}", f"{{{key}}}")

    drawn = canvas(seq(*pair("", "x"), *pair("2", "@")))
    result = check_marked(
        {"canvas.json": drawn}, field(3, "outputKey"), "x", copies=["w2", "r2"]
    )
    assert result.old_writers == ("w",)


def examined(files, main):
    found, analysis = examine_canvas(files[main].encode(), main, **_folder(files))
    return sorted(
        (fault.code, fault.file, fault.main.line) for fault in found
    ), analysis


def rename_at_random(files, main, random):
    """Renames something and back, and returns the files as they were in between."""
    faults, analysis = examined(files, main)
    written = [
        mention
        for mention in mentions_in(analysis)
        if mention.defines and re.search(f'"{re.escape(mention.name)}"', files[main])
    ]
    kind = random.choice(sorted({mention.kind for mention in written}))
    chosen = random.choice([mention for mention in written if mention.kind == kind])
    after, result = renamed(files, chosen.path, "fresh_name", main)
    assert after[main] != files[main]
    if not any(place.reason for place in result.unreached):
        assert examined(after, main)[0] == faults, chosen
    path = (*chosen.path[:-1], "fresh_name") if chosen.location.on_name else chosen.path
    assert renamed(after, path, chosen.name, main)[0] == files, chosen
    return after, result


@pytest.fixture(scope="module")
def examples():
    files = (p for p in CANVASES.rglob("*") if p.is_file() and p.suffix != ".pyc")
    data = {p.relative_to(CANVASES).as_posix(): p.read_bytes() for p in files}
    return {p: d if p.endswith(".pdf") else d.decode() for p, d in data.items()}


@pytest.mark.parametrize(
    "scenarios", sorted(CANVASES.glob("*.test.json")), ids=lambda p: p.stem
)
def test_a_renamed_example_means_the_same(scenarios, examples, tmp_path):
    main = scenarios.name.replace(".test", "")
    for seed in range(cases(1)):
        after, result = rename_at_random(examples, main, Random(f"{main} {seed}"))
        if result.unreached:
            continue
        for path, text in after.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_bytes(
                text if isinstance(text, bytes) else text.encode()
            )
        suite = Suite(tmp_path / scenarios.name)
        assert not suite.diagnostics
        case = suite.cases[seed % len(suite.cases)]
        assert suite.run(case, case.scenario.runtimes[0], False).report == "", result
        suite.close()


def test_a_rename_of_a_random_graph_can_be_taken_back():
    for seed in range(cases(15)):
        random = Random(seed)
        drawn = canvas_of(random_flow(random, 8))
        rename_at_random(as_texts({"canvas.json": drawn}), "canvas.json", random)
