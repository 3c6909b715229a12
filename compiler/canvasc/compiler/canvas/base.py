"""The base class and the field types of the format's pydantic models."""

import json
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Part(BaseModel):
    """One JSON object of the format."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        # A canvas pays only for the kinds of node that it has.
        defer_build=True,
        frozen=True,
    )

    # What editors save for their own use.
    ignored: ClassVar[frozenset[str]] = frozenset()
    # Fields in which null, "" and [] are values, and do not mean "unset".
    keeps_empty: ClassVar[frozenset[str]] = frozenset()


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")  # noqa: TRY004 - pydantic needs it
    return value


def _boolean_as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _data_as_text(value: Any) -> Any:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def any_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(any_case)
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
# Conditions and edge labels, which people also write as a bare true or false.
Phrase = Annotated[str, BeforeValidator(_boolean_as_text)]
# An expression, which for a literal people also write as the JSON value.
Formula = Annotated[str, BeforeValidator(_data_as_text, json_schema_input_type=Any)]
Refs = Annotated[
    tuple[str, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])
]
Key = Annotated[str, Field(min_length=1)]

# An editor chooses a field's control by its `format`, which says what the text is.
TEMPLATE = Field(json_schema_extra={"format": "template"})
EXPRESSION = Field(json_schema_extra={"format": "expression"})
NODE_ID = Field(json_schema_extra={"format": "node-id"})
# Another spelling, or an editor's own field. The keyword is VS Code's.
UNUSUAL = Field(json_schema_extra={"doNotSuggest": True})
Template = Annotated[str, TEMPLATE]
Expression = Annotated[Phrase, EXPRESSION]
