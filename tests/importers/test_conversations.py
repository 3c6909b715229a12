"""An imported project holds the same conversation as the original does on ADK."""

import os

import pytest
from google.adk.agents.config_agent_utils import from_config

from ..support.model_server import Reply, calling
from . import test_yaml
from .comparing import Answer, assert_same_conversation, configs, imported
from .random_projects import RandomProject
from .test_python import original, project

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::UserWarning"
)

MODEL = """
def model(name, instruction="", **fields):
    return LlmAgent(name=name, description=f"Is {name}.", instruction=f"{name}. {instruction}", **fields)
"""


def to(name):
    return calling("transfer_to_agent", agent_name=name)


def test_sub_agents_keep_the_conversation_and_hand_it_on_as_far_as_they_may(models):
    text = """
def leave(tool_context):
    tool_context.actions.transfer_to_agent = "Desk"

def mood(context):
    return f"Pay {{now}} for {context.state.get('plan')}."

root_agent = model("Desk", global_instruction="Be kind.", sub_agents=[
    model("Plan", output_key="plan", sub_agents=[model("Seat", disallow_transfer_to_parent=True, include_contents="none")]),
    model("Book", "Book {plan}", disallow_transfer_to_peers=True, tools=[leave]),
    model("Sort", disallow_transfer_to_parent=True),
    LlmAgent(name="Pay", description="Pays.", instruction=mood),
])
"""
    canvas, printed = imported(project(MODEL + text))
    script = {
        "Desk": [to("Plan"), to("Sort"), to("Sort"), "Bye"],
        "Plan": ["Rome", to("Seat"), to("Book")],
        "Book": ["Booked", calling("leave")],
        "Sort": [to("Pay"), "Sorted"],
        "Pay": ["Paid", to("Desk")],
    }
    told = assert_same_conversation(original, models, script, list("abcdef"))
    assert told == ["Rome", "Seat 1", "Booked", "Paid", "Sorted", "Bye"]
    assert configs(canvas)["Book"]["handoffTo"] == ["parent"]
    assert "not carried over" not in printed


def test_in_a_container_a_sub_agent_hands_back_and_does_not_stay(models):
    text = """
desk = model("Desk", sub_agents=[model("Left"), model("Right")])
root_agent = LoopAgent(name="Twice", max_iterations=2, sub_agents=[desk])
"""
    imported(project(MODEL + text))
    script = {
        "Desk": [to("Left"), "Mine", to("Right"), "Back", to("Left")],
        "Left": to("Right"),
        "Right": ["Done", to("Desk")],
    }
    told = assert_same_conversation(original, models, script, ["a", "b"])
    assert told == ["Mine", "Left 2"]


def test_parallel_agents_see_no_other_branch_in_later_rounds_and_turns(models):
    text = """
drafts = ParallelAgent(name="Drafts", sub_agents=[
    model("Poet"), SequentialAgent(name="Prose", sub_agents=[model("Plot"), model("Teller")]),
])
checks = ParallelAgent(name="Checks", sub_agents=[model("Facts"), model("Tone", include_contents="none")])
root_agent = SequentialAgent(name="All", sub_agents=[
    LoopAgent(name="Rounds", max_iterations=2, sub_agents=[drafts]), checks, model("Judge"),
])
"""
    _, printed = imported(project(MODEL + text))
    assert_same_conversation(original, models, {}, ["a", "b"])
    assert models.last("Facts").shown == ["a", "Facts 1", "Judge 1", "b"]
    assert "differs" not in printed


def test_tools_wait_for_approval_and_for_results(models):
    text = """
from google.adk.tools import LongRunningFunctionTool, get_user_choice, request_input

def pay(amount: int, tool_context):
    tool_context.state["paid"] = tool_context.state.get("paid", 0) + amount

def order(item: str):
    return None

def large(amount: int):
    return amount > 100

def refund(amount: int):
    return "refunded"

refund_tool = FunctionTool(refund, require_confirmation=large)
root_agent = model("Desk", tools=[
    FunctionTool(pay, require_confirmation=True), LongRunningFunctionTool(order), refund_tool,
    get_user_choice, request_input,
])
"""
    canvas, printed = imported(project(MODEL + text))
    calls = [calling("pay", amount=5), calling("refund", amount=1)]
    calls += [calling("refund", amount=900), calling("order", item="tea")]
    calls += [calling("get_user_choice", options=["hot", "iced"]), "Done"]
    turns = ["a", *map(Answer, ["yes", "no", "shipped", "hot"])]
    told = assert_same_conversation(original, models, {"Desk": calls}, turns)
    assert told[-1] == "Done" and printed.startswith("Wrote")
    assert configs(canvas)["Desk"]["confirm"] == ["shop/agent.py:pay"]


def test_agents_that_are_tools_keep_their_names_arguments_and_models(models):
    text = """
class Item(BaseModel):
    item: str

search = model("search")
final = AgentTool(model("final"), skip_summarization=True)
pricer = model("pricer", mode="single_turn", input_schema=Item, disallow_transfer_to_parent=True, disallow_transfer_to_peers=True)
clerk = model("Clerk", tools=[AgentTool(search), final])
root_agent = model("Desk", model="gemini-3.5-pro", tools=[AgentTool(search)], sub_agents=[pricer, clerk])
"""
    canvas, _ = imported(project(MODEL + text))
    script = {
        "Desk": [
            calling("pricer", item="tea"),
            calling("search", request="a"),
            to("Clerk"),
        ],
        "Clerk": [calling("search", request="b"), calling("final", request="c")],
        # ADK tells a `single_turn` agent no name, and the copy of a shared tool has a number.
        "": "3",
        "pricer": "3",
        "search": ["Found"] * 2,
        "search_2": "Found",
    }
    told = assert_same_conversation(
        original, models, script, ["a"], unheard=["3"], whole_prompts=False
    )
    assert told == ["final 1"]
    assert configs(canvas)["Desk"]["subAgents"] == ["Clerk"]


def test_a_container_with_callbacks_keeps_its_name_and_can_be_skipped(models):
    code = """
from google.genai.types import Content, Part

def guard(callback_context):
    if callback_context.user_content.parts[0].text == "closed":
        return Content(role="model", parts=[Part(text="Come back later.")])

def count(callback_context):
    callback_context.state["bills"] = callback_context.state.get("bills", 0) + 1
"""
    files = {
        "root_agent.yaml": "{name: desk, model: gemini-3.5-flash, instruction: Help., sub_agents: [{config_path: billing.yaml}]}",
        "billing.yaml": """
name: billing
agent_class: SequentialAgent
description: Settles invoices.
sub_agents: [{config_path: clerk.yaml}]
before_agent_callbacks: [{name: shop.code.guard}]
after_agent_callbacks: [{name: shop.code.count}]
""",
        "clerk.yaml": "{name: clerk, instruction: Settle it.}",
        "code.py": code,
    }
    _, printed = imported(test_yaml.project(files))
    told = assert_same_conversation(
        lambda: from_config("shop/root_agent.yaml"),
        models,
        {"desk": [to("billing")] * 2},
        ["open", "closed"],
        whole_prompts=False,
    )
    assert told == ["clerk 1", "Come back later."] and printed.startswith("Wrote")
    assert "billing\nAgent description: Settles invoices." in models.calls[0].system


def test_a_join_names_its_inputs_as_adk_does_and_a_node_asks_for_input(models):
    text = """
from google.adk.events import RequestInput

def left():
    return "L"

def silent():
    return None

def ask(node_input: str):
    if node_input == "ask":
        yield RequestInput(message=f"Really {node_input}?")
    else:
        yield "not asked"

def show(ctx: Context, node_input: dict):
    ctx.state["joined"] = node_input

inner = Workflow(name="inner", edges=[(START, left)])
twin = Workflow(name="twin", edges=[(START, left)])
root_agent = Workflow(name="outer", edges=[(START, (inner, twin, silent, ask), JoinNode(name="all"), show)])
"""
    canvas, printed = imported(project(text))
    assert_same_conversation(original, models, {}, ["ask", Answer("yes"), "go"])
    assert list(configs(canvas)["all"]["arguments"]) == [
        "inner",
        "twin",
        "silent",
        "ask",
    ]
    assert "RequestInput" not in printed


def test_gemini_is_sent_the_same_settings_and_falls_back(models):
    text = """
from google.adk.models import FallbackModel, Gemini
from google.adk.planners import BuiltInPlanner
from google.genai import types

NAME = os.getenv("SHOP_MODEL", "gemini-3.5-pro")
settings = types.GenerateContentConfig(
    top_k=3, seed=7, stop_sequences=["END"], presence_penalty=0.5, response_mime_type="application/json",
    thinking_config=types.ThinkingConfig(thinking_level="LOW"),
    safety_settings=[types.SafetySetting(category="HARM_CATEGORY_HARASSMENT", threshold="OFF")],
    tool_config=types.ToolConfig(function_calling_config=types.FunctionCallingConfig(mode="NONE")),
    http_options=types.HttpOptions(timeout=20_000, retry_options=types.HttpRetryOptions(attempts=1)),
)
planner = BuiltInPlanner(thinking_config=types.ThinkingConfig(thinking_budget=512, include_thoughts=True))
first = LlmAgent(name="First", instruction="Go.", model=NAME, generate_content_config=settings, planner=planner)
second = model("Second", model=FallbackModel(models=[Gemini(model="gemini-3-down"), "gemini-3.5-flash"]))
root_agent = SequentialAgent(name="Both", sub_agents=[first, second])
"""
    canvas, printed = imported(project(MODEL + text))
    assert_same_conversation(original, models, {"Second": Reply(status=503)}, ["a"])
    config = configs(canvas)["First"]["modelConfig"]
    assert (config["model"], config["timeout"]) == ("${SHOP_MODEL:-gemini-3.5-pro}", 20)
    assert models.calls[-1].model == "gemini-3.5-flash" and printed.startswith("Wrote")


def test_litellms_arguments_are_carried_over_from_yaml_without_running_it():
    code = """
from google.adk.models.lite_llm import LiteLlm
llm = LiteLlm("anthropic/claude-haiku-4-5", timeout=30, num_retries=2, drop_params=True, user="u",
    thinking={"type": "enabled", "budget_tokens": 2000}, fallbacks=["openai/gpt-5"],
    extra_body={"password": "hunter2"}, extra_headers={"a": "b"})
raise SystemExit
"""
    agent = "{name: A, instruction: Go., model_code: {name: shop.code.llm}}"
    canvas, printed = imported(
        test_yaml.project({"root_agent.yaml": agent, "code.py": code})
    )
    assert configs(canvas)["A"]["modelConfig"] == {
        "model": "anthropic/claude-haiku-4-5",
        "thinkingBudget": 2000,
        "timeout": 30,
        "params": {"user": "u", "password": "${A_PARAM_SECRET}"},
        "fallbacks": [{"model": "openai/gpt-5"}],
    }
    assert "`extra_headers` has no place" in printed


def test_notes_on_many_agents_are_few():
    text = """
agents = [LlmAgent(name=f"A{n}", instruction=f"On {{topic{n}}} and {{k{(n + 1) % 40}}}", output_key=f"k{n}") for n in range(40)]
root_agent = model("Desk", sub_agents=agents)
"""
    _, printed = imported(project(MODEL + text))
    assert printed.count("required input") == printed.count("`{key?}`") == 1


def test_a_pipeline_that_is_a_tool_gives_its_keys_back(models):
    text = """
class Topic(BaseModel):
    topic: str

steps = [model("Find", output_key="facts", input_schema=Topic), model("Sum", "{facts}", output_key="summary")]
pipeline = SequentialAgent(name="research", description="Looks into it.", sub_agents=steps)
root_agent = model("Desk", "So far: {summary?}", tools=[AgentTool(pipeline)])
"""
    imported(project(MODEL + text))
    script = {"Desk": calling("research", topic="tea")}
    assert_same_conversation(original, models, script, ["a", "b"], whole_prompts=False)
    assert models.last("Desk").instruction == "Desk. So far: Sum 1"


def test_a_model_in_a_workflow_is_given_the_output_before_it_as_its_message(models):
    text = """
def order(node_input: str):
    yield Event(message="One moment.")
    yield {"item": node_input}

root_agent = Workflow(name="Flow", edges=[(START, order, model("Price"), model("Reply"))])
"""
    imported(project(MODEL + text))
    script = {"": ["Three", "It is three."], "Price": "Three", "Reply": "It is three."}
    assert_same_conversation(original, models, script, ["tea"], whole_prompts=False)
    assert [made.messages for made in models.calls] == [['{"item": "tea"}'], ["Three"]]


# docs/reference/importing-adk.md measures with more of them.
@pytest.mark.parametrize("seed", range(int(os.getenv("RANDOM_ADK_PROJECTS", "1"))))
def test_a_random_project(seed, models):
    made = RandomProject(seed)
    imported(project(made.text))
    assert_same_conversation(original, models, made.script, ["a", "b", "c"])


def test_an_sse_server_whose_tools_need_approval_is_carried_over():
    text = """
from google.adk.tools.mcp_tool import McpToolset, SseConnectionParams
server = McpToolset(connection_params=SseConnectionParams(url="http://127.0.0.1:9/sse"), require_confirmation=True)
root_agent = model("Desk", tools=[server])
"""
    canvas, printed = imported(project(MODEL + text))
    assert canvas["mcpServers"]["server"] == {
        "type": "sse",
        "url": "http://127.0.0.1:9/sse",
    }
    assert configs(canvas)["Desk"]["confirm"] == ["mcp:server"]
    assert printed.startswith("Wrote")
