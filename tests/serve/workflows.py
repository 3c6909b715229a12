"""Small workflows for the tests of the API. Only `talk` calls a model."""

from ..support.canvases import canvas, human, llm, node, seq

STEPS = {
    "steps.py": """
import asyncio
from pathlib import Path


async def hold(state):
    while not Path(state["user_input"]).exists():
        await asyncio.sleep(0.005)


def fail(state):
    raise ValueError("inner detail")
"""
}


def _say(text, id_="say"):
    return node(id_, "answer", text=text)


def _step(name, **config):
    return node(name, "custom", function=f"steps.py:{name}", **config)


ECHO = canvas(_say("You said {user_input}"), name="echo")
TALK = canvas(seq(llm("think", key="plan"), llm("reply")), name="talk")
# It goes on until the file that its message names has been made.
HELD = canvas(seq(_step("hold"), _say("Released")), name="held")
BROKEN = canvas(_step("fail"), name="broken")
ASKING = canvas(
    seq(
        _say("Well. ", "greet"),
        human("size", "Which size?", "size", choices=["S", "L"]),
        _say("Size {size}"),
    ),
    name="asking",
)
REFUND = canvas(
    seq(
        human("approve", "Refund the secret sum?", "verdict", ask="reviewer"),
        _say("Refund: {verdict}"),
    ),
    name="refund",
)
TYPED = canvas(
    _say("{plan} {seats} {note?}"),
    name="typed",
    inputs={
        "plan": {"type": "string", "enum": ["free", "pro"], "description": "The tier."},
        "seats": {"type": "integer", "default": 3},
        "note": {"type": "string", "maxLength": 5, "required": False},
        "extra": {"type": "object", "required": False},
    },
)
READING = canvas(
    seq(
        node("read", "document", file="paper or user_files", outputKey="text"),
        _say("{text}"),
    ),
    name="reading",
    inputs={
        "paper": {"type": "file", "required": False},
        "photos": {"type": "files", "required": False},
    },
)
