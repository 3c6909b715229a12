"""What a key may hold, as far as that is known before the run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..canvas.document import InputSpec
from ..canvas.model import Node
from ..ir.schemas import (
    ANYTHING,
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
from ..nodes.spec import Voice
from ..syntax.templates import Template
from .fields import NodeFields, reads_in


class Value(NamedTuple):
    schema: Schema
    # Text from a model or a person is loose; all other text is taken as it is.
    voice: Voice = "exact"


UNKNOWN = Value(ANYTHING)
# A key that is unset and may be read all the same, as null: an `errorKey` after its
# node has succeeded, or in an expression a key that a tool has not written.
UNSET = Value(Scalar("null", choices=(None,)))
ERROR = Value(TEXT)
USER_INPUT = Value(TEXT, "person")


def kinds_of(values: Iterable[Value]) -> set[str]:
    """JSON's type names, but with text named by its voice, and no "integer"."""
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
    """What `value.name` may be; None stands for any index. Empty if nothing can."""
    found: list[Value] = []
    for schema, voice in values:
        for option in options_of(schema):
            found += (Value(inner, voice) for inner in _inside(option, name))
    return list(dict.fromkeys(found))


def may_lack(values: Iterable[Value], name: str) -> bool:
    """Whether a schema lets this field be left out. ADK also leaves out a null one."""
    return any(
        not field.required or is_nullable(field.schema)
        for value in values
        for option in options_of(value.schema)
        if isinstance(option, Record) and (field := option.properties.get(name))
    )


def without_null(value: Value) -> Value:
    """A value that can only be null becomes one that has no options at all."""
    options = options_of(value.schema)
    kept = tuple(one for one in options if one not in (NULL, UNSET.schema))
    if kept == options:
        return value
    return value._replace(schema=kept[0] if len(kept) == 1 else Either(kept))


def _inside(schema: Schema, name: str | None) -> list[Schema]:
    match schema:
        case Record(properties=properties) if name in properties:
            return [properties[name].schema]
        case Record(extra=extra) if name is None or extra == "allow":
            return [ANYTHING]
        case Collection(type_, item) if name is None or type_ == "object":
            return [item]
        case Scalar("any"):
            return [ANYTHING]
        case Scalar("string") if name is None:
            return [TEXT]
    return []


def input_type(spec: InputSpec) -> str | None:
    """The declared type, or else the default's, so `--input on=false` is not text."""
    if spec.type:
        return spec.type
    kind = _schema_of(spec.default)
    return None if kind in (TEXT, NULL) else getattr(kind, "type", None)


def input_value(spec: InputSpec) -> Value:
    type_: Any = input_type(spec)
    if type_ in ("array", "object"):
        return Value(Collection(type_, ANYTHING))
    return Value(Scalar(type_ or "any"))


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
    """What each node writes. Text that `set` copies from a loose key stays loose."""

    def __init__(
        self, contents: Mapping[Node, NodeFields], inputs: Mapping[str, InputSpec]
    ) -> None:
        self._contents, self._inputs = contents, inputs
        # The element of each map around the place that is being looked at.
        self.bound: dict[str, Value] = {}
        self._writers: dict[str, list[Node]] = defaultdict(list)
        person_keys = ["user_input"]
        copied_to: dict[str, list[str]] = defaultdict(list)
        # A boolean that is copied into text is as treacherous as a model's "false".
        model_keys = [key for key in inputs if input_type(inputs[key]) == "boolean"]
        for node, fields in contents.items():
            for written in fields.writes:
                self._writers[written.name].append(node)
            if fields.output_key and node.spec.output not in (None, LIST):
                if node.spec.voice == "model":
                    model_keys.append(fields.output_key.name)
                elif node.spec.voice == "person":
                    person_keys.append(fields.output_key.name)
            for key, value in fields.assignments.items():
                if isinstance(value, bool):
                    model_keys.append(key)
                for read in reads_in(value):
                    copied_to[read.key].append(key)
        self._from_model = _spread(model_keys, copied_to)
        self._from_person = _spread(person_keys, copied_to)

    def anywhere(self, key: str) -> list[Value]:
        if key in self.bound:
            return [self.bound[key]]
        values = [self.of(node, key) for node in self._writers.get(key, ())]
        values += [input_value(self._inputs[key])] if key in self._inputs else []
        return list(dict.fromkeys(values)) or [UNKNOWN]

    def of(self, node: Node, key: str) -> Value:
        contents, config = self._contents[node], node.config
        if contents.output_key and key == contents.output_key.name:
            if contents.may_reply_with_data:
                return Value(contents.schema or ANYTHING, "model")
            if output := node.spec.output_of(config):
                return Value(contents.schema or output, node.spec.voice)
        if contents.record_key and key == contents.record_key.name:
            return Value(LIST, "model")
        if key not in contents.assignments:
            return UNKNOWN
        schema = _schema_of(contents.assignments[key])
        sources = {read.key for read in reads_in(contents.assignments[key])}
        if sources & self._from_model:
            return Value(schema, "model")
        return Value(schema, "person" if sources & self._from_person else "exact")


def _spread(keys: list[str], copied_to: Mapping[str, list[str]]) -> set[str]:
    reached: set[str] = set()
    while keys:
        if (key := keys.pop()) not in reached:
            reached.add(key)
            keys += copied_to.get(key, ())
    return reached
