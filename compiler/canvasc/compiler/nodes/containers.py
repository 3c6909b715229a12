"""Containers run their children in sequence, in parallel, in rounds or for each element."""

from typing import Annotated

from pydantic import Field

from ..ir.schemas import LIST
from .config import ContainerConfig, RepeatingConfig
from .field_types import (
    Condition,
    Count,
    Expression,
    Formula,
    Key,
    Mark,
)
from .spec import NodeSpec


class LoopConfig(RepeatingConfig):
    """Children that run in rounds."""

    max_iterations: Count | None = Field(
        None, description="With no condition either, 3."
    )
    repeat_while: Condition = Field(
        "", alias="while", description="Tested before each round."
    )


class MapConfig(ContainerConfig):
    """Children that run once for each element of a list."""

    over: Annotated[Formula, Mark.REQUIRED] = Field("", description="The list.")
    item: Key = Field("item", alias="as", description="The key of the element.")
    max_concurrency: Count = Field(8, description="The elements at once.")
    output: Expression = Field("", description="Each element's output.")
    output_key: str = Field("", description="The key that gets the list of outputs.")


SEQUENTIAL = NodeSpec(
    "sequential",
    ContainerConfig,
    "Runs its children one after another.",
    group="Containers",
)
PARALLEL = NodeSpec(
    "parallel",
    ContainerConfig,
    "Runs its children at the same time.",
    group="Containers",
)
LOOP = NodeSpec("loop", LoopConfig, "Runs its children in rounds.", group="Containers")
MAP = NodeSpec(
    "map",
    MapConfig,
    "Runs its children for each element of a list.",
    group="Containers",
    output=LIST,
    effect="nested",
    needs_workflow=True,
)
