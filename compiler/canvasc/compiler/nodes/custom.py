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
from .form_hints import (
    MORE,
    WORDS,
    keys_from,
    labels,
    one_of,
    only_if,
    python_picker,
    when_empty,
)
from .spec import NodeSpec


def _none_if_unset(value: Any) -> Any:
    return None if value in ("", []) else value


class CustomConfig(Config):
    """A Python function, a hand-written agent or ADK node, or keys set with no Python."""

    # With `"arguments": {}` a function is called with nothing, and not with the state.
    keeps_empty = frozenset(["arguments"])

    function: Annotated[
        str,
        PythonRef("function"),
        one_of("Action", "Call a Python function"),
        python_picker("plain"),
    ] = Field("", description="A `file.py:function`.")
    arguments: Annotated[
        dict[Key, Formula] | None,
        BeforeValidator(_none_if_unset),
        only_if(function=True),
        keys_from("function"),
        when_empty("Call it with nothing"),
    ] = Field(None, description="As expressions. With none, it is given the state.")
    assign: Annotated[
        Annotated[dict[Key, Formula], Mark.WRITES] | None,
        one_of("Action", "Set keys to expressions"),
    ] = Field(None, description="Keys and their values, such as `count + 1`.")
    assignments: Annotated[
        Annotated[dict[Key, TemplateData], Mark.WRITES] | None,
        one_of("Action", "Set keys to text or data"),
    ] = Field(
        None, alias="set", description="Keys and their values, such as `Dear {name}`."
    )
    unset: Annotated[KeysWritten, one_of("Action", "Unset keys"), WORDS] = Field(
        (), description="The keys that it clears."
    )
    agent_class: Annotated[
        str,
        PythonRef("class"),
        one_of("Action", "Run an ADK agent class"),
        python_picker("class"),
    ] = Field("", description="A subclass of `BaseAgent`.")
    args: Annotated[
        dict[str, Any] | None,
        only_if(function=False, assign=False, set=False, unset=False),
    ] = Field(None, title="Keywords", description="What it is made with.")
    adk_node: Annotated[
        str,
        PythonRef("node"),
        one_of("Action", "Run an ADK node"),
        python_picker("node"),
    ] = Field("", description="An agent, a workflow or a function written for ADK.")
    node_name: Annotated[str, MORE, only_if(adkNode=True)] = Field(
        "", description="Runs this agent from inside it."
    )
    route_key: Annotated[str, Mark.WRITES, MORE, only_if(adkNode=True)] = Field(
        "", description="Gets the route that it names."
    )
    question_key: Annotated[str, Mark.WRITES, MORE, only_if(adkNode=True)] = Field(
        "", description="Gets its question, for a node that asks a person."
    )
    context: Annotated[
        Literal["conversation", "branch"],
        AnyCase,
        MORE,
        only_if(adkNode=True),
        labels(conversation="The whole conversation", branch="Its own branch"),
    ] = Field("conversation", description="What it sees.")
    visible: Annotated[bool, MORE, only_if(adkNode=True)] = Field(
        False,
        title="Show its messages to the user",
        description="Even if they are not the output.",
    )
    reads: Annotated[
        KeysRead | None, MORE, only_if(function=True, arguments=False), WORDS
    ] = Field(None, title="Keys read", description="If not all of them.")
    outputs: Annotated[
        KeysWritten,
        only_if(arguments=False, assign=False, set=False, unset=False),
        WORDS,
    ] = Field((), title="Outputs", description="The keys that it writes.")
    output_key: Annotated[str, only_if(assign=False, set=False, unset=False)] = Field(
        "", description="The key that gets its result."
    )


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
