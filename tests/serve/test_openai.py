"""Tests OpenAI's protocol with the real `openai` client, over a loopback socket."""

import asyncio
import base64
import json
import re
import uuid

import openai
import pydantic
import pytest
from openai.types import ErrorObject, Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from canvasc.server.api import streams
from canvasc.service.hosting import Limits

from ..support.canvases import PROJECT, canvas, human, llm, node, record, seq
from ..support.model_server import Reply, calling
from .servers import API_KEY, REVIEWER_KEY, events_in, served_canvases

STEPS = """
def collect(state):
    return {
        "cart": [*state.get("cart", []), state["user_input"]],
        "user:visits": state.get("user:visits", 0) + 1,
    }


def look_up(order: str):
    return {"parcel": "P-" + order}
"""
COLLECT = node(
    "collect", "custom", function="steps.py:collect", outputs=["cart", "user:visits"]
)
CANVASES = [
    canvas(llm("bot", "Be {tone}.", tools=["steps.py:look_up"]), name="bot")
    | {"inputs": {"tone": {"type": "string", "default": "brief"}}},
    canvas(seq(COLLECT, llm("clerk", "{cart} {user:visits}")), name="shop")
    | {"persist": ["cart"]},
    canvas(
        seq(
            llm("draft"),
            human("sure", "Send it?", "sure", choices=["yes", "no"]),
            llm("send", "{sure}"),
        ),
        name="asking",
    ),
    canvas(
        seq(
            human("review", "Refund in secret?", "verdict", ask="reviewer"),
            llm("tell", "{verdict}"),
        ),
        name="refund",
    ),
    canvas(
        seq(
            node("found", "answer", text="Found it. "),
            human("where", "Where to?", "town"),
            node("sent", "answer", text="Sent to {town}."),
        ),
        name="parcel",
    ),
    canvas(
        seq(
            llm("quote", key="price"),
            node("offer", "answer", text="{price}"),
            human("deal", "Deal?", "deal"),
        ),
        name="haggle",
    ),
    canvas(llm("judge", outputSchema=record(score="integer")), name="judge"),
    canvas(
        llm("desk", subAgents=["billing"], handoff="stay"),
        llm("billing"),
        name="desk",
    ),
    canvas(
        seq(
            node("read", "document", file="paper", outputKey="text"),
            llm("reader", "{text}"),
        ),
        name="reader",
        inputs={"paper": {"type": "file"}},
    ),
]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("chat"), {"max_body_bytes": 100_000}
    files = {"steps.py": STEPS}
    with served_canvases(folder, *CANVASES, files=files, settings=settings) as running:
        yield running


@pytest.fixture(scope="module")
def sdk(api):
    with openai.OpenAI(base_url=f"{api.url}/v1", api_key=API_KEY) as client:
        yield client


@pytest.fixture
def chat_of(sdk, models):
    return lambda model, **options: Chat(sdk, model, options)


class Chat:
    """Keeps the messages, as a front end does. Its user is a new one, unless it is given."""

    def __init__(self, sdk, model, options):
        self.messages, self._create = [], sdk.chat.completions.create
        self._options = {"model": model, "user": uuid.uuid4().hex} | options

    def say(self, content, **options):
        messages = [*self.messages, user(content)]
        answer = self._create(messages=messages, **self._options | options)
        if isinstance(answer, ChatCompletion):
            text, self.usage = answer.choices[0].message.content, answer.usage
        else:
            text = "".join(chunk.choices[0].delta.content or "" for chunk in answer)
        self.messages = [*messages, assistant(text)]
        return text

    def take_back(self):
        del self.messages[-2:]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def data_url(mime_type, data):
    return f"data:{mime_type};base64,{base64.b64encode(data).decode()}"


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


def strictly(kind, text):
    """The SDK itself takes any JSON for its types."""
    return kind.model_validate_json(text, strict=True, extra="forbid")


def post(api, headers=None, **body):
    body = {"model": "bot", "messages": [user("Hi")]} | body
    return api.user.post("/v1/chat/completions", json=body, headers=headers)


def data_in(response):
    lines = response.text.split("\n\n")
    return [line.removeprefix("data: ") for line in lines if line.startswith("data: ")]


def test_the_models_are_the_packages(api, sdk):
    assert [model.id for model in sdk.models.list()] == [c["name"] for c in CANVASES]
    assert strictly(Model, api.user.get("/v1/models/bot").text).id == "bot"
    with pytest.raises(openai.NotFoundError) as refusal:
        sdk.models.retrieve("gpt/4")
    assert (refusal.value.code, refusal.value.param) == ("model_not_found", "model")


def test_a_completion_has_the_output_and_the_usage(api, models):
    models.script(bot=Reply("Héllo\n", prompt_tokens=7, output_tokens=3))
    completion = strictly(ChatCompletion, post(api).text)
    assert completion.choices[0].message.content == "Héllo\n"
    usage = completion.usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (7, 3)
    assert usage.total_tokens == 10


@pytest.mark.parametrize("with_usage", [False, True])
def test_a_stream_has_the_pieces_of_the_reply(api, models, with_usage, monkeypatch):
    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.01)
    models.script(bot=Reply("One two three", delay=0.05))
    response = post(api, stream=True, stream_options={"include_usage": with_usage})
    *events, last = data_in(response)
    chunks = [strictly(ChatCompletionChunk, event) for event in events]
    assert last == "[DONE]" and "\n: keep-alive\n" in response.text
    assert len({(chunk.id, chunk.created, chunk.model) for chunk in chunks}) == 1
    if with_usage:
        total = chunks.pop()
        assert (total.choices, total.usage.total_tokens) == ([], 2)
    choices = [chunk.choices[0] for chunk in chunks]
    assert [c.delta.content for c in choices] == ["", "One ", "two ", "three", None]
    assert [c.finish_reason for c in choices] == [None] * 4 + ["stop"]
    assert choices[0].delta.role == "assistant"
    assert not any(chunk.usage for chunk in chunks)


def test_the_async_client_and_the_helpers_parse_an_output_that_is_json(api, models):
    class Verdict(pydantic.BaseModel):
        score: int

    async def ask():
        request = {"model": "judge", "messages": [user("Rate it")]}
        request["response_format"] = Verdict
        async with openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=API_KEY) as sdk:
            whole = await sdk.chat.completions.parse(**request)
            async with sdk.chat.completions.stream(**request) as stream:
                streamed = await stream.get_final_completion()
        return [answer.choices[0].message.parsed.score for answer in (whole, streamed)]

    models.script(judge=[{"score": 4}, {"score": 5}])
    assert asyncio.run(ask()) == [4, 5]


def test_a_message_from_the_stream_helper_can_be_sent_back(sdk, models):
    request = {"model": "shop", "user": "helper"}
    with sdk.chat.completions.stream(messages=[user("tea")], **request) as stream:
        reply = stream.get_final_completion().choices[0].message
    sdk.chat.completions.create(messages=[user("tea"), reply, user("jam")], **request)
    assert models.last("clerk").instruction == '["tea", "jam"] 2'


def test_a_caller_gives_the_conversation_and_inputs_and_nothing_else(api, models):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    response = post(
        api,
        messages=[
            {"role": "system", "content": "FOREIGN"},
            user([{"type": "text", "text": "One"}, {"type": "text", "text": "two"}]),
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "FOREIGN"},
            assistant([{"type": "text", "text": "Three"}]),
            user("Four"),
            {"role": "developer", "content": "FOREIGN"},
        ],
        inputs={"tone": "warm"},
        tools=[{"type": "function", "function": {"name": "FOREIGN"}}],
        tool_choice="auto",
        n=1,
        temperature=0.123,
        stop=["FOREIGN"],
    )
    assert response.status_code == 200
    call = models.last("bot")
    assert call.instruction == "Be warm."
    assert call.turns == [("user", "One\ntwo"), ("model", "Three"), ("user", "Four")]
    assert "FOREIGN" not in str(call.body) and "0.123" not in str(call.body)


def test_files_of_the_last_and_of_earlier_messages_reach_the_model(chat_of, models):
    chat, pdf = chat_of("bot"), b"%PDF-1.4 a paper"
    chat.messages = [user([image(data_url("image/png", PNG))]), assistant("A dot.")]
    file = {"filename": "a.pdf", "file_data": base64.b64encode(pdf).decode()}
    chat.say([{"type": "text", "text": "And?"}, {"type": "file", "file": file}])
    chat.say("Again")
    chat.take_back()
    chat.say("Edited")
    for call in models.calls:
        sent = [(file.mime_type, file.data) for file in call.attachments]
        assert sent == [("image/png", PNG), ("application/pdf", pdf)]


def test_a_file_input_names_a_file_of_any_message(chat_of, models):
    chat = chat_of("reader", extra_body={"inputs": {"paper": "a.txt"}})
    file = {"filename": "a.txt", "file_data": data_url("text/plain", b"Oaks grow.")}
    chat.say([{"type": "file", "file": file}])
    chat.say("And?")
    assert [call.instruction for call in models.calls] == ["Oaks grow."] * 2


def test_an_image_in_the_output_is_a_link_that_no_model_gets_as_text(chat_of, models):
    chat = chat_of("bot")
    models.script(bot=Reply("Here.", image=PNG))
    text = chat.say("Draw")
    assert text.startswith("Here.\n\n![")
    assert text.endswith(f"]({data_url('image/png', PNG)})")
    chat.say("More", user="somebody else")
    assert "base64" not in str(models.last("bot").messages)


@pytest.mark.parametrize(
    ("body", "status", "param"),
    [
        ({"model": "gpt-4"}, 404, "model"),
        ({"model": None}, 400, "model"),
        ({"messages": []}, 400, "messages"),
        ({"messages": [user("Hi"), assistant("So")]}, 400, "messages"),
        ({"messages": [{"role": "system", "content": "Hi"}]}, 400, "messages"),
        ({"messages": [{"role": "robot"}]}, 400, "messages[0].role"),
        ({"messages": [user(7)]}, 400, "messages[0].content"),
        ({"messages": [user(None)]}, 400, "messages[0].content"),
        ({"messages": [user([{"type": "video"}])]}, 400, "messages[0].content[0]"),
        (
            {"messages": [user([{"type": "file", "file": {"file_id": "f"}}])]},
            400,
            "messages[0].content[0].file.file_data",
        ),
        ({"n": 2}, 400, "n"),
        ({"tool_choice": "required"}, 400, "tool_choice"),
        ({"inputs": {"undeclared": 1}}, 400, "inputs"),
        ({"messages": [user("x" * 100_000)]}, 413, None),
    ],
)
def test_a_refusal_has_the_shape_and_names_the_field(api, models, body, status, param):
    response = post(api, **body)
    error = strictly(ErrorObject, json.dumps(response.json()["error"]))
    assert (response.status_code, error.param) == (status, param)
    assert not models.calls


def test_no_url_is_fetched_and_no_path_is_read(api, web, tmp_path, models):
    (path := tmp_path / "a.png").write_bytes(PNG)
    for url in (f"{web.url}/a.png", path.as_uri(), str(path)):
        file = {"type": "file", "file": {"file_data": url}}
        for part in (image(url), file):
            assert post(api, messages=[user([part]), user("Hi")]).status_code == 400
    assert not web.requests and not models.calls


def test_only_the_api_key_chats(sdk, models):
    refusals = {"wrong": openai.AuthenticationError}
    refusals[REVIEWER_KEY] = openai.PermissionDeniedError
    for key, refusal in refusals.items():
        with pytest.raises(refusal):
            Chat(sdk.with_options(api_key=key), "bot", {}).say("Hi")
    assert not models.calls


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_tells_no_cause_and_the_sdk_does_not_run_it_again(
    chat_of, models, stream
):
    chat = chat_of("shop", stream=stream)
    chat.say("tea")
    models.script(clerk=Reply(status=400, message="INNER"))
    with pytest.raises(openai.APIError) as failure:
        chat.say("jam")
    assert failure.value.code == "run_failed" and "INNER" not in str(failure.value)
    assert len(models.calls) == 2
    chat.say("jam")
    assert models.last("clerk").instruction.startswith('["tea", "jam"]')


def test_a_stream_whose_text_a_retry_has_replaced_says_so(api, chat_of, models):
    models.script(bot=[Reply("You owe nothing", break_after=2), "Pay ten"] * 2)
    with pytest.raises(openai.APIError) as failure:
        chat_of("bot", stream=True).say("Hi")
    assert failure.value.code == "reply_replaced"
    *_, reset, text, result = events_in(api.run("bot", stream=True).text)
    assert [reset, text] == [("reset", {}), ("text", {"text": "Pay ten"})]
    assert result[1]["output"] == "Pay ten"


def test_a_waiting_run_has_not_said_a_reply_that_broke_off(api, models):
    models.script(quote=[Reply("You owe nothing", break_after=2), "Pay ten"])
    *_, reset, _, (_, run) = events_in(api.run("haggle", stream=True).text)
    assert (reset[0], run["status"], run["said"]) == ("reset", "waiting", "Pay ten")


def test_a_request_with_an_idempotency_key_runs_once(chat_of, models):
    chat = chat_of("shop")
    for turn in ("tea", "jam"):
        key = {"Idempotency-Key": turn}
        first = chat.say(turn, extra_headers=key)
        chat.take_back()
        assert chat.say(turn, extra_headers=key, stream=True) == first
    with pytest.raises(openai.ConflictError):
        chat.say("other", extra_headers=key)
    assert [call.instruction for call in models.calls] == [
        '["tea"] 1',
        '["tea", "jam"] 2',
    ]


def test_state_carries_on_and_an_edit_goes_back_to_its_place(chat_of, models):
    chat = chat_of("shop")
    first = uuid.uuid4().hex
    chat.say(first)
    chat.say("jam", stream=True)
    chat.say("ham")
    assert models.last("clerk").instruction == f'["{first}", "jam", "ham"] 3'
    chat.take_back()
    chat.say("egg")
    chat.say("oil")
    call = models.last("clerk")
    assert call.instruction.startswith(f'["{first}", "jam", "egg", "oil"]')
    assert "ham" not in str(call.body)


def test_tool_results_and_a_handoff_carry_on(chat_of, models):
    models.script(bot=calling("look_up", order="7"))
    chat = chat_of("bot")
    chat.say("Where is it?")
    chat.say("Which parcel?")
    assert models.last("bot").results == [{"parcel": "P-7"}]
    models.reset()
    models.script(desk=calling("transfer_to_agent", agent_name="billing"))
    chat = chat_of("desk")
    for text in ("A bill", "And another"):
        chat.say(text)
    chat.take_back()
    chat.say("And a third")
    assert models.order == ["desk", "billing", "billing", "billing"]


@pytest.mark.parametrize("names", [(openai.omit, openai.omit), ("ann", "bob")])
def test_two_callers_who_say_the_same_stay_apart(chat_of, models, names):
    ann, bob = (chat_of("shop", user=name) for name in names)
    models.script(clerk=["Hello", "Hello"])
    ann.say("Hi")
    bob.say("Hi")
    assert [call.instruction for call in models.calls] == ['["Hi"] 1'] * 2
    ann.say("secret")
    bob.say("mine")
    assert "secret" not in str(models.last("clerk").body)
    assert models.last("clerk").shown == ["Hi", "Hello", "mine"]
    # Without names, neither is given a conversation that may be the other's.
    expected = '["Hi", "mine"] 2' if names[0] else '["mine"] 1'
    assert models.last("clerk").instruction == expected


def test_writing_out_the_messages_of_a_chat_with_no_user_gives_none_of_its_state(
    chat_of, models
):
    ann, copier = (chat_of("shop", user=openai.omit) for _ in range(2))
    ann.say("Only Ann has said this")
    copier.messages = list(ann.messages)
    copier.say("mine")
    assert models.last("clerk").instruction == '["mine"] 1'


def test_a_chat_with_no_user_keeps_its_conversation_from_its_first_question(api):
    messages, conversations = [], set()
    for text in ("Send it", "Oslo", "And another"):
        messages.append(user(text))
        response = post(api, model="parcel", messages=messages)
        messages.append(response.json()["choices"][0]["message"])
        run = api.user.get(f"/v1/runs/{response.headers['x-canvasc-run-id']}")
        conversations.add(run.json()["conversation"])
    assert len(conversations) == 1


def test_of_requests_that_go_on_from_one_reply_none_sees_another(api, chat_of, models):
    chat = chat_of("shop", user="many")
    chat.say("tea")

    async def go_on():
        async with openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=API_KEY) as sdk:
            create = sdk.chat.completions.create
            chats = ([*chat.messages, user(f"n{n}")] for n in range(8))
            await asyncio.gather(
                *(create(model="shop", user="many", messages=m) for m in chats)
            )

    asyncio.run(go_on())
    carts = sorted(call.instruction.rpartition(" ")[0] for call in models.calls[1:])
    assert carts == [f'["tea", "n{n}"]' for n in range(8)]


@pytest.mark.parametrize("stream", [False, True])
def test_a_question_is_the_reply_and_the_next_message_its_answer(
    chat_of, models, stream
):
    ann, bob = (chat_of("asking", user=openai.omit, stream=stream) for _ in range(2))
    assert ann.say("Write").startswith("Send it?\n\n(yes / no)\n\n")
    bob.say("Write")
    assert ann.say("perhaps").startswith("Please answer with one of the choices.")
    assert (ann.say("yes"), bob.say("no")) == ("send 1", "send 2")
    assert stream or ann.usage.total_tokens == 2
    ann.take_back()
    assert ann.say("no") == "That question has already been answered.\n\nsend 1"
    assert [call.instruction for call in models.calls_of("send")] == ["yes", "no"]
    ann.say("Another")
    assert "send 1" in models.last("draft").shown


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_waits_for_the_reviewer_and_then_gets_the_outcome(
    api, chat_of, models, stream
):
    chat = chat_of("refund", user=openai.omit, stream=stream)
    notice = chat.say("Refund me")
    assert "waiting for a review" in notice and "secret" not in notice
    assert chat.say("approved") == notice and not models.calls
    (question,) = api.reviewer.get("/v1/questions").json()["questions"]
    models.script(tell=Reply("It is refused.", delay=0.05))
    answer = {"answer": "refused", "wait": False}
    api.reviewer.post(f"/v1/questions/{question['id']}/answer", json=answer)
    assert chat.say("Any news?") == "It is refused."
    assert [call.instruction for call in models.calls] == ["refused"]
    run = chat.say("Refund me again").rpartition(" ")[2]
    api.user.post(f"/v1/runs/{run}/cancel")
    assert chat.say("And now?") == "The run has been cancelled."


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_needs_only_its_question_and_nothing_is_said_twice(chat_of, stream):
    chat = chat_of("parcel", stream=stream)
    assert chat.say("Send it").startswith("Found it. \n\nWhere to?")
    del chat.messages[0]
    assert chat.say("Oslo", user="another").startswith("Found it.")
    chat.take_back()
    assert chat.say("Oslo") == "Sent to Oslo."


def test_a_deleted_conversation_goes_on_from_its_messages_alone(api, chat_of, models):
    messages = [user("tea")]
    first = post(api, model="shop", user="deleting", messages=messages)
    run = api.user.get(f"/v1/runs/{first.headers['x-canvasc-run-id']}").json()
    path = f"/v1/conversations/{run['conversation']}?user=deleting"
    assert api.user.delete(path).is_success
    messages += [assistant("clerk 1"), user("jam")]
    post(api, model="shop", user="deleting", messages=messages)
    assert models.last("clerk").instruction.startswith('["jam"]')
    assert models.last("clerk").shown == ["tea", "clerk 1", "jam"]


def test_only_a_retry_that_cannot_run_the_workflow_twice_is_invited(tmp_path, models):
    options = {"limits": Limits(runs_in_flight=1), "settings": {"drain_seconds": 0}}
    with served_canvases(tmp_path, canvas(llm("bot"), name="bot"), **options) as api:
        models.script(bot=Reply("Late", delay=1))
        body = {"model": "bot", "messages": [user("Hi")], "stream": True}
        with api.user.stream("POST", "/v1/chat/completions", json=body) as slow:
            busy = post(api)
            api.begin_drain()
            slow.read()
    assert (busy.status_code, busy.headers["x-should-retry"]) == (429, "true")
    *_, error, done = data_in(slow)
    assert (json.loads(error)["error"]["code"], done) == ("run_interrupted", "[DONE]")


def test_the_example_in_the_docs(api, models, monkeypatch, capsys):
    page = (PROJECT / "docs/reference/serving-openai.md").read_text("utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    monkeypatch.setenv("CANVASC_API_KEY", API_KEY)
    names = {}
    exec(code.replace("http://127.0.0.1:8000", api.url).replace("haiku", "bot"), names)  # noqa: S102
    names["client"].close()
    assert capsys.readouterr().out == "bot 1\n"
