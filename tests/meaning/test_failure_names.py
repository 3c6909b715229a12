"""A failure names a drawn node by its label and id, and never a generated one."""

import json
import re

import pytest

from ..support.canvases import (
    EXAMPLES,
    canvas,
    compiled,
    edge,
    hub,
    llm,
    roleplay,
    seq,
    subflow,
    workforce,
)

FIRST = llm("a", key="n", label="First step")
NAMED = re.escape("First step (node 'a') failed: ")


def test_a_conditional_edge_is_named_by_its_source(run):
    drawn = canvas(FIRST, llm("b"), edges=[edge("a", "b", when="n > 3")])
    with pytest.raises(Exception, match=f"^{NAMED}`n` should be a number"):
        run(drawn)


@pytest.mark.parametrize(
    "back",
    [
        edge("a", "b", when="n > 3", type="loop"),
        edge("a", "b", when="n != 'never'", type="loop"),
    ],
    ids=["its test fails", "it never ends"],
)
def test_a_loop_edge_is_named_by_its_source(graph_chat, back):
    drawn = canvas(llm("b"), FIRST, edges=[edge("b", "a"), back], maxVisits=2)
    with pytest.raises(Exception, match=f"^{NAMED}"):
        graph_chat(drawn).say()


def test_a_cycle_is_named_by_its_first_node(graph_chat):
    edges = [edge("a", "b"), edge("b", "a", when="n != 'never'")]
    with pytest.raises(Exception, match=f"^{NAMED}the loop had not ended"):
        graph_chat(canvas(FIRST, llm("b"), edges=edges, maxVisits=2)).say()


@pytest.mark.parametrize(
    "team",
    [
        roleplay("a", label="First step"),
        workforce(llm("w"), id_="a", label="First step"),
    ],
    ids=["roleplay", "workforce"],
)
def test_a_teams_generated_model_is_named_by_its_team(graph_chat, models, team):
    models.script(First_step_user=[""], First_step_planner=[""])
    with pytest.raises(Exception, match=f"^{NAMED}the model's reply was empty"):
        graph_chat(canvas(team)).say()


def test_a_hubs_rounds_are_named_by_the_hub(graph_chat):
    talk = hub(llm("b", key="n"), id_="a", label="First step", until="n > 3")
    with pytest.raises(Exception, match=f"^{NAMED}`n` should be"):
        graph_chat(canvas(talk)).say()


def test_a_shared_node_and_a_subflow_are_named_without_a_number(graph_chat, models):
    models.script(First_step_2=[""])
    inner = canvas(seq(FIRST, "a"))
    with pytest.raises(Exception, match=f"^sub failed: in Test, {NAMED}"):
        graph_chat(canvas(subflow("sub", "s.json")), {"s.json": inner}).say()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_agent_of_an_example_maps_to_a_drawn_node(path):
    files = {
        file.relative_to(path.parent).as_posix(): file.read_bytes()
        for file in path.parent.rglob("*.*")
    }
    drawn = json.loads(path.read_bytes()) | {"target": "workflow"}
    manifest = compiled(drawn, files).manifest
    titles = set()
    for document in (
        json.loads(files[name]) for name in files if name.endswith(".json")
    ):
        titles.add(document.get("name"))
        for entry in document.get("nodes", ()):
            label = entry.get("data", {}).get("label", entry["id"])
            titles.update([entry["id"], f"{label} (node {entry['id']!r})"])
    agents = {*manifest.positions, *manifest.nodes, *manifest.titles}
    assert {manifest.titles.get(agent, agent) for agent in agents} <= titles
