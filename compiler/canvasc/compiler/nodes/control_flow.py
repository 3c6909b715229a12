"""These nodes decide or mark where a run goes, and do no work of their own."""

from typing import Annotated, Literal

from pydantic import Field

from .config import Config, ContainerConfig
from .field_types import (
    AnyCase,
    Condition,
    KeysRead,
    Language,
    LenientStr,
)
from .form_hints import MORE, WORDS, labels, one_of, only_if, python_picker
from .spec import NodeSpec


class ConditionConfig(ContainerConfig):
    """A choice between branches."""

    condition: Annotated[
        LenientStr, Language.BRANCHING, one_of("Decides by", "If / else")
    ] = Field("", description="Such as `score >= 4`.")
    switch: Annotated[
        str, Language.BRANCHING, one_of("Decides by", "Switch on a value")
    ] = Field("", description="A value, with a branch for each case.")
    router: Annotated[
        str, one_of("Decides by", "A Python function"), python_picker("router")
    ] = Field("", description="A `file.py:function` that names the branch.")
    reads: Annotated[KeysRead | None, MORE, only_if(router=True), WORDS] = Field(
        None, title="Keys read", description="If not all of them."
    )


class ExitConfig(Config):
    """Leaves a loop or the workflow."""

    scope: Annotated[
        Annotated[Literal["loop", "workflow"], AnyCase] | None,
        labels(loop="The loop", workflow="The workflow"),
    ] = Field(None, title="Leaves", description="By default the loop, if it is in one.")
    when: Condition = Field("", description="Without it, always.")


CONDITION = NodeSpec(
    "condition", ConditionConfig, "Takes one of its branches.", group="Flow"
)
NOOP = NodeSpec(
    "noop",
    Config,
    "Does nothing: a placeholder.",
    group="Flow",
    runs="nodes.noop:NoopAgent",
)
START = NodeSpec(
    "start",
    Config,
    "Marks where a graph begins.",
    group="Flow",
    runs="nodes.noop:NoopAgent",
    is_terminal=True,
)
# Inside a container, an `end` is lowered as an exit from the workflow.
END = NodeSpec(
    "end",
    Config,
    "Ends its path, or inside a container the workflow.",
    group="Flow",
    runs="nodes.noop:NoopAgent",
    is_terminal=True,
)
EXIT = NodeSpec(
    "exit", ExitConfig, "Leaves a loop or the workflow.", group="Flow", is_terminal=True
)
