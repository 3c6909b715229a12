"""A `custom` node runs the user's Python, or sets keys.

The field that is given chooses one of four forms, and each form has a spec of its own.
"""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ..ir.schemas import ANYTHING
from .config import Config
from .field_types import (
    Key,
    KeysRead,
    KeysWritten,
    Mark,
    PythonRef,
    TemplateData,
)
from .spec import NodeSpec


class CustomConfig(Config):
    """A Python function, a hand-written agent or ADK node, or keys set from templates."""

    function: Annotated[str, PythonRef("function")] = Field(
        "", description="A `file.py:function` of the state."
    )
    assignments: Annotated[dict[Key, TemplateData], Mark.WRITES] | None = Field(
        None, alias="set", description="Or keys and their values, with no Python."
    )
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
AGENT_CLASS = replace(_CUSTOM, output=ANYTHING, voice="exact", effect="agent")
ADK_NODE = replace(AGENT_CLASS, has_unchecked_writes=True)
SET = replace(_CUSTOM, runs="nodes.assign:SetAgent", arguments={"values": "set"})

CUSTOM = replace(
    _CUSTOM,
    forms={
        "function": STEP,
        "agentClass": AGENT_CLASS,
        "adkNode": ADK_NODE,
        "set": SET,
    },
)
