"""The types of state: what a key may hold, as far as that is known before the run.

A type is a `Value`, which has a schema and a voice. The voice says who produced its text.
That matters because a model may write "Yes." where the canvas expects `yes`, so
`coercion` compares such text loosely. A key that has several writes has a list of Values.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..canvas.document import InputSpec
from ..canvas.model import Node
from ..ir.schemas import (
    ANYTHING,
    FILE,
    FILES,
    LIST,
    NULL,
    TEXT,
    Collection,
    Either,
    Record,
    Scalar,
    Schema,
    is_nullable,
    options_of,
)
from ..nodes.custom import CustomConfig
from ..nodes.spec import Voice
from ..syntax.templates import Template
from .fields import NodeFields, reads_in


class Value(NamedTuple):
    """This is the type of what one write gives a key."""

    schema: Schema
    # Text from a model or a person is compared loosely, and all other text exactly.
    voice: Voice = "exact"


@dataclass(frozen=True, eq=False)
class LiteralRecord(Record):
    """This is the type of an object literal, whose fields each keep their own voice."""

    voices: dict[str, Voice]


UNKNOWN = Value(ANYTHING)
# This is the type of a key that is unset, but may be read as null. It is that of an
# `errorKey` after a success and, in an expression, of a key that a tool has not written.
UNSET = Value(Scalar("null", choices=(None,)))
ERROR = Value(TEXT)
USER_INPUT = Value(TEXT, "person")


def kinds_of(values: Iterable[Value]) -> set[str]:
    """Returns the names of the JSON types that the values may have.

    Text is named by its voice in place of "string", and "integer" counts as "number".
    """
    kinds: set[str] = set()
    for schema, voice in values:
        for option in options_of(schema):
            kind = "object" if isinstance(option, Record) else option.type
            if kind == "string" or (kind == "any" and voice != "exact"):
                kinds.add(voice)
            if kind != "string":
                kinds.add("number" if kind == "integer" else kind)
    return kinds


def field_values(values: Iterable[Value], name: str | None) -> list[Value]:
    """Returns the types that the field has in these values. None stands for any index."""
    found: list[Value] = []
    for schema, voice in values:
        for option in options_of(schema):
            own = voice
            if isinstance(option, LiteralRecord) and name and voice != "exact":
                own = option.voices.get(name, voice)
            found += (Value(inner, own) for inner in _field_schemas(option, name))
    return list(dict.fromkeys(found))


def may_lack(values: Iterable[Value], name: str) -> bool:
    """Returns whether the field may be left out, as ADK also does with a null one."""
    return any(
        not field.required or (is_nullable(field.schema) and not option.keeps_nulls)
        for value in values
        for option in options_of(value.schema)
        if isinstance(option, Record) and (field := option.properties.get(name))
    )


def without_null(value: Value) -> Value:
    """Returns the type without null. If it could only be null, it has no options left."""
    options = options_of(value.schema)
    kept = tuple(option for option in options if option not in (NULL, UNSET.schema))
    if kept == options:
        return value
    return value._replace(schema=kept[0] if len(kept) == 1 else Either(kept))


def _field_schemas(schema: Schema, name: str | None) -> list[Schema]:
    match schema:
        case Record(properties=properties) if name in properties:
            return [properties[name].schema]
        case Record(extra=extra) if name is None or extra == "allow":
            return [ANYTHING]
        case Collection(type_, item) if name is None or type_ == "object":
            return [item]
        case Scalar("any", is_from_service=True):
            return [schema]
        case Scalar("any"):
            return [ANYTHING]
        case Scalar("string") if name is None:
            return [TEXT]
    return []


def input_type(spec: InputSpec) -> str | None:
    """Returns the declared type or the default's, so `--input on=false` is no text."""
    if spec.type:
        return spec.type
    if spec.enum:
        types = {getattr(_schema_of(choice), "type", None) for choice in spec.enum}
        return types.pop() if len(types) == 1 else None
    schema = _schema_of(spec.default)
    return None if schema in (TEXT, NULL) else getattr(schema, "type", None)


class GivenKey(InputSpec):
    """Stands for what earlier nodes would have written, when a node is run alone."""

    value: Any = UNKNOWN
    # It is true if the node reads the key with no test of whether it is set.
    is_needed: bool = False


def input_value(spec: InputSpec) -> Value:
    if isinstance(spec, GivenKey):
        return Value(*spec.value)
    type_: Any = input_type(spec)
    if type_ in ("array", "object"):
        return Value(Collection(type_, ANYTHING))
    if spec.is_file:
        return Value(FILE if type_ == "file" else FILES)
    # An `enum` that has anything else is reported.
    choices = (c for c in spec.enum if isinstance(c, str | int | float))
    return Value(Scalar(type_ or "any", choices=tuple(choices)))


def literal_value(data: Any) -> Value:
    return Value(_schema_of(data))


def _schema_of(data: Any) -> Schema:
    match data:
        case str() | Template():
            return TEXT
        case bool():
            return Scalar("boolean")
        case int() | float():
            return Scalar("number")
        case list() | dict():
            return Collection("array" if isinstance(data, list) else "object", ANYTHING)
    return NULL


class WrittenValues:
    """This gives the type of each write, without regard to the order of the writes.

    Text that `set` copies keeps the voice of the key that it is copied from.
    """

    def __init__(
        self, fields: Mapping[Node, NodeFields], inputs: Mapping[str, InputSpec]
    ) -> None:
        self._fields, self._inputs = fields, inputs
        # The builder keeps the item of each enclosing map here, with its type.
        self.map_items: dict[str, Value] = {}
        self._writers: dict[str, list[Node]] = defaultdict(list)
        person_keys = ["user_input"]
        copied_to: dict[str, list[str]] = defaultdict(list)
        # A boolean that is copied into text may give "false", which is truthy.
        model_keys = [key for key in inputs if input_type(inputs[key]) == "boolean"]
        for node, node_fields in fields.items():
            for written in node_fields.writes:
                self._writers[written.name].append(node)
            if node_fields.output_key and node.spec.output not in (None, LIST):
                if node.spec.voice == "model":
                    model_keys.append(node_fields.output_key.name)
                elif node.spec.voice == "person":
                    person_keys.append(node_fields.output_key.name)
            for key, value in node_fields.assignments.items():
                if isinstance(value, bool):
                    model_keys.append(key)
                for read in reads_in(value):
                    copied_to[read.key].append(key)
        self._from_model = _with_copies(model_keys, copied_to)
        self._from_person = _with_copies(person_keys, copied_to)

    def anywhere(self, key: str) -> list[Value]:
        """Returns the types that all the writes in the canvas give the key."""
        if key in self.map_items:
            return [self.map_items[key]]
        values = [self.of(node, key) for node in self._writers.get(key, ())]
        if key == "user_files":
            values.append(Value(FILES))
        if key in self._inputs:
            values.append(input_value(self._inputs[key]))
        return list(dict.fromkeys(values)) or [UNKNOWN]

    def of(self, node: Node, key: str) -> Value:
        """Returns the type of what this node writes to the key."""
        fields, config = self._fields[node], node.config
        if fields.is_output_key(key):
            if fields.result:
                return Value(fields.result)
            if fields.may_reply_with_data:
                return Value(fields.schema or ANYTHING, "model")
            if output := node.spec.output_of(config):
                return Value(fields.schema or output, node.spec.voice)
        if fields.record_key and key == fields.record_key.name:
            return Value(LIST, "model")
        if isinstance(config, CustomConfig) and key in config.unset:
            return UNSET
        if key not in fields.assignments:
            return UNKNOWN
        schema = _schema_of(fields.assignments[key])
        sources = {read.key for read in reads_in(fields.assignments[key])}
        if sources & self._from_model:
            return Value(schema, "model")
        return Value(schema, "person" if sources & self._from_person else "exact")


def _with_copies(keys: list[str], copied_to: Mapping[str, list[str]]) -> set[str]:
    """Returns these keys and all that they are copied to, directly or through others."""
    reached: set[str] = set()
    stack = list(keys)
    while stack:
        key = stack.pop()
        if key not in reached:
            reached.add(key)
            stack += copied_to.get(key, ())
    return reached
