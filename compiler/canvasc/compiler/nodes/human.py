"""A `human` node makes the run wait for a person's answer."""

from typing import Annotated, Literal

from pydantic import Field

from ..ir.schemas import Scalar, Schema
from .config import Config
from .field_types import (
    AnyCase,
    LenientStr,
    Mark,
    Template,
)
from .form_hints import WORDS, labels
from .spec import NodeSpec


class HumanConfig(Config):
    """A question that the run waits for a person to answer."""

    prompt: Annotated[Template, Mark.REQUIRED] = Field("", description="The question.")
    choices: Annotated[tuple[LenientStr, ...], WORDS] = Field(
        (), description="Without them, any text is an answer."
    )
    ask: Annotated[
        Literal["user", "reviewer"],
        AnyCase,
        labels(user="The user", reviewer="A reviewer"),
    ] = Field("user", description="Who has to answer.")
    output_key: str = Field("", description="The key that gets the answer.")


def _answer(config: HumanConfig) -> Schema:
    return Scalar("string", choices=config.choices)


HUMAN = NodeSpec(
    "human",
    HumanConfig,
    "Waits for a person's answer.",
    output=_answer,
    voice="person",
    effect="person",
    runs="nodes.human:HumanAgent",
    needs_workflow=True,
)
