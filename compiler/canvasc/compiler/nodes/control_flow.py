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
from .spec import NodeSpec


class ConditionConfig(ContainerConfig):
    """A choice between branches."""

    condition: Annotated[LenientStr, Language.BRANCHING] = Field(
        "", description="For an if/else: `score >= 4`."
    )
    switch: Annotated[str, Language.BRANCHING] = Field(
        "", description="Or a value, with a branch for each case."
    )
    router: str = Field("", description="Or a `file.py:function` that chooses.")
    reads: KeysRead | None = Field(None, description="The router's keys.")


class ExitConfig(Config):
    """Leaves a loop or the workflow."""

    scope: Annotated[Literal["loop", "workflow"], AnyCase] | None = Field(
        None, description="By default the loop, if it is in one."
    )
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
