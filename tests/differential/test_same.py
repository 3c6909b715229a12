"""Here a canvas sends, stores, does and says exactly what hand-written ADK does."""

import asyncio
import re

import pytest
from google.adk.agents import LlmAgent, ParallelAgent, RunConfig
from google.adk.agents.context_cache_config import ContextCacheConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.apps.app import EventsCompactionConfig
from google.adk.models.lite_llm import LiteLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool, load_artifacts, load_memory, preload_memory
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, Part

from ..support.canvases import canvas, llm, seq
from ..support.model_server import Reply, calling
from ..support.running import import_package
from . import tools
from .twins import NO, YES, Answer

GEMINI = "gemini-3.5-flash"
MODELS = [GEMINI, "openai/gpt-4o", "anthropic/claude-haiku-4-5"]
STREAMING = RunConfig(streaming_mode=StreamingMode.SSE)
PICTURE = Part.from_bytes(data=b"\x89PNG fake", mime_type="image/png")


def agent(name, model=GEMINI, **fields):
    if model != GEMINI:
        # Without this, LiteLLM imports its proxy server, which is not installed.
        model = LiteLlm(model=model, _skip_mcp_handler=True)
    return LlmAgent(name=name, model=model, instruction="Go.", **fields)


def refs(*names):
    return [f"tools.py:{name}" for name in names]


def transfer(name):
    return calling("transfer_to_agent", agent_name=name)


def desk_canvas(model=GEMINI):
    return canvas(
        llm("desk", tools=refs("find_order"), subAgents=["billing", "tech"], handoff="stay", description="The front desk."),
        llm("billing", tools=refs("refund"), confirm=["refund"], description="Refunds."),
        llm("tech", description="Repairs."),
        defaults={"modelConfig": {"model": model}},
    )  # fmt: skip


def desk_twin(model=GEMINI):
    refund = FunctionTool(tools.refund, require_confirmation=True)
    staff = [
        agent("billing", model, tools=[refund], description="Refunds."),
        agent("tech", model, description="Repairs."),
    ]
    return agent(
        "desk",
        model,
        tools=[tools.find_order],
        sub_agents=staff,
        description="The front desk.",
    )


@pytest.mark.parametrize("model", MODELS)
def test_tools_a_confirmation_and_a_handoff_over_five_turns(same, model):
    script = {
        "desk": [calling("find_order"), "It has shipped.", transfer("billing"), "Bye."],
        "billing": [
            calling("refund", amount=5),
            "Paid.",
            "Any time.",
            transfer("tech"),
        ],
        "tech": ["Turn it off and on.", transfer("desk")],
    }
    turns = ["Where is it?", "Refund it", YES, "Thanks", "It is broken", "That is all"]
    record = same(desk_canvas(model), desk_twin(model), script, turns)
    assert record.effects == ["find_order", "refund 5"]
    assert record.said[-3:] == ["Any time.", "Turn it off and on.", "Bye."]


@pytest.mark.parametrize("model", MODELS)
def test_tool_results_are_kept_for_later_turns(same, model):
    drawn = canvas(llm("a", tools=refs("find_order"), modelConfig={"model": model}))
    twin = agent("a", model, tools=[tools.find_order])
    script = {"a": [Reply("Let me see. ", "find_order"), "Shipped."]}
    record = same(drawn, twin, script, ["Where is it?", "Cancel it"])
    assert record.calls[-1].results == [{"order_id": "A-7731"}]


def test_text_beside_a_call_is_in_the_key(same):
    drawn = canvas(llm("a", key="report", tools=refs("find_order")))
    twin = agent("a", tools=[tools.find_order], output_key="report")
    script = {"a": [Reply("The report. ", "find_order"), "Saved."]}
    assert same(drawn, twin, script, ["Go"]).state["report"] == "The report. Saved."


def test_parallel_calls(same):
    calls = [("add_item", {"item": item}) for item in "abc"]
    drawn = canvas(llm("a", tools=refs("add_item")))
    twin = agent("a", tools=[tools.add_item])
    record = same(drawn, twin, {"a": Reply(calls=calls)}, ["Go", "And now?"])
    assert record.state == {"cart": ["a", "b", "c"]}


@pytest.mark.parametrize(("answer", "effects"), [(YES, ["refund 5"]), (NO, [])])
@pytest.mark.parametrize(
    "config",
    [{"tools": refs("guarded_refund")}, {"tools": refs("refund"), "confirm": "refund"}],
)
def test_a_confirmation(same, config, answer, effects):
    twin = agent("a", tools=[tools.guarded_refund])
    script = {"a": calling("refund", amount=5)}
    record = same(canvas(llm("a", **config)), twin, script, ["Pay", answer, "Thanks"])
    assert record.effects == effects


def test_a_confirmation_beside_a_call_that_needs_none(same):
    drawn = canvas(llm("a", tools=refs("guarded_refund", "find_order")))
    twin = agent("a", tools=[tools.guarded_refund, tools.find_order])
    script = {"a": Reply(calls=[("refund", {"amount": 5}), ("find_order", {})])}
    record = same(drawn, twin, script, ["Pay", YES, "Thanks"])
    assert record.effects == ["find_order", "refund 5"]


def test_a_confirmation_that_is_passed_over(same):
    drawn = canvas(llm("a", tools=refs("guarded_refund")))
    twin = agent("a", tools=[tools.guarded_refund])
    script = {"a": calling("refund", amount=5)}
    assert not same(drawn, twin, script, ["Pay", "Never mind"]).effects


def test_a_confirmation_with_a_payload(same):
    drawn, twin = (
        canvas(llm("a", tools=refs("book_leave"))),
        agent("a", tools=[tools.book_leave]),
    )
    fewer = Answer({"confirmed": True, "payload": {"days": 2}})
    record = same(drawn, twin, {"a": calling("book_leave", days=9)}, ["Book", fewer])
    assert record.effects == ["leave 2"]


def test_a_long_running_tool(same):
    drawn, twin = (
        canvas(llm("a", tools=refs("ticket"))),
        agent("a", tools=[tools.ticket]),
    )
    script = {"a": [calling("open_ticket", topic="fan"), "I have asked.", "Mended."]}
    record = same(drawn, twin, script, ["Help", Answer({"status": "done"}), "Thanks"])
    assert record.calls[-1].results == [{"status": "done"}]


def test_a_request_for_credentials(same):
    def with_key(call):
        key = {"authType": "apiKey", "apiKey": "k-123"}
        return call.args["authConfig"] | {"exchangedAuthCredential": key}

    drawn, twin = (
        canvas(llm("a", tools=refs("read_crm"))),
        agent("a", tools=[tools.read_crm]),
    )
    record = same(
        drawn, twin, {"a": calling("read_crm")}, ["Who?", Answer(with_key), "OK"]
    )
    assert record.effects == ["crm with k-123"]


def test_a_tool_that_transfers(same):
    drawn = canvas(
        llm("desk", tools=refs("escalate"), subAgents=["billing"], handoff="stay", description="Desk."),
        llm("billing", description="Bills."),
    )  # fmt: skip
    billing = agent("billing", description="Bills.")
    twin = agent(
        "desk", tools=[tools.escalate], sub_agents=[billing], description="Desk."
    )
    record = same(drawn, twin, {"desk": calling("escalate")}, ["Help", "More"])
    assert record.said == ["billing 1", "billing 2"]


def test_handoffs_two_levels_down_and_back(same):
    drawn = canvas(
        llm("top", subAgents=["mid"], handoff="stay", description="Top."),
        llm("mid", subAgents=["low"], handoff="stay", description="Mid."),
        llm("low", description="Low."),
    )
    mid = agent(
        "mid", sub_agents=[agent("low", description="Low.")], description="Mid."
    )
    script = {
        "top": [transfer("mid"), "top again"],
        "mid": [transfer("low"), "mid again", transfer("top")],
        "low": ["low", "low again", transfer("mid")],
    }
    twin = agent("top", sub_agents=[mid], description="Top.")
    record = same(drawn, twin, script, list("12345"))
    assert record.said[:4] == ["low", "low again", "mid again", "top again"]


def test_a_handoff_for_one_turn(same):
    drawn = canvas(
        llm("desk", subAgents=["billing"]), llm("billing", description="Bills.")
    )
    billing = agent(
        "billing",
        description="Bills.",
        disallow_transfer_to_parent=True,
        disallow_transfer_to_peers=True,
    )
    script = {
        "desk": Reply("One moment.", "transfer_to_agent", {"agent_name": "billing"})
    }
    record = same(drawn, agent("desk", sub_agents=[billing]), script, ["Bill", "More"])
    assert record.said == ["One moment.", "billing 1", "desk 2"]


def test_a_node_as_a_tool(same):
    drawn = canvas(
        llm("a", tools=["agent:b"]), llm("b", key="found", description="Finds.")
    )
    twin = agent(
        "a", tools=[AgentTool(agent("b", description="Finds.", output_key="found"))]
    )
    record = same(drawn, twin, {"a": calling("b", request="it")}, ["Go"])
    assert record.calls[-1].results == [{"result": "b 1"}]


def test_artifacts(same):
    drawn = canvas(llm("a", tools=[*refs("save_note"), "load_artifacts"]))
    twin = agent("a", tools=[tools.save_note, load_artifacts])
    loading = calling("load_artifacts", artifact_names=["note.txt"])
    script = {"a": [calling("save_note", text="Buy milk"), "Saved.", loading]}
    record = same(drawn, twin, script, ["Note it", "What was it?", "Thanks"])
    assert "Buy milk" in record.calls[3].messages[-1]


def test_memory(twins):
    callbacks = {"afterAgent": refs("remember")}
    drawn = canvas(
        llm("a", tools=["preload_memory", "load_memory"], callbacks=callbacks)
    )
    twin = agent(
        "a", tools=[preload_memory, load_memory], after_agent_callback=tools.remember
    )
    ours, theirs = twins(
        drawn,
        twin,
        {"a": ["Noted.", calling("load_memory", query="tea")]},
        ["I like tea", "Which tea?"],
    )
    # A memory has the time at which it was made.
    stamp = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+]+")
    assert stamp.sub("", str(ours.requests)) == stamp.sub("", str(theirs.requests))
    assert "I like tea" in str(ours.calls[-1].results)


def test_an_attachment(same):
    turns = [[Part(text="What is this?"), PICTURE], "And its colour?"]
    record = same(canvas(llm("a")), agent("a"), {}, turns)
    assert len(record.calls[-1].attachments) == 1


class Redact(BasePlugin):
    async def before_model_callback(self, *, callback_context, llm_request):
        for content in llm_request.contents:
            for part in content.parts:
                part.text = part.text and re.sub(r"\d{16}", "[card]", part.text)


class AnswerFromCache(BasePlugin):
    async def before_model_callback(self, *, callback_context, llm_request):
        if llm_request.contents[-1].parts[0].text == "Known":
            return _saying("From the cache.")


class Shout(BasePlugin):
    async def after_model_callback(self, *, callback_context, llm_response):
        if text := llm_response.content.parts[0].text:
            return _saying(text.upper())


class BlockRefunds(BasePlugin):
    async def before_tool_callback(self, *, tool, tool_args, tool_context):
        return {"error": "blocked"} if tool.name == "refund" else None


class Apologise(BasePlugin):
    async def on_model_error_callback(self, *, callback_context, llm_request, error):
        return _saying("Sorry.")


def _saying(text):
    return LlmResponse(content=Content(role="model", parts=[Part(text=text)]))


@pytest.mark.parametrize(
    "plugin", [Redact, AnswerFromCache, Shout, BlockRefunds, Apologise]
)
def test_plugins_that_edit_or_answer(same, plugin):
    drawn = canvas(llm("a", key="reply", tools=refs("refund")))
    twin = agent("a", tools=[tools.refund], output_key="reply")
    last = Reply(status=400) if plugin is Apologise else "Done."
    script = {"a": [calling("refund", amount=5), "Paid.", last]}
    turns = ["Card 4111111111111111", "Known", "Thanks"]
    record = same(drawn, twin, script, turns, app=lambda: {"plugins": [plugin("p")]})
    effect = {
        Redact: "4111" not in str(record.requests),
        AnswerFromCache: "From the cache." in record.said,
        Shout: "PAID." in record.said,
        BlockRefunds: not record.effects,
        Apologise: "Sorry." in record.said,
    }
    assert effect[plugin]


@pytest.mark.parametrize(
    "settings",
    [
        {"compaction_interval": 2, "overlap_size": 0},
        {"token_threshold": 100, "event_retention_size": 0},
    ],
    ids=["by turns", "by tokens"],
)
def test_compaction(same, settings):
    def app():
        return {"events_compaction_config": EventsCompactionConfig(**settings)}

    script = {
        "a": [Reply(f"Reply {n}", prompt_tokens=40 * n) for n in range(1, 6)],
        "": ["Summary"] * 5,
    }
    record = same(
        canvas(llm("a")), agent("a"), script, ["one", "two", "three", "four"], app=app
    )
    last = [call for call in record.calls if call.agent == "a"][-1]
    assert "Summary" in last.messages and "one" not in last.messages


def test_context_caching(same):
    def app():
        return {"context_cache_config": ContextCacheConfig(min_tokens=0)}

    script = {"a": [Reply("Reply", prompt_tokens=9000)] * 4}
    turns = ["A long text. " * 4000, "two", "three", "four"]
    record = same(canvas(llm("a")), agent("a"), script, turns, app=app)
    assert "cachedContent" in record.calls[-1].body


@pytest.mark.parametrize("model", MODELS)
def test_streaming(same, model):
    script = {
        "desk": [
            Reply("Let me see. ", "find_order"),
            "It has shipped.",
            transfer("billing"),
        ],
        "billing": [calling("refund", amount=5), "It is paid."],
    }
    turns = ["Where is it?", "Refund it", YES]
    record = same(
        desk_canvas(model), desk_twin(model), script, turns, run_config=STREAMING
    )
    assert record.pieces[-3:] == ["It ", "is ", "paid."]


def test_workflows_in_a_hand_written_parallel_agent_do_not_see_each_other(
    build, models
):
    quick, slow = (
        import_package(build(canvas(seq(llm(f"{x}1"), llm(f"{x}2"), id_=x)))).root_agent
        for x in "ab"
    )
    models.script(b1=Reply("b1 1", delay=0.2))
    runner = InMemoryRunner(ParallelAgent(name="both", sub_agents=[quick, slow]))
    asyncio.run(runner.run_debug("Hi", quiet=True))
    assert models.last("b2").shown == ["Hi", "b1 1"]
