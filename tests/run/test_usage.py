"""Each call of a model is counted once, and priced as the model that answered it."""

import asyncio
import json
from dataclasses import replace

import pytest
from google.adk.agents import LlmAgent
from google.adk.models import FallbackModel, Gemini
from google.adk.models.lite_llm import LiteLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, GenerateContentResponseUsageMetadata, Part

from canvasc.bsp import NodeFinished, RunFailed, Store, Usage
from canvasc.bsp.ledger import usage_by_node
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime
from canvasc.run.calls.metering import metering
from canvasc.run.calls.pricing import usage_of_reply
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage

from ..knowledge.samples import POLICIES, searching
from ..providers.models import STREAMING, one_node, streamed_or_not
from ..support.canvases import (
    canvas,
    compiled,
    each,
    hub,
    human,
    llm,
    par,
    plan,
    record,
    roleplay,
    seq,
    subflow,
    workforce,
)
from ..support.model_server import Reply, calling
from ..support.running import import_package, write_package

GEMINI, GPT, CLAUDE = "gemini-2.5-flash", "openai/gpt-4o", "anthropic/claude-haiku-4-5"
LONG = Reply(
    "Two words",
    prompt_tokens=1000,
    output_tokens=200,
    thought_tokens=50,
    cached_tokens=400,
)
# A reply that the test does not script has one token of input and one of output.
GEMINI_CALL, GPT_CALL = (0.30 + 2.50) / 1e6, (2.50 + 10) / 1e6


@pytest.fixture
def root_of(tmp_path):
    def imported(drawn, files=None):
        folder = write_package(compiled(drawn, files), tmp_path / "package")
        return import_package(folder).root_agent

    return imported


def usage_of(root, **options):
    return Runner(root, store=None, **options).invoke("Hi").usage


def on_gemini(id_, **config):
    return llm(id_, modelConfig={"model": GEMINI}, **config)


def short_calls(count, price=GEMINI_CALL):
    return Usage(count, count, count, pytest.approx(count * price))


@pytest.mark.parametrize(
    ("model", "microdollars"),
    [
        (GEMINI, 600 * 0.30 + 400 * 0.03 + 250 * 2.50),
        (GPT, 600 * 2.50 + 400 * 1.25 + 250 * 10),
        (CLAUDE, 500 * 1 + 400 * 0.10 + 100 * 1.25 + 250 * 5),
    ],
)
def test_thinking_and_cached_tokens_have_their_prices(
    root_of, models, model, microdollars
):
    root = root_of(one_node(model))
    for run_config in (None, STREAMING):
        models.script(a=replace(LONG, cache_write_tokens=100))
        usage = usage_of(root, run_config=run_config)
        assert usage == Usage(1, 1000, 250, pytest.approx(microdollars / 1e6))


def test_a_local_model_has_tokens_and_no_price(root_of, models):
    root = root_of(one_node("ollama/llama3.2"))
    for run_config in (None, STREAMING):
        models.script(a=LONG)
        assert usage_of(root, run_config=run_config) == Usage(1, 1000, 250, None)


@pytest.mark.parametrize("model", [GEMINI, GPT])
def test_a_reply_without_counts_has_an_unknown_cost(root_of, models, model):
    root = root_of(one_node(model))
    for run_config in (None, STREAMING):
        models.script(a=Reply("Hello", has_usage=False))
        assert usage_of(root, run_config=run_config) == Usage(1, 0, 0, None)


@pytest.mark.parametrize(
    ("model", "is_priced"),
    [
        (
            Gemini(model=f"projects/p/locations/l/publishers/google/models/{GEMINI}"),
            True,
        ),
        (Gemini(model="gemini-0.1-unheard-of"), False),
        (Gemini(model="gemma-3"), False),
        (Gemini(model=GEMINI, base_url="http://localhost:1"), False),
        (LiteLlm("gpt-4o"), True),
        (LiteLlm("xai/grok-4"), True),
        (LiteLlm(GPT, api_base="https://api.openai.com/v1"), True),
        (LiteLlm("openai/deepseek-chat", api_base="https://api.deepseek.com"), True),
        (LiteLlm(GPT, api_base="http://localhost:1/v1"), False),
        (LiteLlm(GPT, base_url="http://localhost:1/v1"), False),
        (LiteLlm(GPT, api_base="https://api.openai.com.example/v1"), False),
        (LiteLlm("openai_like/gpt-4o"), False),
        (LiteLlm("ollama_chat/gpt-oss-20b"), False),
    ],
)
def test_only_a_vendors_own_model_has_a_price(model, is_priced):
    counts = GenerateContentResponseUsageMetadata(
        prompt_token_count=5, total_token_count=7
    )
    usage = usage_of_reply(model, model.model, counts)
    assert (usage.input_tokens, usage.output_tokens) == (5, 2)
    assert usage.cost if is_priced else usage.cost is None


def test_a_fallback_is_priced_as_itself_and_an_error_is_free(root_of, models):
    models.script(a=[Reply(status=503), "Hello"])
    root = root_of(one_node(GEMINI, {"fallbacks": [{"model": GPT}]}))
    assert usage_of(root) == short_calls(1, GPT_CALL)


def test_a_stream_that_breaks_off_has_an_unknown_cost(root_of, models):
    models.script(a=[Reply("Two words", cut_after=1), "Two words"])
    usage = usage_of(root_of(one_node(GEMINI)), run_config=STREAMING)
    assert (usage.calls, usage.cost) == (2, None)


@pytest.mark.parametrize("runtime", [Runner, AdkRuntime])
def test_each_call_is_its_nodes_across_a_wait(root_of, models, tmp_path, runtime):
    models.script(
        boss=calling("helper", request="it"),
        typed=["not JSON", '{"n": 1}'],
        blocked=Reply(finish="SAFETY"),
        empty=[Reply(), "Hello"],
    )
    steps = [
        on_gemini("boss", tools=["agent:helper"]),
        par(
            on_gemini("typed", key="t", outputSchema=record(n="integer")),
            on_gemini("blocked", errorKey="error"),
        ),
        human("ok", "Go on?"),
        each("[1, 2, 3]", on_gemini("element")),
        on_gemini("empty", retry=2),
    ]
    store, ends = Store(tmp_path / "store"), []
    runner = runtime(root_of(canvas(seq(*steps), on_gemini("helper"))), store=store)
    waiting = asyncio.run(runner.ainvoke("Hi", run_id="r"))
    assert waiting.usage == short_calls(len(models.calls)) == short_calls(6)
    result = asyncio.run(runner.aresume("r", ends.append, answer="yes"))
    assert result.usage == short_calls(len(models.calls)) == short_calls(11)
    assert result.tokens == 22
    finished = {end.node: end.usage for end in ends if isinstance(end, NodeFinished)}
    assert (finished["each"], finished["element"]) == (short_calls(3), short_calls(1))
    with store.read(store.find("r")) as journal:
        calls = {node: usage.calls for node, usage in usage_by_node(journal).items()}
    assert calls == {"boss": 3, "typed": 2, "blocked": 1, "element": 3, "empty": 2}


@pytest.mark.parametrize("runtime", [Runner, AdkRuntime])
def test_teams_and_subflows_count_each_call_once(root_of, models, runtime):
    models.script(team_planner=plan(x="a"), team_coordinator={"worker": "a"})
    talk = hub(llm("host"), roleplay(maxTurns=2))
    drawn = canvas(seq(talk, workforce(llm("a"), llm("b")), subflow("sub", "sub.json")))
    files = {"sub.json": json.dumps(canvas(each("[1, 2]", llm("inner"))))}
    runner, ends = runtime(root_of(drawn, files), store=None), []
    usage = asyncio.run(runner.ainvoke("Hi", listener=ends.append)).usage
    assert (usage.calls, usage.tokens) == (len(models.calls), 2 * len(models.calls))
    calls = {e.node: e.usage.calls for e in ends if isinstance(e, NodeFinished)}
    assert calls["sub"] == 2
    assert calls["team"] == len(models.calls) - models.order.index("team_planner") - 2


def test_a_resumed_map_has_the_usage_of_its_earlier_elements(root_of, models, tmp_path):
    models.script(a=["One", Reply(finish="SAFETY")])
    root = root_of(canvas(each("[1, 2]", on_gemini("a"), maxConcurrency=1)))
    runner, ends = Runner(root, store=tmp_path / "store"), []
    with pytest.raises(RunFailed) as failure:
        runner.invoke("Hi", run_id="r")
    assert failure.value.result.usage == short_calls(2)
    assert runner.resume("r", listener=ends.append).usage == short_calls(3)
    assert (ends[-1].node, ends[-1].usage) == ("each", short_calls(2))


@streamed_or_not
def test_hand_written_agents_are_counted(models, run_config):
    def made_up(callback_context, llm_request):
        counts = GenerateContentResponseUsageMetadata(total_token_count=99)
        content = Content(role="model", parts=[Part(text="Cached")])
        return LlmResponse(content=content, usage_metadata=counts)

    helper = LlmAgent(name="helper", model=FallbackModel(models=[GEMINI, LiteLlm(GPT)]))
    cached = LlmAgent(name="cached", model=GEMINI, before_model_callback=made_up)
    tools = [AgentTool(helper), AgentTool(cached)]
    models.script(boss=[calling(tool.name, request="it") for tool in tools])
    boss = LlmAgent(name="boss", model=GEMINI, tools=tools)
    assert usage_of(boss, run_config=run_config) == short_calls(4)


def test_embeddings_are_counted_when_they_are_not_cached(
    root_of, models, tmp_path, monkeypatch
):
    monkeypatch.setenv("CANVASC_CACHE_DIR", str(tmp_path / "cache"))
    drawn = searching(embedding={"model": "openai/text-embedding-3-small"})
    store = Store(tmp_path / "store")
    runner = Runner(root_of(drawn, POLICIES), store=store)
    first = runner.invoke("refund", run_id="r").usage
    assert first == Usage(2, 4, 0, pytest.approx(4 * 0.02 / 1e6))
    assert runner.invoke("bicycle").usage.calls == 1
    with store.read(store.find("r")) as journal:
        assert usage_by_node(journal) == {"find": first}


def test_an_interceptor_learns_a_calls_cost_and_can_answer_for_free(models, tmp_path):
    kept = {}

    async def replaying(call, send):
        if not kept:
            with metering() as meter:
                kept["replies"] = [reply async for reply in send()]
            kept["usage"] = meter.usage
        for reply in kept["replies"]:
            yield reply

    drawn = canvas(seq(on_gemini("a"), on_gemini("b")))
    with LoadedPackage(write_package(compiled(drawn), tmp_path / "package")) as package:
        overrides = Overrides(package, interceptors=[replaying])
        assert usage_of(package.root, overrides=overrides) == short_calls(1)
    assert kept["usage"] == short_calls(len(models.calls))


def test_a_listener_hears_of_each_call_as_it_ends(root_of, models):
    root, heard = root_of(canvas(seq(on_gemini("a"), on_gemini("b")))), []
    with metering(listener=lambda _, usage: heard.append((len(models.calls), usage))):
        usage_of(root)
    assert heard == [(1, short_calls(1)), (2, short_calls(1))]
