"""Gemini's nodes share a client, which sends exactly what the stock client would."""

import asyncio

import pytest
from google.adk.models import Gemini
from google.adk.models.llm_request import LlmRequest
from google.genai import Client, _api_client, types

from canvasc.shim.adk_compat.gemini import with_shared_client

from ..support.canvases import canvas, llm, seq
from ..support.running import BspChat
from ..support.temporal_server import free_port

MODEL = "gemini-3.5-flash"
CALL = {"id": "1", "name": "look", "args": {"snake_case": None, "rows": [], "o": {}}}
TOOL = {"function_declarations": [{"name": "look", "parameters": {"type": "OBJECT"}}]}
MESSAGES = [
    {"role": "user", "parts": [{"text": "Hi \u2028é"}, {"text": ""}]},
    {
        "role": "model",
        "parts": [
            {"text": "Hm", "thought": True},
            {"function_call": CALL, "thought_signature": b"\xfb\xff"},
            {"function_call": {"name": "bare", "args": {}}},
            {"executable_code": {"code": "1", "language": "PYTHON"}},
        ],
    },
    {
        "role": "user",
        "parts": [
            {"function_response": {"name": "look", "response": {"a_b": [None, b"x"]}}},
            {"inline_data": {"mime_type": "image/png", "data": b"\xff\xfe"}},
            {"file_data": {"mime_type": "application/pdf", "file_uri": "gs://b/f"}},
        ],
    },
]


class Sent(Exception):
    pass


@pytest.mark.parametrize("is_enterprise", ["0", "1"])
@pytest.mark.parametrize("stream", [False, True])
def test_the_request_is_that_of_the_stock_client(monkeypatch, is_enterprise, stream):
    async def catch(self, http_request, **options):
        raise Sent(http_request)

    async def sent_by(model):
        options = types.HttpOptions(extra_body={"more": 1})
        config = types.GenerateContentConfig(
            temperature=0.5,
            system_instruction="Go.",
            tools=[TOOL],
            http_options=options,
        )
        request = LlmRequest(model=MODEL, contents=MESSAGES, config=config)
        with pytest.raises(Sent) as sent:
            await anext(model.generate_content_async(request, stream))
        return sent.value.args[0]

    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", is_enterprise)
    monkeypatch.setattr(_api_client.BaseApiClient, "_async_request", catch)
    stock = asyncio.run(sent_by(Gemini(model=MODEL)))
    assert asyncio.run(sent_by(with_shared_client(Gemini(model=MODEL)))) == stock
    assert len(stock.data["contents"]) == 3


def test_the_nodes_of_a_run_build_one_client(build, models, monkeypatch):
    built, usual = [], Client.__init__

    def counted(self, **options):
        built.append(self)
        usual(self, **options)

    monkeypatch.setattr(Client, "__init__", counted)
    other = llm("c", modelConfig={"model": "gemini-2.5-flash"})
    BspChat(build(canvas(seq(llm("a"), llm("b"), other)))).say()
    assert (len(models.calls), len(built)) == (3, 1)


def test_other_settings_get_another_client(server):
    async def clients():
        given = Client()
        models = [
            Gemini(model=MODEL),
            Gemini(model=MODEL, base_url=f"{server.url}/other"),
            Gemini(model=MODEL, api_version="v1"),
            Gemini(model=MODEL, client_kwargs={"api_key": "another"}),
            Gemini(model=MODEL, client=given),
        ]
        found = [with_shared_client(model).api_client for model in models]
        assert found[-1] is given
        return found

    in_two_loops = asyncio.run(clients()) + asyncio.run(clients())
    assert len(set(map(id, in_two_loops))) == 10


def test_a_proxy_is_still_used(build, models, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("http_proxy", models.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    models.script(a="By way of the proxy")
    assert BspChat(build(canvas(seq(llm("a"))))).say().output == "By way of the proxy"
