"""Tests what a model remembers of its tools, and what runs, in unusual turns."""

import asyncio
import sys

import pytest
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, FunctionResponse, Part

from canvasc.shim.llm.provider_requests import USUAL_NAME, accepted_name

from ..support.canvases import canvas, each, edge, hub, llm, node, par, seq, subflow
from ..support.model_server import Reply, calling
from ..support.running import import_package

PLAIN = """
EFFECTS = []

def pay(amount: int):
    EFFECTS.append(amount)
    return {"paid": amount}

def rows(tool_context):
    tool_context.actions.skip_summarization = True
    return {"rows": 3}

def picture():
    return {"png": b"\\x89\\xff"}
"""
WAITING = """
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool
from t import EFFECTS, pay

def job():
    EFFECTS.append("job")

slow = LongRunningFunctionTool(job)
guarded = FunctionTool(pay, require_confirmation=True)
helper = AgentTool(LlmAgent(name="own", model="gemini-3.5-flash", tools=[guarded]))
"""
FILES = {"t.py": PLAIN, "w.py": WAITING}
PAY, CHOOSE = ("pay", {"amount": 5}), ("get_user_choice", {"options": ["x", "y"]})
CHOOSING = ["google.adk.tools:get_user_choice", "t.py:pay"]


def effects_of(module):
    return sys.modules[f"{module.__package__}.user_code.t"].EFFECTS


def converse(module, *turns, plugins=()):
    """Runs the turns. Each is text, or a question's number with the response to it."""

    async def run():
        app = App(name="app", root_agent=module.root_agent, plugins=list(plugins))
        runner, who = InMemoryRunner(app=app), {"user_id": "u", "session_id": "s"}
        await runner.session_service.create_session(app_name="app", **who)
        events, asked = [], []
        for turn in turns:
            if isinstance(turn, str):
                part = Part(text=turn)
            else:
                call = asked[turn[0]]
                response = FunctionResponse(id=call.id, name=call.name, **turn[1])
                part = Part(function_response=response)
            message = Content(role="user", parts=[part])
            async for event in runner.run_async(**who, new_message=message):
                events.append(event)
                waiting = event.long_running_tool_ids or ()
                asked += [c for c in event.get_function_calls() if c.id in waiting]
        return events

    return asyncio.run(run())


def test_a_node_that_two_branches_lead_to_remembers_its_tools(chat, models):
    cases = [edge("c", "x", "one"), edge("c", "y", "two"), edge("c", "z", "default")]
    drawn = canvas(
        node("c", "condition", switch="user_input"),
        *map(llm, "xyz"),
        llm("a", tools=["t.py:pay"]),
        edges=[*cases, edge("x", "a"), edge("y", "a")],
    )
    models.script(a=[calling("pay", amount=5), "Paid."])
    talk = chat(drawn, FILES)
    talk.say("one"), talk.say("two")
    assert models.calls[-1].agent == "a_2"
    assert [r for turn in models.calls[-1].history for r in turn.results] == [
        {"paid": 5}
    ]


def test_a_node_that_has_failed_remembers_what_it_has_paid(graph_chat, models):
    models.script(a=[Reply("Paying.", calls=[PAY]), Reply(status=400)])
    drawn = canvas(seq(llm("a", tools=["t.py:pay"], errorKey="why"), llm("b")))
    talk = graph_chat(drawn, FILES)
    talk.say(), talk.say("Did you pay?")
    assert [r for turn in models.last("a").history for r in turn.results] == [
        {"paid": 5}
    ]
    assert "Paying" not in repr(models.last("b").body)


def test_each_approved_call_runs_as_soon_as_it_is_approved(graph_chat, models):
    models.script(a=Reply(calls=[PAY, ("pay", {"amount": 9})]))
    talk = graph_chat(canvas(llm("a", tools=["t.py:pay"], confirm=["pay"])), FILES)
    talk.say(), talk.answer("a", "yes")
    assert (effects_of(talk.module), models.order) == ([5], ["a"])
    assert talk.answer("a", "yes").said == ["a 2"]
    assert effects_of(talk.module) == [5, 9]


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        (("rows", {}), '{"rows": 3}'),
        (("transfer_to_agent", {"agent_name": "b"}), "b 1"),
    ],
)
def test_a_call_beside_an_approval_still_ends_the_node(
    graph_chat, models, ending, said
):
    models.script(a=Reply(calls=[PAY, ending]))
    asking = llm("a", tools=["t.py:pay", "t.py:rows"], confirm=["pay"], subAgents=["b"])
    talk = graph_chat(canvas(asking, llm("b", description="Helps.")), FILES)
    talk.say()
    assert (talk.answer("a", "yes").said, effects_of(talk.module)) == ([said], [5])
    assert len(models.calls_of("a")) == 1


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_long_running_tool_is_approved_before_its_result_is_asked_for(
    build, models, is_approved
):
    models.script(a=calling("job"))
    drawn = canvas(seq(llm("a", tools=["w.py:slow"], confirm=["job"]), llm("b")))
    module = import_package(build(drawn, FILES))
    result = 0, {"response": {"result": "done"}}
    approval = 1, {"response": {"confirmed": is_approved}}
    events = converse(module, "Hi", result, approval, result)
    refusals = [event.error_code for event in events if event.error_code]
    assert refusals == ["QUESTION_NOT_OPEN"] * (1 if is_approved else 2)
    assert effects_of(module) == (["job"] if is_approved else [])
    assert models.order[-1] == "b"
    told = [r for turn in models.last("a").history for r in turn.results]
    assert (told == [{"result": "done"}]) == is_approved


def test_a_report_of_progress_leaves_the_question_open(build, models):
    models.script(a=calling("job"))
    module = import_package(build(canvas(llm("a", tools=["w.py:slow"])), FILES))
    progress = 0, {"response": {"done": 0.5}, "will_continue": True}
    converse(module, "Hi", progress, (0, {"response": {"done": 1}}))
    assert (models.order, models.last("a").results) == (["a", "a"], [{"done": 1}])


def test_a_question_beside_a_plain_call_waits(graph_chat, models):
    models.script(a=Reply(calls=[CHOOSE, PAY]))
    talk = graph_chat(canvas(llm("a", tools=CHOOSING)), FILES)
    assert (list(talk.say().questions), models.order) == (["a"], ["a"])
    assert (talk.answer("a", "x").said, models.refusals) == (["a 2"], [])


def test_a_withdrawn_question_is_given_a_result_for_the_provider(build, models):
    models.script(a=Reply(calls=[CHOOSE]))
    module = import_package(build(canvas(llm("a", tools=CHOOSING)), FILES))
    converse(module, "Hi", "Never mind", "And now?")
    assert (models.order, models.refusals) == (["a"] * 3, [])


def test_an_agent_tool_that_cannot_wait_fails_the_run(run, models):
    models.script(a=calling("own", request="Pay"), own=calling("pay", amount=5))
    with pytest.raises(Exception, match="in its tool `own`, it asks for a person"):
        run(canvas(seq(llm("a", tools=["w.py:helper"]), llm("receipt"))), FILES)
    assert "receipt" not in models.order


def test_no_tool_runs_from_a_reply_that_was_cut_short(chat, models):
    models.script(a=Reply(calls=[PAY], finish="MAX_TOKENS"))
    drawn = canvas(llm("a", tools=["t.py:pay"], modelConfig={"maxTokens": 50}))
    talk = chat(drawn, FILES)
    with pytest.raises(Exception, match="in a tool call, which was not made"):
        talk.say()
    assert effects_of(talk.module) == []


def test_a_tool_may_return_bytes(run, models):
    models.script(a=calling("picture"))
    assert run(canvas(llm("a", tools=["t.py:picture"])), FILES).said == ["a 2"]


class Redactor(BasePlugin):
    async def on_event_callback(self, *, invocation_context, event):
        if not event.content:
            return event
        for part in event.content.parts:
            part.text = part.text and part.text.replace("4111", "[card]")
        return event


@pytest.mark.parametrize("target", ["agents", "workflow"])
@pytest.mark.parametrize("schema", [None, {"properties": {"card": {"type": "string"}}}])
def test_no_copy_of_a_reply_escapes_a_plugin_that_redacts_events(
    build, models, target, schema
):
    models.script(a=[Reply("Looking.", calls=[PAY]), '{"card": "4111"}'])
    first = llm("a", tools=["t.py:pay"], outputSchema=schema)
    drawn = canvas(seq(first, llm("b", context="previous")), target=target)
    events = converse(
        import_package(build(drawn, FILES)), "Hi", plugins=[Redactor("r")]
    )
    assert "[card]" in models.last("b").shown[-1]
    assert not any("4111" in repr((e.content, e.custom_metadata)) for e in events)


class ToolGiver(BasePlugin):
    async def before_model_callback(self, *, callback_context, llm_request):
        def größe():
            return 42

        llm_request.append_tools([FunctionTool(größe)])


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_plugin_can_give_a_tool_to_a_package_that_has_none(build, models, target):
    folder = build(canvas(seq(llm("a"), llm("b")), target=target))
    assert not (folder / "_shim/llm/tools.py").exists()
    accepted = accepted_name("größe", USUAL_NAME)
    models.script(a=[Reply("Measuring.", tool=accepted), "It is 42."])
    converse(import_package(folder), "One", "Two", plugins=[ToolGiver("giver")])
    assert models.last("a").results == [{"result": 42}]
    assert models.calls_of("b")[0].shown == ["One", "Measuring.", "It is 42."]


def test_a_hub_takes_a_reply_in_pieces_for_one(graph_chat, models):
    models.script(a=[Reply("Paying.", calls=[PAY]), "Paid."])
    drawn = canvas(hub(llm("a", tools=["t.py:pay"]), llm("b"), rounds=1, outputKey="k"))
    said = graph_chat(drawn, FILES).say().state["k"]
    assert [entry["content"] for entry in said] == ["Paying.\n\nPaid.", "b 1"]


def test_visible_replies_are_not_said_again_as_the_output(run):
    drawn = canvas(par(llm("a", visible=True), llm("b", visible=True)))
    assert sorted(run(drawn).said) == ["a 1", "b 1"]


@pytest.mark.parametrize(
    "around", [lambda inner: each("[1]", inner), lambda _: subflow("s", "s.json")]
)
def test_visible_replies_and_images_come_out_of_a_body(graph_chat, models, around):
    inner = seq(llm("a", visible=True), llm("b"), id_="inner")
    models.script(b=Reply(image=b"PNG"))
    result = graph_chat(canvas(around(inner)), {"s.json": canvas(inner)}).say()
    last = next(event for event in reversed(result.events) if event.content)
    assert (result.said[0], len(result.said)) == ("a 1", 2)
    assert last.content.parts[-1].inline_data.data == b"PNG"
