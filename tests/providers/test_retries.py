"""A call that fails in passing is made again, and nothing around it is repeated."""

import asyncio
import socket
import sys
import time
from email.utils import formatdate

import pytest
from google.adk.agents.context_cache_config import ContextCacheConfig
from google.adk.apps import App
from google.adk.runners import InMemoryRunner

from ..support.canvases import canvas, compiled, llm, node, par, roleplay, seq
from ..support.model_server import Reply, calling
from ..support.running import BspChat
from .models import (
    CLAUDE,
    COUNTS,
    GEMINI,
    OPENAI,
    STREAMING,
    TOOLS,
    four_providers,
    one_node,
    streamed_or_not,
    three_providers,
)

TEXT = "one two three four"


def pieces_of(result):
    partial = (event for event in result.events if event.partial and event.content)
    return "".join(part.text or "" for one in partial for part in one.content.parts)


@four_providers
@streamed_or_not
def test_four_faults_in_a_row_are_survived(talk, models, model, run_config):
    faults = [
        Reply(drop=True),
        Reply(TEXT, cut_after=1),
        Reply(TEXT, break_after=2),
        Reply(TEXT, error_after=3),
    ]
    models.script(a=[*faults, TEXT])
    result = talk(one_node(model)).say(run_config=run_config)
    assert (result.state, result.said) == ({"x": TEXT}, [TEXT])
    assert pieces_of(result) == (TEXT if run_config else "")
    assert len({str(call.body) for call in models.calls}) == 1


@three_providers
def test_a_retry_that_says_something_else_streams_no_more(talk, models, model):
    models.script(a=[Reply(TEXT, cut_after=2), "one more answer"])
    result = talk(one_node(model)).say(run_config=STREAMING)
    assert (pieces_of(result), result.output) == ("one two ", "one more answer")


@four_providers
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Reply(drop=True), "the connection was dropped"),
        (Reply(reset=True), "the connection was dropped"),
        (Reply(TEXT, cut_after=1), "the stream ended before the reply was complete"),
        (Reply(TEXT, cut_after=0), "the stream ended before the reply was complete"),
        (Reply(status=429), r"the rate limit was reached \(HTTP 429\).*scripted"),
        (Reply(status=503), r"the provider failed \(HTTP 50.\).*scripted"),
    ],
    ids=["drop", "reset", "cut", "nothing", "429", "503"],
)
def test_there_are_five_attempts_in_all(talk, models, model, fault, cause):
    models.script(a=[fault] * 12)
    with pytest.raises(Exception, match=f"(?s)^a failed: after 5 attempts, {cause}"):
        talk(one_node(model)).say(run_config=STREAMING)
    assert len(models.calls) == 5


@three_providers
def test_a_server_that_is_not_there_is_said_to_be_out_of_reach(talk, model):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        with pytest.raises(Exception, match="the provider could not be reached"):
            talk(one_node(model, {"baseUrl": url})).say()


def test_google_genai_is_retried_on_httpx_too(talk, models, monkeypatch):
    """It uses that unless aiohttp is installed, as it is beside LiteLLM."""
    monkeypatch.setattr("google.genai._api_client.has_aiohttp", False)
    models.script(a=[Reply(drop=True), Reply(TEXT, break_after=1), TEXT])
    assert talk(one_node(GEMINI)).say(run_config=STREAMING).output == TEXT


@three_providers
def test_no_tool_runs_from_a_broken_attempt_or_twice(talk, models, model):
    models.script(
        a=[
            Reply(tool="count", cut_after=2),
            Reply(tool="count", cut_after=1),
            calling("count"),
            Reply(drop=True),
            "Done",
        ]
    )
    chat = talk(one_node(model, **COUNTS), TOOLS, BspChat)
    assert chat.say(run_config=STREAMING).state == {"x": "Done", "calls": 1}


@three_providers
@streamed_or_not
def test_malformed_calls_and_empty_replies_are_asked_again(
    talk, models, model, run_config
):
    malformed = Reply("Wait", tool="count", finish="MALFORMED_FUNCTION_CALL")
    # Claude has no malformed calls.
    slips = [] if model == CLAUDE else [malformed] * 2
    models.script(a=[*slips, calling("count"), Reply(""), Reply(""), "Done"])
    result = talk(one_node(model, **COUNTS), TOOLS).say(run_config=run_config)
    assert result.state == {"x": "Done", "calls": 1}
    assert not [event for event in result.events if event.error_code]


@pytest.mark.parametrize(
    ("model", "fault", "cause"),
    [
        (OPENAI, Reply(status=429, code="insufficient_quota"), "no quota left"),
        (OPENAI, Reply(status=429, message="Request too large for gpt-5"), "larger"),
        (
            OPENAI,
            Reply(
                status=400, message="This model's maximum context length is 8 tokens"
            ),
            "context window",
        ),
        (CLAUDE, Reply(status=400, message="prompt is too long"), "context window"),
        (GEMINI, Reply(status=400, message="too many tokens"), "too many tokens"),
        (GEMINI, Reply(status=401), "401"),
        (GEMINI, Reply(status=429, retry_delay=7200), "a wait of 7200 s"),
        (CLAUDE, Reply(status=529, retry_after="3601"), "a wait of 3601 s"),
    ],
)
def test_what_will_not_pass_fails_at_once(talk, models, model, fault, cause):
    models.script(a=fault)
    with pytest.raises(Exception, match=f"(?s)a failed: .*{cause}"):
        talk(one_node(model)).say()
    assert len(models.calls) == 1


@pytest.fixture
def waits(monkeypatch):
    """Lists the long sleeps, and skips them."""
    sleep, seconds = asyncio.sleep, []

    async def skip(delay):
        if delay >= 1:
            seconds.append(delay)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", skip)
    return seconds


@three_providers
@streamed_or_not
def test_retry_after_is_honoured_and_logged(
    talk, models, waits, caplog, model, run_config
):
    date = formatdate(time.time() + 600, usegmt=True)
    faults = [Reply(status=429, retry_after=text) for text in ("90", date, "nan", "?")]
    models.script(a=faults)
    assert talk(one_node(model)).say(run_config=run_config).output == "a 5"
    assert waits == [90, pytest.approx(600, abs=30)]
    assert "a: the rate limit was reached (HTTP 429). Waiting 90 s" in caplog.text


@streamed_or_not
def test_geminis_retry_info_is_honoured(talk, models, waits, run_config):
    in_stream = Reply(TEXT, status=429, retry_delay=41.5, error_after=1)
    models.script(a=[Reply(status=429, retry_delay=37), in_stream])
    talk(one_node(GEMINI)).say(run_config=run_config)
    assert waits == [37, 41.5]


def test_a_callback_sees_one_call_and_the_clients_own_error(talk, models):
    steps = """
from google.adk.models import LlmResponse
from google.genai.types import ModelContent

def excuse(callback_context, llm_request, error):
    return LlmResponse(content=ModelContent(f"{type(error).__name__} {error.code}"))
"""
    models.script(a=[Reply(status=503)] * 5)
    drawn = one_node(GEMINI, callbacks={"onModelError": "steps.py:excuse"})
    assert talk(drawn, {"steps.py": steps}).say().output == "ServerError 503"
    assert len(models.calls) == 5


@three_providers
def test_silence_ends_an_attempt_and_a_slow_stream_does_not(talk, models, model):
    chat = talk(one_node(model, {"timeout": 0.5}))
    # The first call of a provider imports its client.
    chat.say(run_config=STREAMING)
    models.reset()
    slow = Reply(TEXT, pace=0.2)
    models.script(a=[Reply("Late", delay=5), Reply(TEXT, stall=5), slow])
    result = chat.say(run_config=STREAMING)
    assert (result.output, pieces_of(result), len(models.calls)) == (TEXT, TEXT, 3)


def test_a_model_that_stays_silent_is_reported_and_then_given_up(talk, models, caplog):
    models.script(a=[Reply(delay=5)] * 5)
    chat = talk(one_node(GEMINI, {"timeout": 0.2}))
    sys.modules[f"{chat.module.__package__}._shim.llm.model_call"].FIRST_NOTICE = 0.1
    with pytest.raises(Exception, match=r"5 attempts, .* silent for 0.2 s \([^:]*$"):
        chat.say()
    assert f"a is waiting for {GEMINI}, which has been silent" in caplog.text


def test_a_blocked_event_loop_is_not_the_models_silence(talk, models):
    steps = """
import asyncio, time

async def block(state):
    await asyncio.sleep(0.1)
    time.sleep(0.8)
"""
    models.script(a=Reply("In time", delay=0.2))
    blocker = node("b", "custom", function="steps.py:block")
    drawn = canvas(par(llm("a", key="x"), blocker, modelConfig={"timeout": 0.6}))
    assert talk(drawn, {"steps.py": steps}).say().state == {"x": "In time"}


def test_a_timeout_is_inherited_by_itself_and_emitted_only_if_given():
    inner = seq(
        llm("a", modelConfig={"model": OPENAI}),
        llm("b", modelConfig={"timeout": 7}),
        roleplay(),
        id_="inner",
        modelConfig={"timeout": 20},
    )
    files = compiled(canvas(seq(inner, llm("c")))).files
    code = files["agent.py"] + files["roleplay_pair.py"]
    assert (code.count("timeout=20"), code.count("timeout=7")) == (3, 1)
    assert code.count("timeout") == 4


def test_a_retry_uses_the_context_cache_of_the_attempt_before(talk, models):
    instruction = "Remember this. " * 3000
    root = talk(one_node(GEMINI, instruction=instruction)).module.root_agent
    app = App(name="app", root_agent=root, context_cache_config=ContextCacheConfig())
    first = Reply("First", prompt_tokens=20_000)
    models.script(a=[first, Reply(status=503), Reply(drop=True), first, first])
    asyncio.run(InMemoryRunner(app=app).run_debug(["1", "2", "3"], quiet=True))
    (cache,) = models.caches
    assert [call.body.get("cachedContent") for call in models.calls] == [None] + [
        cache
    ] * 4
    assert {call.instruction for call in models.calls} == {instruction}
    assert models.calls[3].shown == ["1", "First", "2"]
