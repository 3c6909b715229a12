"""Converts an assigner, which writes conversation variables and those of loops."""

from collections.abc import Iterator
from typing import Any

from ...result import Json
from ..app import Node
from ..converter import Converter
from ..fields import Selector, as_objects, as_selector, as_text
from ..scopes import first_value
from ..values import Value

_SLICES = {"remove-first": "[1:]", "remove-last": "[:-1]"}
_ARITHMETIC = ("+=", "-=", "*=", "/=")


def targets_of(node: Node) -> Iterator[Selector]:
    """Yields the variables that a node assigns."""
    if node.type == "assigner":
        for item in as_objects(node.data.get("items")):
            if selector := as_selector(item.get("variable_selector")):
                yield selector[:2]


def constant_of(written: Any, type_: str) -> Any:
    """Returns a constant as a value of this type. An editor may have saved it as text."""
    return first_value({"value": written, "value_type": type_})


def as_formula(constant: Any) -> Any:
    """In `assign`, text is an expression, and any other value stands for itself."""
    return repr(constant) if isinstance(constant, str | None) else constant


def _suits(operation: str, target: Value, source: Value | None) -> bool:
    """An editor keeps an item when the type of its variable or its source is changed."""
    wanted = "number" if operation in _ARITHMETIC else "array"
    values = []
    if operation in ("append", "extend", *_SLICES, *_ARITHMETIC):
        values.append(target)
    if source and not source.may_be_missing and operation in ("extend", *_ARITHMETIC):
        values.append(source)
    return all(value.type.startswith((wanted, "any")) for value in values)


class Assigner(Converter):
    def draw(self) -> None:
        """One step assigns from the state before it, so an item that reads a new value begins another."""
        values: Json = {}
        for item in as_objects(self.data.get("items")):
            target = self.read(item.get("variable_selector"))
            if not self._can_write(target):
                self.note(
                    "not carried over",
                    "an item whose target is not a conversation or loop variable",
                )
                continue
            source = None
            if item.get("input_type") != "constant" and self._takes_value(item):
                source = self.read(item.get("value"))
            if target.key in values or (source and source.key in values):
                self.add("custom", {"assign": values})
                values = {}
            values[target.key] = self._new_value(target, item, source)
        if values:
            self.add("custom", {"assign": values})
        else:
            self.add("noop")

    def _can_write(self, target: Value) -> bool:
        is_whole_key = target.plain == target.key and not target.may_be_missing
        return is_whole_key and target.selector[0] != "sys"

    def _takes_value(self, item: Json) -> bool:
        operation = as_text(item.get("operation"))
        if operation in ("set", *_ARITHMETIC):
            return bool(
                item.get("input_type") == "variable" and as_selector(item.get("value"))
            )
        return operation not in ("clear", *_SLICES)

    def _new_value(self, target: Value, item: Json, source: Value | None) -> Any:
        old, operation = target.key, as_text(item.get("operation"))
        if operation == "clear":
            return as_formula(constant_of(None, target.type))
        if not _suits(operation, target, source):
            text = "an operation does not suit its variable's type, so it fails as in Dify. Write a value in the place of `missing_...`"
            self.note("to do", text)
            return self.read(()).required
        if operation in _SLICES:
            return old + _SLICES[operation]
        if source and source.secret:
            self.note(
                "not carried over",
                "an item that copies a secret, as none may reach the state",
            )
            return old
        if source:
            new = source.required
        else:
            type_ = target.type[6:-1] if operation == "append" else target.type
            constant = constant_of(item.get("value"), type_)
            if operation in ("set", "over-write"):
                return as_formula(constant)
            new = repr(constant)
        # Version 2 skips an item whose source is null.
        skips_null = (
            bool(source and source.nullable)
            and as_text(self.data.get("version")) != "1"
        )
        if operation == "append":
            return (
                f"{old} if {new} is None else {old} + [{new}]"
                if skips_null
                else f"{old} + [{new}]"
            )
        if operation == "extend":
            return f"{old} + first({new}, [])" if skips_null else f"{old} + {new}"
        if operation in _ARITHMETIC:
            return f"{old} {operation[0]} {new}"
        return f"first({new}, {old})" if skips_null else new
