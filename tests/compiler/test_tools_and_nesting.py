"""Tests the diagnostics for tools, MCP servers, handoffs, maps, subflows and humans."""

import pytest

from ..support.canvases import (
    arrows,
    assign,
    canvas,
    codes,
    compiled,
    diagnostics,
    each,
    exiting,
    human,
    llm,
    loop,
    node,
    par,
    record,
    seq,
    subflow,
)

FILES = {
    "t.py": "def find(query, tool_context): ...\ndef one(only): ...\nclass Finder: ...",
    "u.py": "def find(): ...",
    "needs.json": canvas(llm("a", "{topic} {tone?}"), inputs={"topic": {}}),
    "search.json": canvas(llm("a", tools=["google_search"])),
    "asks.json": canvas(human("ask", "?")),
    "keeps.json": canvas(llm("a", key="user:name")),
}
GPT, OLD = {"model": "openai/gpt-5"}, {"model": "gemini-2.5-pro"}
FINDER = llm("a", tools=["t.py:find"], outputs=["x"])
PEOPLE = record(people={"type": "array", "items": record(name="string")})


def served(**server):
    return canvas(llm("a", tools=["mcp:s"]), mcpServers={"s": server})


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (canvas(llm("a", tools=["gogle_search"])), "INVALID_TOOL"),
        (canvas(llm("a", tools=["mcp:s", "agent:b"])), "INVALID_TOOL INVALID_TOOL"),
        (canvas(llm("a", tools=["t.py:find", "u.py:find"])), "INVALID_TOOL"),
        (canvas(llm("a", tools=["t.py:find", "t.py:find"])), ""),
        (
            canvas(llm("a", tools=["t.py:fnd", "t.py:Finder"])),
            "INVALID_REF INVALID_REF",
        ),
        (canvas(seq(llm("a", tools=["url_context"]), modelConfig=GPT)), "INVALID_TOOL"),
        (canvas(llm("a", tools=["load_memory"], modelConfig=GPT)), ""),
        (canvas(subflow("s", "search.json", modelConfig=GPT)), "INVALID_TOOL"),
        (
            canvas(llm("a", tools=["google_search", "t.py:find"], modelConfig=OLD)),
            "INVALID_TOOL",
        ),
        (canvas(llm("a", tools=["google_search", "t.py:find"])), ""),
        (canvas(llm("a", callbacks={"beforeModel": ["t.py:one"]})), "INVALID_REF"),
        (canvas(llm("a", callbacks={"before_agent": ["t.py:one"]})), ""),
        (canvas(llm("a", callbacks={"beforeModle": ["t.py:find"]})), "UNKNOWN_FIELD"),
        (served(args=["x"]), "INVALID_SERVER"),
        (served(command="x", url="http://h"), "INVALID_SERVER"),
        (served(command="x", env={"A": "${A:-b}"}), "INVALID_SERVER"),
        (served(command="x", env={"GITHUB_TOKEN": "hunter2"}), "LITERAL_API_KEY"),
        (
            served(url="http://h", headers={"Authorization": "Bearer hunter2"}),
            "LITERAL_API_KEY",
        ),
        (served(url="http://h/?token=hunter2"), "LITERAL_API_KEY"),
        (
            served(url="http://${U}:${P}@h/?token=${T}", headers={"X-Api-Key": "${K}"}),
            "",
        ),
        (
            served(
                type="stdio", command="x", env={"TOKEN_FILE": "/t", "N": 1, "E": ""}
            ),
            "",
        ),
        # Keys
        (canvas(seq(FINDER, llm("b", "{x}"))), ""),
        (canvas(llm("a", "{x?}", tools=["t.py:find"], outputs=["x"])), ""),
        (canvas(par(FINDER, llm("b", key="x"))), "DUPLICATE_OUTPUT_KEY"),
        (
            canvas(
                seq(llm("a", tools=["agent:h"]), llm("b", "{x}")), llm("h", key="x")
            ),
            "MAYBE_UNSET_KEY",
        ),
        (
            canvas(
                par(llm("a", tools=["agent:h"]), llm("b", key="x")), llm("h", "{x?}")
            ),
            "PARALLEL_READ",
        ),
        (
            canvas(seq(llm("a", subAgents=["s"]), llm("b", "{x}")), llm("s", key="x")),
            "MAYBE_UNSET_KEY",
        ),
        (
            canvas(seq(llm("a", key="x", subAgents=["s"]), llm("b", "{x}")), llm("s")),
            "MAYBE_UNSET_KEY",
        ),
        (canvas(llm("a", key="x", subAgents=["s"]), llm("s", "{x}")), "UNKNOWN_KEY"),
        (
            canvas(
                llm("a", subAgents=["s", "t"]), llm("s", key="x"), llm("t", key="x")
            ),
            "",
        ),
        (canvas(llm("a", subAgents=["nobody"])), "INVALID_CHILD"),
        (
            canvas(llm("a", subAgents=["b"]), llm("b", tools=["agent:a"])),
            "CYCLE_DETECTED",
        ),
        (canvas(seq(llm("a", tools=["agent:main"]))), "CYCLE_DETECTED"),
        (canvas(loop(llm("a", tools=["agent:h"])), exiting("h")), "INVALID_EXIT"),
        (
            canvas(
                llm("a", tools=["agent:h"]), llm("h"), llm("z"), edges=arrows("h>z")
            ),
            "UNCLEAR_FLOW",
        ),
        # Maps
        (canvas(node("m", "map", llm("a"))), "MISSING_FIELD"),
        (canvas(each("user_input", llm("a"))), "INVALID_CONDITION"),
        (canvas(each([1, 2], llm("a", "{item}"))), ""),
        (canvas(each("[1]", llm("a", "{item}"), as_="row")), "IMPLICIT_INPUT"),
        (
            canvas(seq(each("[1]", llm("a", key="x")), llm("b", "{x} {item}"))),
            "UNKNOWN_KEY UNKNOWN_KEY",
        ),
        (canvas(each("[1]", llm("a", "{x?}"), llm("b", key="x"))), "UNKNOWN_KEY"),
        (canvas(each("[1]", llm("a", "{all?}"), outputKey="all")), "UNKNOWN_KEY"),
        (
            canvas(
                seq(
                    llm("a", key="x", outputSchema=PEOPLE),
                    each("x.people", llm("b", "{item.nme}")),
                )
            ),
            "UNKNOWN_KEY",
        ),
        (
            canvas(
                par(each("[1]", llm("a", key="x"), llm("b", "{x}")), llm("c", key="x"))
            ),
            "",
        ),
        (
            canvas(par(each("[1]", llm("a", "{x?}")), llm("c", key="x"))),
            "PARALLEL_READ",
        ),
        (
            canvas(
                llm("s"),
                each("[1]", llm("a", "{x?}")),
                llm("c", key="x"),
                edges=arrows("s>each s>c"),
            ),
            "PARALLEL_READ",
        ),
        (
            canvas(each("[1]", par(llm("a", key="x"), llm("b", key="x")))),
            "DUPLICATE_OUTPUT_KEY",
        ),
        (
            canvas(par(each("[1]", llm("a"), outputKey="x"), llm("b", key="x"))),
            "DUPLICATE_OUTPUT_KEY",
        ),
        (canvas(loop(each("[1]", node("x", "exit")))), "INVALID_EXIT"),
        (canvas(loop(each("[1]", exiting("a")))), "INVALID_EXIT"),
        (canvas(each("[1]", loop(exiting("a")))), ""),
        (canvas(each("[1]", llm("a", key="user:x"))), "INVALID_KEY"),
        (canvas(each("[1]", llm("a")), target="agents"), "WRONG_TARGET"),
        # Subflows
        (canvas(subflow("s", "gone.json")), "INVALID_REF"),
        (canvas(subflow("s", "/needs.json")), "INVALID_REF"),
        (canvas(subflow("s", "./canvas.json")), "CYCLE_DETECTED"),
        (canvas(subflow("s", "needs.json")), "IMPLICIT_INPUT MISSING_FIELD"),
        (
            canvas(subflow("s", "needs.json", inputs={"topic": 1, "toen": 2})),
            "IMPLICIT_INPUT UNKNOWN_KEY",
        ),
        (canvas(subflow("s", "keeps.json")), "INVALID_KEY"),
        # People
        (canvas(node("ask", "human")), "MISSING_FIELD"),
        (canvas(human("ask", "?", choices=["Yes", "yes."])), "INVALID_FIELD"),
        (canvas(human("ask", "?", timeout=5)), "CANNOT_WAIT"),
        (canvas(each("[1]", human("ask", "?"))), "CANNOT_WAIT"),
        (canvas(subflow("s", "asks.json")), "CANNOT_WAIT"),
        (canvas(llm("a", tools=["agent:ask"]), human("ask", "?")), "CANNOT_WAIT"),
        (
            canvas(
                loop(
                    human("ask", "?", "x", choices=["go", "stop"]), until="x == 'sotp'"
                )
            ),
            "UNKNOWN_CASE",
        ),
    ],
)
def test_diagnostics(drawn, expected):
    assert sorted(codes(drawn, FILES)) == expected.split()
    if not expected:
        compile(compiled(drawn, FILES).files["agent.py"], "agent.py", "exec")


def test_no_message_shows_a_servers_secret():
    drawn = served(url="http://h", headers={"Authorization": "Bearer hunter2"})
    assert "hunter2" not in repr(diagnostics(drawn))


def test_an_error_in_a_subflow_is_shown_once_and_in_its_file():
    files = {"parts/bad.json": canvas(seq(llm("a", key="draft"), llm("b", "{drat}")))}
    twice = seq(
        subflow("one", "parts/bad.json"), subflow("two", "parts/../parts/bad.json")
    )
    (diagnostic,) = diagnostics(canvas(twice), files)
    assert (diagnostic.file, diagnostic.node_id, diagnostic.main.marked) == (
        "parts/bad.json",
        "b",
        "{drat}",
    )


def test_a_canvas_that_includes_itself_through_another():
    files = {"a/b.json": canvas(subflow("back", "../canvas.json"))}
    (diagnostic,) = diagnostics(canvas(subflow("s", "a/b.json")), files)
    assert diagnostic.message.endswith("`canvas.json` -> `a/b.json` -> `canvas.json`")


@pytest.mark.parametrize(("levels", "uses"), [(40, 2), (70, 1)])
def test_subflows_that_multiply_or_go_too_deep_are_refused(levels, uses):
    def using(level):
        return canvas(seq(*(subflow(f"s{n}", f"{level}.json") for n in range(uses))))

    files = {f"{n}.json": using(n + 1) for n in range(levels)} | {
        f"{levels}.json": canvas(llm("a"))
    }
    assert set(codes(using(0), files)) == {"LIMIT_EXCEEDED"}


def test_a_package_has_its_subflows_servers_and_requirements():
    inner = served(command="python", args=["srv.py"]) | {
        "name": "Look up",
        "requirements": ["httpx"],
    }
    files = {"p/in.json": inner, "p/srv.py": "import helper\n", "p/helper.py": ""}
    package = compiled(
        canvas(seq(subflow("s", "p/in.json"), subflow("t", "p/in.json"))), files
    )
    assert [name for name in package.files if name.startswith("s")] == [
        "subflow_look_up.py",
        "servers/p/helper.py",
        "servers/p/srv.py",
    ]
    assert package.files["servers/p/srv.py"] == "import helper\n"
    assert package.files["requirements.txt"].split() == [
        "google-adk[mcp]>=2.17.1,<2.18",
        "google-genai>=3.12,<3.13",
        "httpx",
    ]


def test_a_body_is_given_only_the_keys_that_it_uses():
    drawn = canvas(
        seq(assign("set", a="1", b="2"), each("[a]", llm("m", "{b} {item}")))
    )
    assert 'reads=["b"]' in compiled(drawn).files["agent.py"]
