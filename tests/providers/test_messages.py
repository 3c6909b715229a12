"""A model's `messages`, and its `history`."""

import pytest
from google.genai.types import Part

from ..support.canvases import assign, canvas, codes, each, llm, loop, node, record, seq
from ..support.model_server import Reply, calling
from .models import (
    CLAUDE,
    COUNTS,
    GEMINI,
    OLLAMA,
    OPENAI,
    STREAMING,
    TOOLS,
    four_providers,
)

# The server knows an agent by ADK's sentence about its name, which such a node lacks.
UNNAMED = ""


def prompted(*messages, id_="a", model=GEMINI, **config):
    listed = [{"role": role, "content": content} for role, content in messages]
    return node(id_, "llm", messages=listed, modelConfig={"model": model}, **config)


ASKS = ("system", "Be brief."), ("user", "Q: {user_input}")


@four_providers
def test_exactly_the_messages_are_sent(talk, models, model):
    shots = ("user", "1"), ("assistant", "one"), ("user", "{nothing?}")
    messages = ("system", "Spell {word}."), *shots, ("user", {"jinja": "{{ 1 + 1 }}"})
    drawn = canvas(
        seq(
            llm("b", key="word"),
            prompted(*messages, model=model, description="Spells."),
        )
    )
    chat = talk(drawn)
    chat.say()
    chat.say()
    call = models.last(UNNAMED)
    assert call.system == "Spell b 2."
    assert call.turns == [("user", "1"), ("model", "one"), ("user", "2")]


@pytest.mark.parametrize(
    ("model", "has_filler"),
    [(GEMINI, True), (CLAUDE, True), (OPENAI, False), (OLLAMA, False)],
)
def test_a_users_turn_is_added_only_where_the_provider_demands_one(
    talk, models, model, has_filler
):
    models.script(**{UNNAMED: [calling("count"), "One."]})
    alone = prompted(("system", "Count."), model=model, **COUNTS)
    last = prompted(("user", "Hi"), ("assistant", "Well"), id_="b", model=model)
    talk(canvas(seq(alone, last)), TOOLS).say()
    first, second, third = models.calls
    assert (first.system, first.messages) == ("Count.", ["Begin."] * has_filler)
    assert len(second.results) == 1
    assert third.messages == ["Hi", "Well", *["Continue."] * has_filler]
    assert "canvasc" not in str([call.body for call in models.calls])


@pytest.mark.parametrize("messages", [ASKS, ASKS[:1]])
def test_only_attach_adds_files(talk, models, messages):
    image = Part.from_bytes(data=b"\x89PNG\r\n\x1a\n", mime_type="image/png")
    plain = prompted(*messages, id_="b", model=OPENAI)
    drawn = canvas(seq(plain, prompted(*messages, model=OPENAI, attach=["user_files"])))
    talk(drawn).say([Part(text="Hello"), image])
    assert [len(call.attachments) for call in models.calls] == [0, 1]
    assert "Begin" not in str([call.body for call in models.calls])


def test_a_run_goes_on_after_an_approval_and_an_outage(graph_chat, models):
    models.script(**{UNNAMED: [calling("count"), Reply(status=503), "One."]})
    entry = prompted(*ASKS, model=CLAUDE, confirm="count", **COUNTS)
    defaults = {"modelConfig": {"fallbacks": [{"model": GEMINI}]}}
    talking = graph_chat(canvas(entry, defaults=defaults), TOOLS)
    talking.say()
    assert talking.answer("a", "yes").output == "One."
    call = models.last(UNNAMED)
    assert (call.model, call.system, call.results) == (
        GEMINI,
        "Be brief.",
        [{"result": 1}],
    )


def test_a_reply_is_repaired(talk, models):
    models.script(**{UNNAMED: ["Two.", {"n": 2}]})
    drawn = canvas(prompted(*ASKS, outputKey="x", outputSchema=record(n="integer")))
    assert talk(drawn).say().state == {"x": {"n": 2}}
    assert models.calls[1].messages[:2] == ["Q: Hello", "Two."]


def test_a_fallback_streams_its_reply_to_the_same_messages(talk, models):
    models.script(**{UNNAMED: [Reply(status=503), "One two"]})
    defaults = {"modelConfig": {"fallbacks": [{"model": OPENAI}]}}
    drawn = canvas(prompted(("system", "Count.")), defaults=defaults)
    assert talk(drawn).say(run_config=STREAMING).pieces == ["One ", "two"]
    assert [call.messages for call in models.calls] == [["Begin."], []]


@pytest.mark.parametrize("output", [None, "said"])
def test_history_has_the_users_messages_and_the_workflows_outputs(chat, models, output):
    aside = llm("aside", visible=True)
    steps = (
        aside,
        prompted(*ASKS, history=2),
        llm("last"),
        assign("s", said="{user_input}!"),
    )
    talking = chat(canvas(seq(*steps[: 4 if output else 3]), output=output))
    outputs = [talking.say(text).output for text in "ABCD"]
    assert outputs[1:3] == (["B!", "C!"] if output else ["last 2", "last 3"])
    assert models.last(UNNAMED).turns == [
        *(("user", "B"), ("model", outputs[1]), ("user", "C"), ("model", outputs[2])),
        ("user", "Q: D"),
    ]


def test_history_has_the_answers_of_a_turn_joined(chat, models):
    models.script(**{UNNAMED: "Yes"})
    before, after = (
        node(id_, "answer", text=t) for id_, t in (("b", "So: "), ("c", "{x}!"))
    )
    talking = chat(
        canvas(seq(before, prompted(*ASKS, history=1, outputKey="x"), after))
    )
    talking.say("A")
    talking.say("B")
    assert models.last(UNNAMED).messages == ["A", "So: Yes!", "Q: B"]


@pytest.mark.parametrize(
    ("last", "after"),
    [
        (("user", "{extra?}"), []),
        (("system", "Be kind."), []),
        (("assistant", "Sure:"), ["Sure:", "Continue."]),
    ],
)
def test_history_comes_before_the_question(talk, models, last, after):
    talking = talk(canvas(prompted(*ASKS, last, history=1)))
    first = talking.say("A").output
    talking.say("B")
    assert models.last(UNNAMED).messages == ["A", first, "Q: B", *after]


def test_a_message_with_only_a_file_is_still_a_turn(talk, models):
    image = Part.from_bytes(data=b"\x89PNG\r\n\x1a\n", mime_type="image/png")
    shots = ("user", "1"), ("assistant", "one"), ("user", "{user_input}")
    talking = talk(canvas(prompted(*shots, history=1, attach=["user_files"])))
    first = talking.say([image]).output
    talking.say([image])
    sent = models.last(UNNAMED).messages
    assert sent[:4] == ["1", "one", "[Files, with no text.]", first]


def test_history_reaches_into_a_map(graph_chat, models):
    talking = graph_chat(canvas(each("[1]", prompted(*ASKS, history=5))))
    first = talking.say("A").output
    talking.say("B")
    assert models.last(UNNAMED).messages == ["A", first, "Q: B"]


@pytest.mark.parametrize(("history", "asked"), [(0, "C"), (1, "BC"), (9, "ABC")])
def test_a_cap_on_history_forgets_whole_turns(chat, models, history, asked):
    models.script(a=[calling("count"), "Counted."] * 3)
    talking = chat(canvas(llm("a", history=history, **COUNTS)), TOOLS)
    for text in "ABC":
        talking.say(text)
    call = models.last("a")
    assert [text for role, text in call.turns if role == "user" and text] == [*asked]
    assert len(call.calls) == len(call.results) == len(asked)


def test_a_prompt_with_nothing_in_it_fails(talk):
    with pytest.raises(Exception, match="each of its `messages` is empty"):
        talk(canvas(prompted(("user", "{user_input}")))).say(" ")


@pytest.mark.parametrize(
    ("entry", "found"),
    [
        (prompted(*ASKS), []),
        (prompted(*ASKS, input="Hi"), ["CONFLICTING_PROMPT"]),
        (llm("a", context="request", history=1), ["CONFLICTING_PROMPT"]),
        (prompted(("user", "{topic}")), ["IMPLICIT_INPUT"]),
        (prompted(("tool", "Hi")), ["MISSING_INSTRUCTION", "INVALID_FIELD"]),
        (prompted(*ASKS, history=-1), ["INVALID_FIELD"]),
    ],
)
def test_messages_are_checked(entry, found):
    assert codes(canvas(entry)) == found


def test_a_conversation_has_the_chosen_replies_of_every_round(chat, models):
    replies = {"first_draft": "user", "b": "assistant"}
    whole = {"role": "conversation", "content": "Q: {user_input}", "replies": replies}
    messages = [whole | {"last": 5}, {"role": "user", "content": "Judge."}]
    judge = node("b", "llm", messages=messages, modelConfig={"model": OPENAI})
    models.script(**{UNNAMED: ["No.", "Yes.", "No.", "Yes."]})
    rounds = loop(llm("first_draft"), llm("aside"), judge, maxIterations=2)
    talking = chat(canvas(rounds))
    talking.say("One")
    talking.say("Two")
    assert models.last(UNNAMED).turns == [
        ("model", "Yes."),
        ("user", "Q: Two"),
        ("user", "first_draft 3"),
        ("model", "No."),
        ("user", "first_draft 4"),
        ("user", "Judge."),
    ]


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "conversation", "replies": {"nobody": "user"}}],
        [{"role": "conversation"}, {"role": "conversation"}],
        [{"role": "user", "content": "Hi", "last": 2}],
    ],
)
def test_a_faulty_conversation_is_refused(messages):
    assert codes(canvas(node("a", "llm", messages=messages))) == ["CONFLICTING_PROMPT"]
