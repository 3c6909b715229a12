"""A `subflow` node runs another canvas."""

from typing import Annotated

from pydantic import Field

from ..ir.schemas import ANYTHING
from .config import Config
from .field_types import (
    Formula,
    Key,
    Mark,
)
from .spec import NodeSpec


class SubflowConfig(Config):
    """Another canvas, with a state of its own."""

    canvas: Annotated[str, Mark.REQUIRED] = Field(
        "", description="Its path from this file."
    )
    inputs: dict[Key, Formula] | None = Field(
        None, description="Its keys, each with an expression of ours."
    )
    output_key: str = Field("", description="The key that gets its output.")


SUBFLOW = NodeSpec(
    "subflow",
    SubflowConfig,
    "Runs another canvas.",
    output=ANYTHING,
    effect="nested",
    needs_workflow=True,
)
