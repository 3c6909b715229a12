"""A `NodeSpec` is all that canvasc knows about one type of node.

The stages of the compiler, the mocks, Temporal and the studio ask the spec, and do not
list types. So a new type cannot be right in one of them and forgotten in another.
"""

import builtins
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, get_args

from ..ir.schemas import Schema
from .config import Config
from .field_types import JsonModel, Language, Mark, PythonRef

# Conditions compare text from a model or a person loosely, and all other text exactly.
Voice = Literal["model", "person", "exact"]

# An effect says what running a node involves, which decides how it is mocked and where it runs.
Effect = Literal[
    # It only computes. It runs under `--mock` too, and on Temporal needs no activity.
    "none",
    # It reaches outside the process. `--mock` makes up its result, and tests can script it.
    "external",
    # It reads files on this machine. `--mock` runs it, and tests can script it.
    "local",
    # It calls a model.
    "model",
    # It makes the run wait for a person.
    "person",
    # It calls a function of the user's.
    "python",
    # It runs an agent of the user's, which sees the whole session and may leave a loop.
    "agent",
    # It runs a workflow of its own.
    "nested",
]


@dataclass(frozen=True, eq=False)
class NodeSpec:
    """A spec describes one type of node. Only its first three fields are required."""

    type: str
    # The annotations of its fields say how each is parsed: see `field_types.py`.
    config: builtins.type[Config]
    # Editors show this sentence.
    description: str
    # This is the shape of its result, or a function that derives it from a config. The
    # result fills `outputKey` and joins the conversation. A node with none is silent.
    output: Schema | Callable[[Any], Schema] | None = None
    voice: Voice = "model"
    effect: Effect = "none"
    # This class of the shim runs it, as "module:Class". A type that names none has
    # lowering of its own.
    runs: str | None = None
    # These are the keywords of that class, each with the field that fills it. By default,
    # each field of the type's own fills the keyword of the same name.
    arguments: Mapping[str, str] | None = None
    # This keyword of that class gets the keys that the node's expressions read.
    keyword_for_reads: str | None = None
    # Its Python is checked in this role, in place of the one that the field names.
    python_role: str | None = None
    # A package that has such a node lists these in its `requirements.txt`.
    requires: tuple[str, ...] = ()
    # It is true if the target `agents` cannot express the node.
    needs_workflow: bool = False
    # It is true if nothing makes sure at run time that the node writes its keys.
    has_unchecked_writes: bool = False
    # A diagram draws such a node as an oval.
    is_terminal: bool = False
    # The studio's palette lists it under this heading.
    group: Literal["Steps", "Containers", "Flow", "Teams"] = "Steps"
    # A node that gives one of these fields follows that field's spec instead.
    forms: Mapping[str, "NodeSpec"] = field(default_factory=dict)

    def form_of(self, config: Config) -> "NodeSpec":
        """Returns the spec that holds for a node with this config."""
        for name, form in self.forms.items():
            value = getattr(config, fields_of(self.config)[name].attribute)
            if value not in (None, "", ()):
                return form
        return self

    def keywords(self) -> dict[str, "FieldSpec"]:
        """Returns the field that fills each keyword of its agent, but for `output_key`."""
        fields = fields_of(self.config)
        if self.arguments is not None:
            return {keyword: fields[name] for keyword, name in self.arguments.items()}
        common = {*fields_of(Config), "outputKey"}
        return {
            own.attribute: own for name, own in fields.items() if name not in common
        }

    def output_of(self, config: Config) -> Schema | None:
        return self.output(config) if callable(self.output) else self.output

    @property
    def key_fields(self) -> list[str]:
        """Returns the fields that give keys their names, as opposed to choosing among them."""
        return [
            name
            for name, own in fields_of(self.config).items()
            if name.endswith("Key")
            or name in ("as", "index")
            or (Mark.WRITES in own.marks and name not in ("carry", "unset"))
        ]

    @property
    def has_output_key(self) -> bool:
        return "outputKey" in fields_of(self.config)


class FieldSpec(NamedTuple):
    """This is what the annotations say about one field of a config."""

    # These are the field's name in a canvas file, and its name in Python.
    name: str
    attribute: str
    # Every string in its value is written in this language, if there is one.
    language: Language | None
    python_ref: PythonRef | None
    marks: frozenset[Mark]
    # It is true if its strings are the ids of nodes.
    names_nodes: bool


@cache
def fields_of(config: type[JsonModel]) -> dict[str, FieldSpec]:
    """Returns the fields of a config class, by their names in a canvas file."""
    fields = {}
    for attribute, info in config.model_fields.items():
        assert info.alias
        found = [*info.metadata, *_annotations_in(info.annotation)]
        hints = info.json_schema_extra
        fields[info.alias] = FieldSpec(
            info.alias,
            attribute,
            next((item for item in found if isinstance(item, Language)), None),
            next((item for item in found if isinstance(item, PythonRef)), None),
            frozenset(item for item in found if isinstance(item, Mark)),
            isinstance(hints, dict) and hints.get("format") == "node-id",
        )
    return fields


def given_fields(config: JsonModel) -> Iterator[tuple[FieldSpec, Any]]:
    """Yields each field that the canvas sets, with its value, in the order of the class."""
    for spec in _fields_among(type(config), frozenset(config.model_fields_set)):
        yield spec, getattr(config, spec.attribute)


@lru_cache(maxsize=1024)
def _fields_among(config: type[JsonModel], given: frozenset[str]) -> list[FieldSpec]:
    """A class has many fields, and a canvas's nodes give only a few different sets."""
    return [spec for spec in fields_of(config).values() if spec.attribute in given]


def _annotations_in(annotation: Any) -> Iterator[Any]:
    for argument in get_args(annotation):
        yield argument
        yield from _annotations_in(argument)
