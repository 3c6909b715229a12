"""Says where a value of Dify's is in the canvas's state, and spells reads of it.

Dify's types are `string`, `number`, `boolean`, `object`, `file` and `array[...]` of those.
`any` stands for a type that only a run can tell.
"""

from dataclasses import dataclass
from typing import Literal

from ..canvas.spelling import field_reads
from ..result import Json
from .fields import Selector, as_text

_OTHER_TYPE_NAMES = {
    "integer": "number",
    "float": "number",
    "bool": "boolean",
    "secret": "string",
    "select": "string",
    "array": "array[any]",
    "arrayfile": "array[file]",
}


def type_named(written: object) -> str:
    """Returns the one name of a type that a file may spell in several ways."""
    name = as_text(written).strip().lower()
    if name.startswith("array[") and name.endswith("]"):
        return f"array[{type_named(name[6:-1])}]"
    if name in ("string", "number", "boolean", "object", "file"):
        return name
    return _OTHER_TYPE_NAMES.get(name, "any")


def item_type(type_: str) -> str:
    return type_[6:-1] if type_.startswith("array[") else "any"


@dataclass(frozen=True)
class Output:
    """An output is one value that a node or a scope gives."""

    key: str
    type: str
    # These fields lead from the key's value to the output.
    path: tuple[str, ...] = ()
    nullable: bool = False
    # If this is given, the output exists only where its node has taken this handle.
    handle: str = ""
    # This JSON Schema of an object gives the types of its fields.
    schema: Json | None = None
    # This computes the output from `{0}`, the read of the key and the path, or with no key
    # is a constant. It has to mean the same as an expression and in Jinja.
    formula: str = ""
    # It is true for what a container gives only to its body, such as `item`.
    is_for_body: bool = False
    # It is true if the node can run and still leave the key unset.
    may_be_missing: bool = False
    # Our Jinja takes such an input for undefined if it is left out, and Dify's for null.
    is_optional_input: bool = False
    # A secret has no key. This is the name of the environment variable that holds it.
    secret: str = ""


@dataclass(frozen=True)
class Value:
    """A value is an output, or a field inside one, as one node sees it.

    Missing is not null in Dify, and each kind of node treats it in its own way. So a
    converter chooses between `or_null` and `required`, which are the same plain read for a
    value that is always there.
    """

    selector: Selector
    output: Output
    type: str
    nullable: bool
    # This says whether the output exists at the reader.
    presence: Literal["always", "maybe", "never"] = "always"
    # These lead on from the output, and an object may lack them.
    fields: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.output.key

    @property
    def secret(self) -> str:
        return self.output.secret

    @property
    def may_be_missing(self) -> bool:
        return self.presence != "always" or bool(self.fields)

    @property
    def plain(self) -> str:
        """Returns the read with no guard, for an expression or Jinja that has tested it."""
        return self._computed(self._stored) + field_reads(self.fields)

    @property
    def or_null(self) -> str:
        """Returns an expression that is null where the value is missing."""
        if self.presence == "never":
            return "None"
        if not self.may_be_missing:
            return self.plain
        if self.output.formula:
            return f"({self.plain} if {self.exists} else None)"
        if self.plain == self.key:
            return f"state.get({self.key!r})"
        return f"first({self.plain}, None)"

    @property
    def required(self) -> str:
        """Returns an expression that fails the node where the value is missing."""
        if self.presence == "always" or not self.key:
            return self.plain
        stored = f"required({self.key}){field_reads(self.output.path)}"
        return self._computed(stored) + field_reads(self.fields)

    @property
    def exists(self) -> str:
        """Returns an expression that is true unless the value is missing."""
        if self.presence == "never":
            return "False"
        tests = []
        if self.presence == "maybe" and self.key:
            tests.append(f"{self.key!r} in state")
        if self.fields:
            owner = self._computed(self._stored) + field_reads(self.fields[:-1])
            tests.append(f"{self.fields[-1]!r} in first({owner}, {{}})")
        return " and ".join(tests) or "True"

    @property
    def jinja_exists(self) -> str:
        """Returns the same test in Jinja."""
        if not (self.key and self.may_be_missing):
            return "true"
        return f"{self.key if self.output.formula else self.plain} is defined"

    @property
    def jinja_required(self) -> str:
        if not (self.may_be_missing and self.key):
            return self.jinja_or_null
        if self.plain == self._stored + field_reads(self.fields):
            return f"{self.plain} | required"
        stored = f"({self._stored} | required)"
        return self._computed(stored) + field_reads(self.fields)

    @property
    def jinja_or_null(self) -> str:
        if self.presence == "never":
            return "none"
        if not (self.may_be_missing or self.output.is_optional_input):
            return self.plain
        if self.output.formula:
            return f"({self.plain} if {self.jinja_exists} else none)"
        return f"{self.plain} | default(none)"

    @property
    def lenient_or_null(self) -> str:
        """Returns the same for a lenient template, in which a field of nothing is an error."""
        if self.presence == "never" or self.output.formula or not self.may_be_missing:
            return self.jinja_or_null
        read = self.key
        for step in (*self.output.path, *self.fields):
            read = f"({read} | default({{}})){field_reads((step,))}"
        return f"{read} | default(none)"

    @property
    def _stored(self) -> str:
        return self.key + field_reads(self.output.path)

    def _computed(self, stored: str) -> str:
        formula = self.output.formula
        if not self.key:
            return formula or "None"
        return f"({formula.replace('{0}', stored)})" if formula else stored
