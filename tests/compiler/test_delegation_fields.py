"""The fields that say how a model uses its tools and sub-agents are checked."""

import pytest

from ..support.canvases import canvas, codes, llm

MESSAGES = [{"role": "user", "content": "Hi"}]
FILES = {"steps.py": "def wait(): ...\ndef text(context): ..."}


@pytest.mark.parametrize(
    ("config", "helper", "code"),
    [
        ({"handoffTo": ["parent"]}, {}, "INVALID_HANDOFF"),
        ({"longRunning": ["helper"]}, {}, "INVALID_TOOL"),
        ({"returnDirect": ["agent:helpr"]}, {}, "INVALID_TOOL"),
        ({"toolName": "desk"}, {}, "INVALID_TOOL"),
        ({}, {"toolName": "two words"}, "INVALID_TOOL"),
        ({"instructionFrom": "steps.py:gone"}, {}, "INVALID_REF"),
        (
            {
                "instruction": "",
                "instructionFrom": "steps.py:text",
                "messages": MESSAGES,
            },
            {},
            "CONFLICTING_PROMPT",
        ),
    ],
)
def test_a_field_that_can_have_no_effect_is_refused(config, helper, code):
    desk = llm("desk", tools=["agent:helper"], **config)
    assert codes(canvas(desk, llm("helper", **helper)), FILES) == [code]


def test_a_tool_name_cannot_be_that_of_another_tool():
    desk = llm("desk", tools=["agent:helper", "steps.py:wait"])
    drawn = canvas(desk, llm("helper", toolName="wait"))
    assert codes(drawn, FILES) == ["INVALID_TOOL"]


def test_a_long_running_function_needs_the_target_workflow():
    desk = llm("desk", tools=["steps.py:wait"], longRunning=["wait"])
    assert codes(canvas(desk), FILES) == []
    assert codes(canvas(desk, target="agents"), FILES) == ["WRONG_TARGET"]
