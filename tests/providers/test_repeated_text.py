"""A request has no long text twice, and loses none by that."""

import json

from google.adk.models.llm_request import LlmRequest
from google.genai.types import Content, Part

from canvasc.shim.adk_compat import QUOTE_BEGIN, QUOTE_END, QUOTING_NOTE
from canvasc.shim.llm.repeated_text import without_repeats

from ..support.canvases import canvas, llm, seq
from ..support.running import BspChat

LONG = " ".join(f"word{number}" for number in range(100))


def quoting(text, *files):
    quote = Part(text=f"[a] said:\n{QUOTE_BEGIN}\n{text}\n{QUOTE_END}")
    return Content(role="user", parts=[Part(text=QUOTING_NOTE), quote, *files])


def sent(instruction, *contents):
    """Returns the texts of each message, after checking that the original is unchanged."""
    request = LlmRequest(contents=contents)
    request.append_instructions([instruction])
    before = request.model_dump()
    trimmed = without_repeats(request)
    assert request.model_dump() == before
    return [[part.text for part in content.parts] for content in trimmed.contents]


def test_a_pointer_has_both_ends_of_the_reply_between_the_markers():
    [[note, pointer]] = sent(f"Use {LONG}.", quoting(LONG + "\n"))
    assert note == QUOTING_NOTE
    assert pointer == (
        "[a] said this, which your instructions quote in full:\n"
        f"{QUOTE_BEGIN}\n{LONG[:40]} [...] {LONG[-40:]}\n{QUOTE_END}"
    )


def test_a_reply_stays_if_it_is_short_or_is_quoted_only_in_part():
    [[_, partly], [short]] = sent(LONG[:-1], quoting(LONG), quoting(LONG[:399]))
    assert LONG in partly
    assert LONG[:399] in short


def test_what_the_user_and_the_model_itself_have_said_stays():
    said = [Content(role=role, parts=[Part(text=LONG)]) for role in ("user", "model")]
    assert sent(LONG, *said) == [[LONG], [LONG]]


def test_a_file_keeps_its_own_note():
    picture = Part.from_bytes(data=b"x", mime_type="image/png")
    messages = sent("Go.", quoting("1"), quoting("2"), quoting("3", picture))
    assert [QUOTING_NOTE in texts for texts in messages] == [True, False, True]


def test_a_reply_with_a_schema_is_found_as_the_template_writes_it(build, models):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    models.script(a=json.dumps({"text": LONG}, indent=2))
    drawn = canvas(seq(llm("a", key="x", outputSchema=schema), llm("b", "Use {x}")))
    BspChat(build(drawn)).say()
    assert str(models.last("b").body).count(LONG) == 1


def test_a_reply_stays_if_a_callback_has_taken_it_from_the_instruction(build, models):
    code = (
        "def replace(callback_context, llm_request):\n"
        "    config = llm_request.config\n"
        "    config.system_instruction = config.system_instruction.replace('word', '')\n"
    )
    reader = llm("b", "Use {x}", callbacks={"beforeModel": "hooks.py:replace"})
    models.script(a=LONG)
    BspChat(build(canvas(seq(llm("a", key="x"), reader)), {"hooks.py": code})).say()
    assert models.last("b").shown == ["Hello", LONG]
