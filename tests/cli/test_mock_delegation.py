"""`--mock` calls the nodes that are tools and takes handoffs, and the run still finishes."""

from pathlib import Path

import pytest

from ..support.canvases import canvas, human, llm, loop, seq
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")
on_both_runtimes = pytest.mark.parametrize("runtime", ["bsp", "adk"])

STEPS = 'def pay():\n    open("paid", "w").close()'


def described(id_, key=None, **config):
    return llm(id_, key=key, description=f"Is {id_}.", **config)


def mock_run(source, runtime, *words):
    return document("run", source, "Hi", "--mock", "--runtime", runtime, *words)


@on_both_runtimes
def test_it_calls_nodes_but_no_function_and_nothing_that_needs_approval(runtime):
    tools = ["steps.py:pay", "agent:look", "agent:risky", "agent:team"]
    drawn = canvas(
        llm("clerk", tools=tools, confirm=["agent:risky"]),
        described("look", "found"),
        described("risky", "risked"),
        seq(llm("first"), llm("second"), id_="team", description="Is a team."),
    )
    save("steps.py", STEPS)
    run = mock_run(save("c.json", drawn), runtime, "--run-id", "r")
    assert run["output"] == "Mock reply 1 from clerk."
    assert run["state"]["found"] == "Mock reply 1 from look."
    assert "risked" not in run["state"] and not Path("paid").exists()
    call("runs", "r", "--save-test", "c.test.json")
    assert "Mock reply 1 from second." in Path("c.test.json").read_text()
    assert "2 passed" in call("test").stdout


@on_both_runtimes
def test_handoffs_go_to_each_sub_agent_in_turn_across_a_resume(runtime):
    drawn = canvas(
        loop(llm("desk", subAgents=["a", "b"]), human("ask", "On?"), maxIterations=3),
        described("a"),
        described("b"),
    )
    mock_run(save("c.json", drawn), runtime, "--run-id", "r")
    for _ in range(3):
        run = document("resume", "r", "--answer", "yes")
    assert " ".join(run["path"]) == "desk a ask desk ask desk b ask"


@on_both_runtimes
def test_a_sub_agent_that_stays_keeps_the_conversation(runtime):
    drawn = canvas(
        llm("desk", subAgents=["a", "b"], handoff="stay"),
        described("a"),
        described("b"),
    )
    save("c.json", drawn)
    turns = [mock_run("c.json", runtime, "--conversation", "talk") for _ in range(2)]
    assert [turn["path"] for turn in turns] == [["desk", "a"], ["a"]]


HAND_WRITTEN = """
from google.adk.agents import LlmAgent
from google.adk.tools.agent_tool import AgentTool
from pydantic import BaseModel, Field

class Query(BaseModel):
    limit: int = Field(ge=5)

def agent(name, **fields):
    return LlmAgent(name=name, model="gemini-2.5-flash", output_key=name, **fields)

look = agent("look", input_schema=Query)
children = [agent("a"), agent("b")]
again = agent("again")
root_agent = agent("desk", tools=[AgentTool(look), AgentTool(again)], sub_agents=children)
again.tools.append(AgentTool(root_agent))
"""


@on_both_runtimes
def test_hand_written_agents_delegate_too(runtime):
    save("own/__init__.py", ""), save("own/agent.py", HAND_WRITTEN)
    run = mock_run("own", runtime)
    assert run["output"] == "Mock reply 1 from a."
    assert run["state"]["look"] == "Mock reply 1 from look."


def test_a_mock_finishes_its_task():
    children = (
        'agent("job", mode="task"), agent("once", mode="single_turn"), agent("a")'
    )
    save("own/__init__.py", "")
    save("own/agent.py", HAND_WRITTEN.replace('agent("a")', children))
    assert list(mock_run("own", "adk")["state"]) == ["look", "job", "once", "a"]


@on_both_runtimes
def test_a_placeholder_does_not_replace_what_a_callback_has_written(runtime):
    save("steps.py", "def greet(callback_context): callback_context.state['a'] = 7")
    callbacks = {"beforeAgent": ["steps.py:greet"]}
    drawn = canvas(llm("desk", callbacks=callbacks, outputs=["a", "b"]))
    state = mock_run(save("c.json", drawn), runtime)["state"]
    assert (state["a"], state["b"]) == (7, "1")


def test_a_scenario_delegates_only_if_it_asks_to():
    save("c.json", canvas(llm("desk", subAgents=["a"]), described("a")))
    scenarios = [
        {"mock": "true", "expect": {"path": ["desk"]}},
        {"mock": "delegate", "expect": {"path": ["desk", "a"]}},
    ]
    save("c.test.json", {"scenarios": scenarios})
    assert "4 passed, 0 failed; coverage 100%" in call("test").stdout
