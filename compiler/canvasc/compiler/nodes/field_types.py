"""These are the base class and the field types of the format's pydantic models.

A field's annotations say how it is parsed and checked, so declaring it is all that a new
field needs.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, PydanticCustomError

JINJA_SUFFIXES = (".j2", ".jinja")


class JsonModel(BaseModel):
    """A part is one JSON object of the format."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        # A canvas pays only for the kinds of node that it has.
        defer_build=True,
        frozen=True,
    )

    # Editors save these fields for their own use.
    ignored: ClassVar[frozenset[str]] = frozenset()
    # In these fields null, "" and [] are values, and do not mean "unset".
    keeps_empty: ClassVar[frozenset[str]] = frozenset()


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")  # noqa: TRY004 - pydantic needs it
    return value


def _boolean_as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _data_as_text(value: Any) -> Any:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def any_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


@dataclass(frozen=True)
class TemplateObject:
    """This is a template that is written as `{"file": PATH}` or as `{"jinja": TEXT}`."""

    form: Literal["file", "jinja"]
    text: str
    # It is true inside JSON data, where the same object may also be meant as data.
    is_in_data: bool = False

    @property
    def is_jinja(self) -> bool:
        return self.form == "jinja" or self.text.strip().lower().endswith(
            JINJA_SUFFIXES
        )


# This returns the text of a template, which may be in a file.
TextOf = Callable[[TemplateObject], str]


def _template_object(value: Any, is_in_data: bool) -> TemplateObject | None:
    if isinstance(value, dict) and len(value) == 1:
        [(form, text)] = value.items()
        if form in ("file", "jinja") and isinstance(text, str):
            return TemplateObject(form, text, is_in_data)
    return None


def _as_template(value: Any, as_text: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, dict):
        return as_text(value)
    if found := _template_object(value, is_in_data=False):
        return found
    raise PydanticCustomError("template_type", "it should be a template")


def _with_template_objects(data: Any) -> Any:
    """Returns JSON data with a `TemplateObject` for each object that looks like one."""
    if found := _template_object(data, is_in_data=True):
        return found
    if isinstance(data, dict):
        return {key: _with_template_objects(item) for key, item in data.items()}
    if isinstance(data, list):
        return [_with_template_objects(item) for item in data]
    return data


def _object_with(name: str, description: str) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: {"type": "string", "description": description}},
        "required": [name],
        "additionalProperties": False,
    }


_TEMPLATE_FORMS = [
    {"type": "string"},
    _object_with(
        "file", "A file with the template. A `.j2` or `.jinja` file is Jinja."
    ),
    _object_with("jinja", "A Jinja template."),
]


class Language(Enum):
    """The strings of a field that is annotated with one of these are parsed and checked."""

    # It is text with `{key}` placeholders.
    TEMPLATE = auto()
    # It is an expression that is true or false.
    CONDITION = auto()
    # It is an expression for any value.
    VALUE = auto()
    # It is an expression that is parsed together with the node's edges.
    BRANCHING = auto()

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        """An editor chooses the field's control by its `format`."""
        is_template = self is Language.TEMPLATE
        return handler(schema) | {"format": "template" if is_template else "expression"}


class Mark(Enum):
    """These annotations tell the checks what a field is for."""

    # A node that leaves it out is reported, and is still checked.
    REQUIRED = auto()
    # It names keys that the node reads.
    READS = auto()
    # It names keys that the node writes. If it is an object, its own keys do.
    WRITES = auto()
    # People are tempted to put a secret in it, so its values are also judged by their names.
    MAY_HOLD_SECRET = auto()


class PythonRef(NamedTuple):
    """This annotation says that a field names the user's Python, as in `steps.py:clean`."""

    role: Literal["function", "class", "node"]


AnyCase = BeforeValidator(any_case)
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Integer = Annotated[int, BeforeValidator(_not_boolean)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
# People write some text, such as an edge's label, as a bare true or false.
LenientStr = Annotated[str, BeforeValidator(_boolean_as_text)]
# A single string stands for a list of one.
Refs = Annotated[
    tuple[str, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])
]
Key = Annotated[str, Field(min_length=1)]
KeysRead = Annotated[tuple[Key, ...], Mark.READS]
KeysWritten = Annotated[tuple[Key, ...], Mark.WRITES]

Template = Annotated[
    str | TemplateObject,
    GetPydanticSchema(lambda _, schema_of: schema_of(str)),
    WrapValidator(_as_template),
    WithJsonSchema({"anyOf": _TEMPLATE_FORMS}),
    Language.TEMPLATE,
]
# This is any JSON value, with a template in the place of each string.
TemplateData = Annotated[Any, AfterValidator(_with_template_objects), Language.TEMPLATE]
Condition = Annotated[LenientStr, Language.CONDITION]
Expression = Annotated[LenientStr, Language.VALUE]
# This expression may also be written as a JSON value, which is then a literal.
Formula = Annotated[
    str, BeforeValidator(_data_as_text, json_schema_input_type=Any), Language.VALUE
]
