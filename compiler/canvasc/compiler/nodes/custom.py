"""A `custom` node runs the user's Python, or sets keys.

The field that is given chooses one of its forms, and each form has a spec of its own.
"""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ..ir.schemas import ANYTHING
from .config import Config
from .field_types import (
    AnyCase,
    Formula,
    Key,
    KeysRead,
    KeysWritten,
    Mark,
    PythonRef,
    TemplateData,
)
from .spec import NodeSpec


def _none_if_unset(value: Any) -> Any:
    return None if value in ("", []) else value


class CustomConfig(Config):
    """A Python function, a hand-written agent or ADK node, or keys set with no Python."""

    # With `"arguments": {}` a function is called with nothing, and not with the state.
    keeps_empty = frozenset(["arguments"])

    function: Annotated[str, PythonRef("function")] = Field(
        "", description="A `file.py:function` of the state."
    )
    arguments: Annotated[dict[Key, Formula] | None, BeforeValidator(_none_if_unset)] = (
        Field(None, description="Its keywords, as expressions, in place of the state.")
    )
    assign: Annotated[dict[Key, Formula], Mark.WRITES] | None = Field(
        None, description="Or keys and their values, as expressions."
    )
    assignments: Annotated[dict[Key, TemplateData], Mark.WRITES] | None = Field(
        None, alias="set", description="Or keys and their values, as templates."
    )
    unset: KeysWritten = Field((), description="Or keys that it makes unset.")
    agent_class: Annotated[str, PythonRef("class")] = Field(
        "", description="Or a subclass of `BaseAgent`."
    )
    args: dict[str, Any] | None = Field(None, description="The class's keywords.")
    adk_node: Annotated[str, PythonRef("node")] = Field(
        "", description="Or what was written for ADK."
    )
    node_name: str = Field("", description="Runs this agent from inside that.")
    route_key: Annotated[str, Mark.WRITES] = Field(
        "", description="Gets the route that it names."
    )
    question_key: Annotated[str, Mark.WRITES] = Field(
        "", description="Gets the message of its `RequestInput`, for a `human` node."
    )
    context: Annotated[Literal["conversation", "branch"], AnyCase] = Field(
        "conversation", description="With `branch`, it sees no other parallel branch."
    )
    visible: bool = Field(
        False,
        description="Says its messages to the user, even if they are not the output.",
    )
    reads: KeysRead | None = Field(None, description="The function's keys, if not all.")
    outputs: KeysWritten = Field((), description="The keys that it writes.")
    output_key: str = Field("", description="The key that gets its `result`.")


_CUSTOM = NodeSpec("custom", CustomConfig, "Runs your Python, or sets keys.")

STEP = replace(
    _CUSTOM,
    output=ANYTHING,
    voice="exact",
    effect="python",
    runs="nodes.step:StepAgent",
    arguments={"function": "function", "reads": "reads", "outputs": "outputs"},
)
FUNCTION = replace(
    STEP,
    runs="nodes.function:FunctionAgent",
    arguments={"function": "function", "arguments": "arguments"},
    keyword_for_reads="reads",
    python_role="plain",
)
AGENT_CLASS = replace(_CUSTOM, output=ANYTHING, voice="exact", effect="agent")
ADK_NODE = replace(AGENT_CLASS, has_unchecked_writes=True)
SET = replace(_CUSTOM, runs="nodes.assign:SetAgent", arguments={"values": "set"})
ASSIGN = replace(
    _CUSTOM, runs="nodes.assign:AssignAgent", arguments={"values": "assign"}
)
UNSET = replace(_CUSTOM, runs="nodes.assign:UnsetAgent", arguments={"keys": "unset"})

CUSTOM = replace(
    _CUSTOM,
    forms={
        "arguments": FUNCTION,
        "function": STEP,
        "agentClass": AGENT_CLASS,
        "adkNode": ADK_NODE,
        "set": SET,
        "assign": ASSIGN,
        "unset": UNSET,
    },
)
