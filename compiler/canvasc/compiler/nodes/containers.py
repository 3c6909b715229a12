"""Containers run their children in sequence, in parallel, in rounds or for each element."""

from typing import Annotated, Literal

from pydantic import Field

from ..ir.schemas import LIST
from .config import ContainerConfig, RepeatingConfig
from .field_types import (
    AnyCase,
    Condition,
    Count,
    Expression,
    Formula,
    Key,
    KeysWritten,
    Mark,
)
from .form_hints import MORE, WORDS, labels, only_if
from .spec import NodeSpec


class LoopConfig(RepeatingConfig):
    """Children that run in rounds."""

    max_iterations: Count | None = Field(
        None, description="With no condition either, 3."
    )
    repeat_while: Condition = Field(
        "", alias="while", description="Goes on if this holds before a round."
    )


class ParallelConfig(ContainerConfig):
    """Children that run at the same time."""

    max_concurrency: Count | None = Field(
        None, description="The branches at once, if not all."
    )


class MapConfig(ContainerConfig):
    """Children that run once for each element of a list."""

    over: Annotated[Formula, Mark.REQUIRED] = Field(
        "", description="The list whose elements it goes through."
    )
    item: Key = Field(
        "item",
        alias="as",
        title="Element key",
        description="Holds the current element.",
    )
    index: Annotated[str, MORE] = Field(
        "", title="Index key", description="Holds its position, from 0."
    )
    max_concurrency: Annotated[Count, only_if(carry=False)] = Field(
        8, description="The elements at once."
    )
    on_error: Annotated[
        Literal["fail", "null", "skip"],
        AnyCase,
        labels(fail="Fail the map", null="Give null for it", skip="Leave it out"),
    ] = Field("fail", title="If an element fails")
    flatten: Annotated[bool, MORE] = Field(
        False, description="Joins the outputs that are lists."
    )
    carry: Annotated[KeysWritten, Mark.READS, MORE, WORDS] = Field(
        (), description="Keys that pass from each element to the next, and then out."
    )
    output: Expression = Field(
        "", description="Each element's output, if not its last reply."
    )
    output_key: str = Field("", description="The key that gets the list of outputs.")


SEQUENTIAL = NodeSpec(
    "sequential",
    ContainerConfig,
    "Runs its children one after another.",
    group="Containers",
)
PARALLEL = NodeSpec(
    "parallel",
    ParallelConfig,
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
