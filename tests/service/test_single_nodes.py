"""A node is cut out of its canvas to run alone, and is given a stored run's files."""

import asyncio
import json

import pytest

from canvasc.bsp import Store
from canvasc.service.loading import checked_canvas
from canvasc.service.reporting import SILENT
from canvasc.service.runs import WorkflowSession, prepared
from canvasc.service.single_nodes import node_run, with_files_of

from ..cli.processes import document, save
from ..support.canvases import canvas, hub, llm, node, seq
from .forking import options_for

pytestmark = pytest.mark.usefixtures("command")

TEXT = node("say", "broadcast", message="Hello")
ALONE = {
    "a hub's broadcast": canvas(hub(TEXT, llm("other"), maxIterations=1)),
    "a model that hands off": canvas(
        llm("boss", subAgents=["say", "other"]),
        llm("say", description="Says.", handoffTo=["parent", "siblings"]),
        llm("other", description="Helps."),
    ),
}


@pytest.mark.parametrize("kind", ALONE)
def test_what_needs_its_neighbours_is_left_out(kind, tmp_path):
    analysis = checked_canvas(
        tmp_path / save("c.json", ALONE[kind]), None, SILENT, node="say"
    )
    # A loop around it stands in for the hub, as something that it can leave.
    nodes = analysis.topology.nodes.values()
    assert [node.id for node in nodes if node.type != "loop"] == ["say"]


def test_a_node_reads_a_file_that_a_stored_run_was_given():
    save(
        "steps.py", "def read(paper, read_file):\n    return read_file(paper).decode()"
    )
    step = {"function": "steps.py:read", "arguments": {"paper": "paper"}}
    read = node("read", "custom", **step, outputKey="text")
    drawn = canvas(seq(llm("a"), read), inputs={"paper": {"type": "file"}})
    given = f"paper={save('a.txt', 'Inside')}"
    first = document("run", save("c.json", drawn), "Hi", "--mock", "--input", given)
    texts = {"paper": json.dumps(first["state"]["paper"])}
    options = options_for(drawn, node="read", inputs=texts, mock=True)
    alone = node_run(options, "", has_paths=False)
    with prepared(alone.options, Store(), checks_inputs=False) as workflow:
        values, message = with_files_of(Store(), first["runId"], alone, workflow)
        outcome = asyncio.run(WorkflowSession(workflow, values).start(message, "alone"))
    assert outcome.summary.state["text"] == "Inside"
