"""Pictures of canvases, of runs, and of the scheduler's graphs."""

import html
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from canvasc.bsp import END, START, Graph

from ..support.canvases import (
    PROJECT,
    arrows,
    canvas,
    edge,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
)
from .processes import call, save

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="install Graphviz")
LABELS = [
    'a"] --> b',
    "<b>x</b> &amp; #35;",
    r"\N \l $$x$$",
    "`*x*` %%{init}",
    "end 研究\x00",
]


def links(mermaid):
    names = dict(re.findall(r'(n\d+)[\[({]+"(.*?)(?:<br>.*)?"', mermaid))
    found = re.findall(r'(n\d+) (-->|-\.->)(?:\|"(.*)"\|)? (n\d+)', mermaid)
    return {
        f"{names[a]} {arrow} {names[b]} {label}".strip() for a, arrow, label, b in found
    }


def test_containers_branch_labels_and_loop_edges(canvasc):
    root = seq(par(llm("a"), llm("b")), loop(llm("c")), if_("true", llm("d")), llm("e"))
    back = {"source": "f", "target": "f", "type": "loop", "data": {"maxIterations": 2}}
    drawn = canvasc(
        "graph", canvas(root, llm("f"), edges=[edge("main", "f"), back])
    ).stdout
    assert re.findall(r'subgraph n\d+\["(.*)"', drawn) == [
        "main (sequential)",
        "fan (parallel)",
        "again (loop)",
    ]
    assert links(drawn) == {
        *("a --> c", "b --> c", "c -.-> c at most 3 rounds", "c --> choice"),
        *("choice --> d true", "choice --> e false", "d --> e", "e --> f"),
        "f -.-> f at most 2 rounds",
    }


def test_a_cycle_with_two_entries(canvasc):
    over = [edge(x, y, when="true") for x, y in ("ab", "ba")]
    edges = [*arrows("choice>a:true choice>b:false"), *over]
    drawn = canvasc(
        "graph", canvas(if_("true"), llm("a"), llm("b"), edges=edges)
    ).stdout
    assert links(drawn) == {
        *("choice --> a true", "choice --> b false", "a -.-> b true", "b -.-> a true")
    }


AWKWARD = canvas(
    seq(*(node(f"n{i}", "noop", label=text) for i, text in enumerate(LABELS)))
)
SHOWN = [text.replace("\x00", r"\x00") for text in LABELS]


def test_labels_stay_text_in_mermaid(canvasc):
    labels = re.findall(
        r'^ +n\d+\["([^"<>`]*)"\]$', canvasc("graph", AWKWARD).stdout, re.MULTILINE
    )
    assert [html.unescape(text.replace("#", "&#")) for text in labels] == SHOWN


def test_a_label_cannot_turn_a_mermaid_picture(canvasc):
    assert (
        "direction LR"
        not in canvasc("graph", canvas(node("a", "noop", label="direction LR"))).stdout
    )


def test_tools_handoffs_and_maps_are_drawn(canvasc):
    desk = llm("a", tools=["agent:h"], subAgents=["s"])
    drawn = canvasc(
        "graph",
        canvas(seq(desk, node("m", "map", llm("b"), over="[1]")), llm("h"), llm("s")),
    ).stdout
    assert links(drawn) == {"a --> h tool", "a --> s hands off", "a --> b", "s --> b"}
    assert "m (for each item in " in drawn


@needs_graphviz
def test_labels_stay_text_in_svg(canvasc):
    assert canvasc("graph", AWKWARD, "-o", "out/c.svg").exit_code == 0
    texts = ElementTree.parse("out/c.svg").iterfind(".//{*}text")
    assert [text.text for text in texts][1:] == SHOWN


def test_svg_says_that_it_needs_graphviz(canvasc, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = canvasc("graph", AWKWARD, "-o", "c.svg")
    assert (result.exit_code, "needs Graphviz" in result.stderr) == (1, True)
    assert not Path("c.svg").exists()


def test_the_readmes_picture_is_the_examples(canvasc):
    drawn = canvasc("graph", str(PROJECT / "canvases/contract_review.json")).stdout
    assert f"```mermaid\n{drawn}```" in (PROJECT / "canvases/README.md").read_text(
        "utf-8"
    )


def test_a_runs_path_is_drawn_on_the_canvas_as_it_was(canvasc):
    save("c.json", canvas(if_("true", loop(llm("a"), maxIterations=2), llm("b"))))
    call("run", "c.json", "Hi", "--mock", "--run-id", "r", "--target", "workflow")
    Path("c.json").unlink()
    drawn = canvasc("runs", "r", "--graph").stdout
    ran, skipped = (
        re.search(rf"class (n\d+) {style}", drawn)[1] for style in ("ran", "skipped")
    )
    assert f'{ran}["a<br>(ran 2 times)"]' in drawn
    assert f'{skipped}["b"]' in drawn


def test_visualize():
    graph = (
        Graph()
        .add_node("a", len)
        .add_node("b", len)
        .add_edge(START, "a")
        .add_edge("a", "b")
    )
    compiled = graph.add_dynamic_edge("b", lambda state: END, ["a"]).compile()
    assert links(compiled.visualize()) == {
        *(
            "START --> a",
            "a --> b",
            "b --> after b",
            "after b -.-> a",
            "after b --> END",
        )
    }
    assert compiled.visualize("dot", path=["a"]).count("#bbf7d0") == 1
