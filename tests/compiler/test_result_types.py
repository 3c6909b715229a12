"""A TypedDict that a function returns tells `check` which fields its result has."""

import pytest

import canvasc

TYPES = """
import functools
from typing import NotRequired, TypedDict

class Sum(TypedDict):
    total: int

Spelt = TypedDict("Spelt", {"total": int, "a-b": str})

class Loose(TypedDict):
    total: NotRequired[int]

def kept(function):
    return functools.wraps(function)(lambda: function())

def changed(function):
    return lambda: {"totl": 1}
"""


@pytest.mark.parametrize(
    ("definition", "is_known"),
    [
        ("def add() -> Sum", True),
        ("async def add() -> Spelt", True),
        ("@kept\ndef add() -> Sum", True),
        ("@changed\ndef add() -> Sum", False),
        ("def add() -> Loose", False),
        ("def add() -> dict", False),
    ],
)
def test_a_misspelt_field_is_found(tmp_path, definition, is_known):
    (tmp_path / "steps.py").write_text(f"{TYPES}\n{definition}: ...")
    config = {"function": "steps.py:add", "arguments": {}, "outputKey": "added"}
    canvas = {
        "name": "Sums",
        "rootAgentId": "add",
        "output": "[added.total, added.totl]",
        "nodes": [{"id": "add", "type": "custom", "data": {"config": config}}],
    }
    found = canvasc.check(canvas, folder=tmp_path)
    assert ["totl" in fault.message for fault in found] == ([True] if is_known else [])
