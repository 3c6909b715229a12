"""`canvasc import` reads ADK projects that are written in Agent Config YAML."""

import json
from itertools import combinations
from pathlib import Path

import pytest
from google.adk.agents.config_agent_utils import from_config

from ..cli.processes import call, save
from ..support.model_server import EXIT, calling
from .comparing import assert_same_calls, configs, imported

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

SHOP = {
    "root_agent.yaml": """
agent_class: SequentialAgent
name: Shop
before_agent_callbacks: [{name: shop.code.open_shop}]
sub_agents: [{config_path: desk.yaml}, {config_path: parts/rounds.yaml}]
""",
    "desk.yaml": r"""
name: Desk
model: gemini-3.5-pro
instruction: 'It is {{ hour }}. Keep {a.b}, \{hour}, ${hour} and {"n": 1}. {unset?}'
generate_content_config: {temperature: 0, maxOutputTokens: 99, candidate_count: 1, should_return_http_response: false}
tools:
  - name: shop.code.price
  - {name: AgentTool, args: {agent: {config_path: parts/expert.yaml}}}
sub_agents: [{config_path: parts/clerk.yaml}]
""",
    "parts/expert.yaml": "{name: Expert, instruction: Advise., output_schema: {name: shop.code.Advice}}",
    "parts/clerk.yaml": "{name: Clerk, instruction: 'Sell at {price}.', disallow_transfer_to_parent: true}",
    "parts/rounds.yaml": "{agent_class: LoopAgent, name: Rounds, sub_agents: [{config_path: poet.yaml}]}",
    "parts/poet.yaml": "{name: Poet, instruction: 'Improve {poem?}', output_key: poem, tools: [{name: exit_loop}]}",
    "__init__.py": "",
    "code.py": """
from typing import Literal, Optional
from pydantic import BaseModel, Field

open("was_run", "w").close()

class Advice(BaseModel):
    verdict: Literal["buy", "wait"] = Field(..., description="What to do")
    reasons: list[str] = Field(default_factory=list, max_length=2)
    cost: Optional[float] = None

def open_shop(callback_context):
    callback_context.state["hour"] = 9

def price(item: str, tool_context):
    tool_context.state["price"] = 5
    return 5
""",
}


def project(files):
    for name, text in files.items():
        save(f"shop/{name}", text)
    return "shop"


def test_the_build_calls_what_the_original_calls(models):
    canvas, printed = imported(project(SHOP))
    assert not Path("was_run").exists()
    script = {
        "Desk": [
            calling("price", item="tea"),
            calling("Expert", request="Tea?"),
            calling("transfer_to_agent", agent_name="Clerk"),
        ],
        "Expert": {"verdict": "buy", "reasons": ["Cheap"], "cost": 1.5},
        "Poet": ["A poem", EXIT],
    }
    calls = assert_same_calls(
        lambda: from_config("shop/root_agent.yaml"), models, script
    )
    assert calls[0] == ("Desk", 'It is 9. Keep {a.b}, \\{hour}, ${hour} and {"n": 1}. ')
    assert calls[-3:] == [
        ("Clerk", "Sell at 5."),
        ("Poet", "Improve "),
        ("Poet", "Improve A poem"),
    ]
    nodes = configs(canvas)
    assert nodes["Desk"]["modelConfig"] == {
        "model": "gemini-3.5-pro",
        "temperature": 0,
        "maxTokens": 99,
        "params": {"candidateCount": 1},
    }
    assert (nodes["Clerk"]["modelConfig"], nodes["Expert"].get("modelConfig")) == (
        {"model": "gemini-3.5-pro"},
        None,
    )
    assert nodes["Expert"]["outputSchema"]["required"] == ["verdict"]
    assert (
        "shop/desk.yaml:5: not carried over: `Desk`: `should_return_http_response`"
        in printed
    )
    assert (
        "shop/parts/rounds.yaml:1: differs: `Rounds`: the loop is unbounded" in printed
    )


def test_settings_for_sampling_thinking_and_safety_are_carried_over():
    safety = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "OFF"}]
    settings = {
        "top_k": 3,
        "stopSequences": ["END"],
        "thinking_config": {"thinkingLevel": "LOW"},
        "safety_settings": safety,
    }
    agent = {"name": "A", "instruction": "Go.", "generate_content_config": settings}
    canvas, printed = imported(project({"root_agent.yaml": json.dumps(agent)}))
    assert configs(canvas)["A"]["modelConfig"] == {
        "topK": 3,
        "stop": ["END"],
        "reasoningEffort": "low",
        "safetySettings": safety,
    }
    assert "not carried over" not in printed


def test_no_node_overlaps_another_but_for_its_container():
    canvas, _ = imported(project(SHOP))
    bounds = {
        n["id"]: (*n["position"].values(), n.get("width", 240), n.get("height", 72))
        for n in canvas["nodes"]
    }
    for (a, (x, y, w, h)), (b, (x2, y2, w2, h2)) in combinations(
        sorted(bounds.items(), key=lambda item: -item[1][2]), 2
    ):
        is_apart = x + w < x2 or x2 + w2 < x or y + h < y2 or y2 + h2 < y
        assert is_apart or (
            x < x2 and y < y2 and x2 + w2 < x + w and y2 + h2 < y + h
        ), (a, b)


def test_python_that_is_not_there_is_named_as_a_module():
    edges = "[[START, .agent.load, {name: Writer, instruction: 'On {topic}'}, other.steps.pick], [pick, {1: Writer}]]"
    canvas, printed = imported(
        project(
            {
                "root_agent.yaml": f"{{agent_class: Workflow, name: Flow, edges: {edges}}}"
            }
        )
    )
    assert (configs(canvas)["load"]["adkNode"], configs(canvas)["pick"]["adkNode"]) == (
        "shop.agent:load",
        "other.steps:pick",
    )
    assert (
        "`topic`: it is not known what writes this key" in printed
        and "`Writer`: the cycle through it is unbounded" in printed
    )
    assert call("build", "c.json").returncode == 0


def test_a_nested_exit_loop_is_reported():
    outer = "{agent_class: LoopAgent, name: Outer, max_iterations: 2, sub_agents: [{config_path: parts/rounds.yaml}]}"
    assert (
        "poet.yaml:1: differs: `Poet`: its nested `exit_loop`"
        in imported(project(SHOP | {"root_agent.yaml": outer}))[1]
    )


def test_secrets_become_variables():
    key = "sk-" + "a1B2" * 10
    text = f"""
name: Spy
instruction: Use {key}
tools:
  - name: MCPToolset
    args:
      tool_filter: [search]
      stdio_server_params:
        command: npx
        args: [-y, "@acme/notes-server", --token, hunter1, "--db=postgres://me:hunter2@db/x", --verbose]
        env: {{NOTES_KEY: hunter3, LEVEL: 3, EXTRA: '{{"Authorization": "Bearer hunter4"}}'}}
  - name: McpToolset
    args:
      streamable_http_connection_params:
        url: https://mcp.example.com/mcp?api_key=hunter5&page=2
        headers: {{Authorization: Bearer hunter6, Accept: text/plain}}
"""
    canvas, printed = imported(project({"root_agent.yaml": text}))
    assert (
        "hunter" not in json.dumps(canvas) + printed
        and key not in json.dumps(canvas) + printed
    )
    notes, remote = canvas["mcpServers"].values()
    assert notes["args"][3:] == [
        "${NOTES_SERVER_TOKEN}",
        "--db=postgres://${NOTES_SERVER_SECRET}@db/x",
        "--verbose",
    ]
    assert (notes["env"]["NOTES_KEY"], notes["env"]["LEVEL"]) == ("${NOTES_KEY}", "3")
    assert remote["url"].endswith("?api_key=${MCP_EXAMPLE_COM_SECRET}&page=2")
    assert remote["headers"] == {
        "Authorization": "Bearer ${MCP_EXAMPLE_COM_AUTHORIZATION}",
        "Accept": "text/plain",
    }
    assert configs(canvas)["Spy"]["tools"] == [
        "mcp:notes_server/search",
        "mcp:mcp_example_com",
    ]
    assert "set `NOTES_KEY`" in printed


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("", ":1: the file is empty"),
        ("name: a\n\tmodel: b", ":2: broken YAML"),
        ("name: a\nname: b", ":2: `name` is given twice"),
        ("instruction: Hi", ":1: the agent has no `name`"),
        ("name: a\nagent_class: LoopAgnt", "did you mean `LoopAgent`?"),
        (
            "name: a\nsub_agents:\n- config_path: gone.yaml",
            ":3: there is no file shop/gone.yaml",
        ),
        ("name: a\nsub_agents:\n- config_path: root_agent.yaml", "includes itself"),
        ("name: a\ntools: google_search", ":2: `tools` must be a list"),
        ("name: !!python/object/apply:os.mkdir [made]", "broken YAML"),
        ("name: a\nx: &x [*x, *x]", "levels"),
    ],
)
def test_what_cannot_be_read_is_named_and_nothing_is_written(text, printed):
    done = call("import", project({"root_agent.yaml": text}))
    assert done.returncode == 1 and printed in done.stderr
    assert [path.name for path in Path().iterdir()] == ["shop"]


def test_a_file_is_overwritten_only_by_force():
    source, mine = project(SHOP), Path(save("Shop.json", "mine"))
    assert (call("import", source).returncode, mine.read_text()) == (1, "mine")
    assert (
        call("import", source, "--force").returncode,
        json.loads(mine.read_text())["name"],
    ) == (0, "Shop")
