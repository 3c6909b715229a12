"""Tests how templates are rendered."""

import asyncio

import pytest
from google.genai.types import Part

from ..support.canvases import assign, canvas, llm, node, seq

INPUTS = {
    "k": {"type": "string", "default": "V"},
    "obj": {"default": {"a": {"b": [1, True, None]}, "é": "ü"}},
    "tricky": {"type": "string", "default": "{k} {{k}}"},
    "nothing": {"default": None},
}


@pytest.mark.parametrize(
    ("template", "rendered"),
    [
        ("{k} {{k}} { k } {{ k }}", "V V V V"),
        (r"\{k} \{{k}} \{ k } \{ other }", r"{k} {{k}} { k } \{ other }"),
        ('{"a": {k}} {"b": "{k}"}', '{"a": V} {"b": "V"}'),
        (
            "${HOME} ${k} {} {0} {a b} { return }",
            "${HOME} ${k} {} {0} {a b} { return }",
        ),
        ("{obj}", '{"a": {"b": [1, true, null]}, "é": "ü"}'),
        ("{obj.a.b} {obj.é} [{obj.no?}]", "[1, true, null] ü []"),
        ("{tricky}", "{k} {{k}}"),
        ("[{absent?}{nothing}{user:name?}{artifact.notes.txt?}]", "[]"),
    ],
)
def test_rendering(run, models, template, rendered):
    run(canvas(seq(llm("a", template)), inputs=INPUTS))
    assert models.last("a").instruction == rendered


def test_an_artifact_is_read_as_adk_reads_it(chat, models):
    talk = chat(canvas(seq(llm("a", "Notes: {artifact.user:notes.txt}"))))
    saving = talk.artifacts.save_artifact(
        app_name=talk.app_name,
        user_id="user",
        filename="user:notes.txt",
        artifact=Part(text="N1"),
    )
    asyncio.run(saving)
    talk.say()
    assert "N1" in models.last("a").instruction


def test_temp_keys_last_for_the_turn_and_are_not_stored(run, models):
    result = run(canvas(seq(llm("a", key="temp:x"), llm("b", "{temp:x}"))))
    assert (models.last("b").instruction, result.state) == ("a 1", {})


def test_set_keeps_json_data_and_fills_in_from_the_state_before_it(run):
    values = {"k": "new", "old": "{k}", "data": {"snake_case": ["", "{k}", 0, {}]}}
    result = run(canvas(assign("a", **values), inputs={"k": INPUTS["k"]}))
    assert result.state == {
        "k": "new",
        "old": "V",
        "data": {"snake_case": ["", "V", 0, {}]},
    }


def test_a_missing_instruction_is_made_from_text_that_stays_text(run, models):
    run(
        canvas(
            seq(
                node("a", "llm", description=r"Use {k} \{k}"),
                node("b", "llm", label="{k}"),
            )
        )
    )
    assert models.last("a").instruction == r"Use {k} \{k}"
    assert models.last("k").instruction.endswith("{k}")
