"""A `template` node and an `answer` node each render a text, and call no model."""

from typing import Annotated

from pydantic import Field

from ..ir.schemas import TEXT
from .config import Config
from .field_types import Mark, Template
from .spec import NodeSpec


class TemplateConfig(Config):
    """Text that is rendered from the state, with no model."""

    template: Annotated[Template, Mark.REQUIRED] = Field(
        "", description="The text to render."
    )
    output_key: str = Field("", description="The key that gets the text.")


class AnswerConfig(Config):
    """Text that is said to the user at once, while the workflow goes on."""

    text: Annotated[Template, Mark.REQUIRED] = Field(
        "", description="What the user is told."
    )


TEMPLATE = NodeSpec(
    "template",
    TemplateConfig,
    "Renders a text from the state, with no model.",
    output=TEXT,
    voice="exact",
    runs="nodes.text:TemplateAgent",
)
ANSWER = NodeSpec(
    "answer",
    AnswerConfig,
    "Says a text to the user at once, and goes on.",
    output=TEXT,
    voice="exact",
    runs="nodes.answer:AnswerAgent",
)
