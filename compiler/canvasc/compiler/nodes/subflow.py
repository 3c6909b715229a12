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
from .form_hints import keys_from, picker
from .spec import NodeSpec


class SubflowConfig(Config):
    """Another canvas, with a state of its own."""

    canvas: Annotated[str, Mark.REQUIRED, picker("canvas")] = Field(
        "", description="Its path from this file."
    )
    inputs: Annotated[dict[Key, Formula] | None, keys_from("canvas")] = Field(
        None, description="Its inputs, each with an expression from here."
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
