"""A `retrieve` node searches the canvas's knowledge bases."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from ..ir.schemas import TEXT, Collection, Property, Record, Scalar
from .config import Config
from .field_types import Count, Mark, Refs, Template
from .form_hints import control, picker
from .spec import NodeSpec

_PASSAGE_FIELDS = {"content": TEXT, "source": TEXT, "score": Scalar("number")}
_PASSAGE = Record(
    "Passage",
    "",
    {name: Property(type_, True, "", None) for name, type_ in _PASSAGE_FIELDS.items()},
    "forbid",
)


class RetrieveConfig(Config):
    """A search for the passages that match a query best."""

    bases: Annotated[Refs, Mark.REQUIRED, picker("knowledge")] = Field(
        (),
        alias="from",
        title="Knowledge",
        description="The canvas's knowledge bases to search.",
    )
    query: Annotated[Template, control("line")] = Field(
        "", description="By default, `{user_input}`."
    )
    top_k: Count = Field(4, title="Top K", description="The most passages to return.")
    output_key: str = Field("", description="The key that gets the passages.")

    @model_validator(mode="before")
    @classmethod
    def _with_query(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Writes the default out, because only given templates are parsed for their keys."""
        return {"query": "{user_input}"} | fields


RETRIEVE = NodeSpec(
    "retrieve",
    RetrieveConfig,
    "Finds passages in knowledge bases.",
    output=Collection("array", _PASSAGE),
    voice="exact",
    effect="local",
    runs="nodes.retrieve:RetrieveAgent",
)
