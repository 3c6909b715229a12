"""Turns Dify's selectors into reads of the canvas's state."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..canvas.builder import CanvasBuilder
from ..result import Origin
from .app import App
from .fields import Selector, as_list, as_object, as_selector
from .schedule import Moment, Schedule
from .values import Output, Value, type_named

REFERENCE = re.compile(
    r"\{\{#([a-zA-Z0-9_]{1,50}(?:\.[a-zA-Z_][a-zA-Z0-9_]{0,29}){1,10})#\}\}"
)
_SCOPES = ("sys", "env", "conversation")
_FILE_FIELDS = {"name": "name", "size": "size", "mime_type": "mimeType"}
FILE_FORMULAS = {
    "extension": "'.' + {0}.name.split('.')[-1] if '.' in {0}.name else ''",
    "type": (
        "{0}.mimeType.split('/')[0] "
        "if {0}.mimeType.split('/')[0] in ['image', 'audio', 'video'] else 'document'"
    ),
}


class Variables:
    """This knows every output of the app. `sys`, `env` and `conversation` count as nodes."""

    def __init__(self, app: App, schedule: Schedule, builder: CanvasBuilder) -> None:
        self._app, self._schedule, self._builder = app, schedule, builder
        self._outputs: dict[str, dict[str, Output]] = {}
        # These are the keys of all the outputs.
        self.keys: set[str] = set()
        self._missing_keys: dict[Selector, str] = {}
        self._read = {
            self._resolved(selector)[:2]
            for node in schedule.nodes
            for selector in selectors_in(node.data)
        }

    def declare(self, owner: str, outputs: dict[str, Output]) -> None:
        self._outputs.setdefault(owner, {}).update(outputs)
        self.keys.update(output.key for output in outputs.values())

    def outputs_of(self, owner: str) -> dict[str, Output]:
        return self._outputs.get(owner, {})

    def is_read(self, owner: str, name: str) -> bool:
        """Says whether any node that can run names this output."""
        return (owner, name) in self._read

    def names_read(self, owner: str) -> list[str]:
        return sorted(name for id_, name in self._read if id_ == owner)

    def read(self, selector: Selector, moment: Moment, origin: Origin) -> Value:
        """Returns the value as it is at this moment, and notes if it may be missing."""
        value = self.look_up(selector, moment)
        if not selector:
            return value
        writer = self._app.nodes.get(selector[0])
        if value.presence != "always" and value.key == self._missing_keys.get(selector):
            if value.presence == "maybe":
                text = "it reads a node or a variable that has been deleted. Put another value in the place of `missing_...`"
                self._builder.note("to do", origin, text)
            else:
                text = "it reads a value that never exists at that point, as in Dify"
                self._builder.note("differs", origin, text)
        elif writer and value.presence == "maybe":
            text = "it reads from a branch that may not have run, and then does as Dify does"
            self._builder.note("differs", origin, text)
        return value

    def look_up(self, selector: Selector, moment: Moment) -> Value:
        """Returns the same as `read`, with no note."""
        if not selector:
            return self._missing(selector, "nothing chosen", is_deleted=False)
        owner, name, *fields = self._resolved(selector)
        # An aggregator's group is named together with its one field.
        if fields and f"{name}.{fields[0]}" in self.outputs_of(owner):
            name = f"{name}.{fields.pop(0)}"
        writer, output = self._app.nodes.get(owner), self.outputs_of(owner).get(name)
        if writer and not self._schedule.can_run(writer):
            return self._missing(selector, f"{writer.title} {name}", is_deleted=False)
        if not output:
            title = writer.title if writer else owner
            return self._missing(selector, f"{title} {name}", is_deleted=True)
        value = Value(selector, output, output.type, output.nullable)
        if writer:
            presence = self._schedule.presence(writer, moment, output.handle)
            is_inside = writer in moment.inside
            if presence == "never" or (output.is_for_body and not is_inside):
                return self._missing(
                    selector, f"{writer.title} {name}", is_deleted=False
                )
            # The read of a race is left for `check` to report.
            if presence != "always" or output.may_be_missing:
                value = replace(value, presence="maybe")
        for field in fields:
            # A selector may be left from a time when the value was an object.
            if value.type not in ("object", "file", "any"):
                title = writer.title if writer else owner
                return self._missing(selector, f"{title} {field}", is_deleted=True)
            value = field_of(value, field)
        return value

    def _resolved(self, selector: Selector) -> Selector:
        """The start node also gives each variable of a scope, by a name such as `sys.query`."""
        node = self._app.nodes.get(selector[0])
        scope, _, name = selector[1].partition(".")
        if node and node.type == "start" and name and scope in _SCOPES:
            return (scope, name, *selector[2:])
        return selector

    def _missing(self, selector: Selector, title: str, is_deleted: bool) -> Value:
        """Nothing writes this value's key, so `check` warns wherever the canvas reads it."""
        if selector not in self._missing_keys:
            self._missing_keys[selector] = self._builder.new_key(f"missing {title}")
        output = Output(self._missing_keys[selector], "string", may_be_missing=True)
        return Value(
            selector, output, "string", False, "maybe" if is_deleted else "never"
        )


def field_of(value: Value, name: str) -> Value:
    output = value.output
    if value.type == "file" and not value.fields and not output.formula:
        return _file_attribute(value, name)
    schema = as_object(output.schema)
    field = as_object(as_object(schema.get("properties")).get(name))
    type_ = type_named(field.get("type"))
    if type_ == "array[any]":
        type_ = f"array[{type_named(as_object(field.get('items')).get('type'))}]"
    output = replace(output, schema=field)
    is_sure = not (value.fields or value.nullable or output.formula)
    if field and is_sure and name in as_list(schema.get("required")):
        output = replace(output, path=(*output.path, name))
        return replace(value, output=output, type=type_, nullable=type_ == "any")
    fields = (*value.fields, name)
    return replace(value, output=output, type=type_, nullable=True, fields=fields)


def _file_attribute(value: Value, name: str) -> Value:
    type_ = "number" if name == "size" else "string"
    if name in _FILE_FIELDS and not value.nullable:
        output = replace(value.output, path=(*value.output.path, _FILE_FIELDS[name]))
        return replace(value, output=output, type=type_)
    if name in _FILE_FIELDS:
        return replace(value, type=type_, fields=(_FILE_FIELDS[name],))
    # A file in the state has no address, and no id of Dify's.
    formula = FILE_FORMULAS.get(
        name, "'local_file'" if name == "transfer_method" else "''"
    )
    if value.nullable:
        formula = f"({formula}) if {{0}} else None"
    return replace(value, output=replace(value.output, formula=formula), type=type_)


def selectors_in(data: Any) -> Iterator[Selector]:
    """Yields all that may be a selector anywhere in a node's data."""
    if isinstance(data, str):
        yield from (tuple(found.split(".")) for found in REFERENCE.findall(data))
    elif isinstance(data, dict):
        for item in data.values():
            yield from selectors_in(item)
    elif isinstance(data, list):
        if selector := as_selector(data):
            yield selector
        for item in data:
            yield from selectors_in(item)
