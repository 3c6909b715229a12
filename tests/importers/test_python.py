"""`canvasc import` reads ADK projects that are written in Python."""

import json
import os
import runpy
from importlib import import_module

import pytest

from ..cli.processes import call, save
from ..support.model_server import calling
from .comparing import assert_same_calls, configs, imported

HEAD = """
import os
from typing import Literal
from google.adk import Context, Event, Workflow
from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.events import EventActions
from google.adk.models.lite_llm import LiteLlm
from google.adk.tools import AgentTool, FunctionTool, exit_loop, load_memory
from google.adk.workflow import DEFAULT_ROUTE, START, JoinNode, RetryConfig, node
from pydantic import BaseModel
"""
TREE = """
from .tools import add

class Grade(BaseModel):
    mark: Literal["good", "bad"]

class Counter(BaseAgent):
    limit: int = 1

    async def _run_async_impl(self, ctx):
        count = ctx.session.state.get("count", 0) + 1
        yield Event(author=self.name, actions=EventActions(state_delta={"count": count}, escalate=count == self.limit))

class Twice(BaseAgent):
    async def _run_async_impl(self, ctx):
        for agent in self.sub_agents * 2:
            async for event in agent.run_async(ctx):
                yield event

def unnamed():
    def one():
        return 1
    return one
twice = Twice(name="Twice", sub_agents=[LlmAgent(name="Echo", instruction="Echo {count}")])
computed = LlmAgent(name="Computed", instruction=lambda context: f"Twice {context.state['count'] * 2}")
root_agent = SequentialAgent(name="Shop", sub_agents=[
    LlmAgent(name="Adder", instruction="Add.", tools=[FunctionTool(add), load_memory, unnamed()]),
    LoopAgent(name="Rounds", max_iterations=5, sub_agents=[
        LlmAgent(name="Grader", instruction="Grade {total}", output_schema=Grade, output_key="grade"),
        Counter(name="Counter", limit=2),
    ]),
    twice,
    computed,
])
"""
GRAPH = """
def begin(node_input: str):
    return Event(state={"topic": node_input.upper()})

@node
def judge(ctx: Context, node_input: str, topic: str):
    ctx.state["tries"] = ctx.state.get("tries", 0) + 1
    yield Event(output=f"{topic}: {node_input}", route="again" if node_input == "bad" else "good")

def short():
    return "short"

async def gather(node_input: dict):
    return Event(state={"all": f"{node_input['Long']} and {node_input['short']}"})

writer = LlmAgent(name="Writer", instruction="Write on {topic}, try {tries?}", retry_config=RetryConfig(max_attempts=2))
join = JoinNode(name="join")
inner = Workflow(name="Inner", edges=[(START, (LlmAgent(name="Long", instruction="Expand."), short), join, gather)])
root_agent = Workflow(name="Flow", edges=[
    (START, begin, writer, judge),
    (judge, {"again": writer, DEFAULT_ROUTE: inner}),
    (inner, LlmAgent(name="Last", instruction="Sum {all} up")),
])
"""


def project(text):
    save("shop/__init__.py", "from . import agent")
    save(
        "shop/tools.py",
        "def add(a: int, b: int, tool_context):\n    tool_context.state['total'] = a + b\n    return a + b\n",
    )
    return save("shop/agent.py", HEAD + text)


def original():
    return import_module("shop.agent").root_agent


def test_a_tree_with_tools_schemas_and_classes_of_its_own(models):
    canvas, printed = imported(project(TREE))
    script = {"Adder": calling("add", a=1, b=2), "Grader": [{"mark": "bad"}] * 2}
    calls = assert_same_calls(original, models, script)
    assert calls[-4:] == [
        ("Grader", "Grade 3"),
        ("Echo", "Echo 2"),
        ("Echo", "Echo 2"),
        ("Computed", "Twice 4"),
    ]
    assert configs(canvas)["Counter"] == {
        "adkNode": "shop/agent.py:Counter",
        "args": {"limit": 2},
        "outputs": ["count"],
        "visible": True,
    }
    assert configs(canvas)["Adder"]["tools"] == ["shop/tools.py:add", "load_memory"]
    line = next(
        n
        for n, text in enumerate((HEAD + TREE).splitlines(), 1)
        if "unnamed()]" in text
    )
    assert (
        f"shop/agent.py:{line}: not carried over: `Adder`: the tool `unnamed.<locals>.one`"
        in printed
    )


def test_a_workflow_with_functions_routes_and_a_join(models):
    project(GRAPH)
    canvas, _ = imported("shop.agent:root_agent")
    calls = assert_same_calls(
        original,
        models,
        {"": ["bad", "fine", "long"], "Writer": ["bad", "fine"], "Long": "long"},
        ["workflow"],
    )
    assert calls == [
        ("Writer", "Write on HELLO, try "),
        ("Writer", "Write on HELLO, try 1"),
        ("Long", "Expand."),
        ("Last", "Sum long and short up"),
    ]
    assert configs(canvas)["Writer"]["retry"] == 2


def test_secrets_keep_the_variables_that_they_came_from():
    text = """
from google.adk.tools.mcp_tool import McpToolset, StreamableHTTPConnectionParams as Http
server = McpToolset(connection_params=Http(url="http://127.0.0.1:9/mcp", headers={"Authorization": f"Bearer {os.environ['UNSET_TOKEN']}"}))
model = LiteLlm(model="openai/local", api_base="http://127.0.0.1:9/v1", api_key=os.getenv("TEAM_KEY"), logprobs=True, caching=True)
other = LlmAgent(name="B", instruction="Go.", model=LiteLlm(model="anthropic/claude", api_key="hunter3"))
root_agent = LlmAgent(name="A", instruction="Go.", model=model, tools=[server, AgentTool(other)])
"""
    canvas, printed = imported(project(text), env=os.environ | {"TEAM_KEY": "hunter2"})
    assert "hunter" not in json.dumps(canvas) + printed
    assert configs(canvas)["A"]["modelConfig"] == {
        "model": "openai/local",
        "apiKeyEnvVar": "TEAM_KEY",
        "baseUrl": "http://127.0.0.1:9/v1",
        "params": {"logprobs": True},
    }
    assert configs(canvas)["B"]["modelConfig"]["apiKeyEnvVar"] == "B_API_KEY"
    assert canvas["mcpServers"]["server"]["headers"] == {
        "Authorization": "Bearer ${UNSET_TOKEN}"
    }
    assert "`A`: `caching` has no place" in printed and "set `B_API_KEY`" in printed


def test_the_checks_then_find_what_adk_would_not():
    text = "root_agent = ParallelAgent(name='P', sub_agents=[LlmAgent(name=n, instruction='Go.', output_key='k') for n in 'ab'])"
    assert "error[DUPLICATE_OUTPUT_KEY]" in imported(project(text), status=1)[1]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("1 / 0", "shop/agent.py:11: importing it raised ZeroDivisionError"),
        ("", "it has no `root_agent`"),
        ("root_agent = 3", "and no agent"),
    ],
)
def test_a_project_that_cannot_be_imported_is_refused_with_the_reason(text, printed):
    done = call("import", project(text))
    assert done.returncode == 1 and printed in done.stderr


def test_the_data_files_that_a_tool_reads_are_listed_and_copied():
    tools = """
import os
from pathlib import Path
HERE = Path(__file__).parent
def read(language: str = "en"):
    names = [p.name for p in (HERE / "policies").glob("*.md")]
    common = Path(__file__).parents[1] / "common" / "rates.csv"
    env = os.path.join(HERE, ".env")
    return [names, common.read_text(), (HERE / f"hello_{language}.txt").read_text()]
"""
    for name in (
        "policies/a.md",
        "hello_en.txt",
        ".env",
        "token.json",
        "../common/rates.csv",
    ):
        save(f"shop/{name}", "text")
    save("shop/tools.py", tools)
    save(
        "shop/root_agent.yaml",
        "name: a\nmodel: gemini-3.5-flash\ninstruction: Go.\ntools: [{name: shop.tools.read}]",
    )
    canvas, printed = imported("shop")
    assert canvas["files"] == ["common", "shop/hello_*.txt", "shop/policies"]
    assert "shop/tools.py:4: differs" in printed
    assert call("build", "c.json").returncode == 0
    copy = runpy.run_path("generated/a/user_code/shop/tools.py")
    assert copy["read"]() == [["a.md"], "text", "text"]
