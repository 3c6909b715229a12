"""Tests `outputDefaults` and `invalidKey`, which mend a reply that breaks its schema."""

import pytest

from ..support.canvases import canvas, codes, llm

SCHEMA = {
    "type": "object",
    "properties": {
        "kind": {"enum": ["trip", "stay"]},
        "days": {"type": "integer"},
        "towns": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["kind", "days"],
}
DEFAULTS = {"kind": "trip", "days": 0, "towns": []}


def asking(**config):
    config = {"outputSchema": SCHEMA, "outputDefaults": DEFAULTS} | config
    return canvas(llm("a", key="x", **config))


def test_a_reply_is_mended_in_one_call_and_its_faults_are_stored(chat, models):
    talk = chat(asking(invalidKey="why"))
    fitting = {"kind": "stay", "days": 2, "towns": ["Oslo"]}
    unfit = 'Here: {"kind": "cruise", "days": "3", "towns": ["Oslo", 4]}. Enjoy!'
    models.script(a=[unfit, fitting, {"days": None}, "No idea", ""])
    state = talk.say().state
    assert state["x"] == {"kind": "trip", "days": 3, "towns": ["Oslo"]}
    assert all(f"{name}: " in state["why"] for name in DEFAULTS)
    assert talk.say().state == {"x": fitting}
    state = talk.say().state
    assert state["x"] == DEFAULTS and "days: it was left out" in state["why"]
    for _ in range(2):
        state = talk.say().state
        assert state == {"x": DEFAULTS, "why": "the reply has no JSON object"}
    assert len(models.calls) == 5


def test_what_the_defaults_cannot_mend_is_sent_back_and_then_fails(graph_chat, models):
    models.script(a=["No idea", {"kind": "stay"}])
    with pytest.raises(Exception, match="twice: days: Field required"):
        graph_chat(asking(outputDefaults={"kind": "trip"})).say()


def test_defaults_are_for_the_fields_of_a_schema():
    assert codes(asking(outputDefaults={"kinds": "trip"})) == ["INVALID_FIELD"]
    assert codes(asking(outputDefaults=None, invalidKey="why")) == ["INVALID_FIELD"]
