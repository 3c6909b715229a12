"""Works out what a function or a class does to a run, by reading it and its helpers.

A canvas must list the keys that a node writes, and ADK code doesn't declare them. This is a
guess from the source, which records where it could not see a key, so that the user is told.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .objects import CodeRef
from .source_code import assignments_in, definition_of, last_name, place_of

# The state can be passed to these functions without being changed.
_READ_ONLY_FUNCTIONS = {
    "dict",
    "len",
    "list",
    "print",
    "repr",
    "sorted",
    "str",
    "dumps",
}
_STATE_NAMES = frozenset(["state", "state_delta"])


@dataclass
class Effects:
    """These are the effects that the source of one function or class shows."""

    # If its source was not found, nothing else is known.
    has_source: bool
    # These are the keys of the state that it writes.
    keys: list[str] = field(default_factory=list)
    # This gives the first place of each name that it uses. `NAME=` is one that it sets.
    uses: dict[str, str] = field(default_factory=dict)
    # At this place it writes a key that it does not spell out.
    computed_key_at: str = ""
    # At this place it names a route that may be a list of routes.
    computed_route_at: str = ""
    # It is false if the function itself surely returns and yields only None.
    may_return_value: bool = True


def effects_of(code: CodeRef) -> Effects:
    """Reads the code, and whatever it uses of the project's other definitions."""
    first = isinstance(code.source, Path) and definition_of(code.source, code.name)
    if not first:
        return Effects(has_source=False)
    effects, reached = Effects(has_source=True), [first]
    effects.may_return_value = _may_return_value(first[1])
    for path, definition in reached:
        for written in _written_keys(definition):
            key = _constant_text(written, path)
            if key is None:
                place = place_of(path, written)
                effects.computed_key_at = effects.computed_key_at or place
            elif key not in effects.keys:
                effects.keys.append(key)
        for name, value in _settings_in(definition):
            effects.uses.setdefault(f"{name}=", place_of(path, value))
            if name == "route" and not _is_single_route(value, path):
                effects.computed_route_at = place_of(path, value)
        for node in ast.walk(definition):
            if isinstance(node, ast.Name | ast.Attribute):
                effects.uses.setdefault(last_name(node), place_of(path, node))
                helper = definition_of(path, ast.unparse(node))
                if helper and helper not in reached:
                    reached.append(helper)
    return effects


def _may_return_value(definition: ast.AST) -> bool:
    if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
        return True
    decorators = {last_name(getattr(d, "func", d)) for d in definition.decorator_list}
    results = (
        node.value
        for node in ast.walk(definition)
        if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)
    )
    return bool(decorators - {"node"}) or any(
        result and ast.unparse(result) != "None" for result in results
    )


def _settings_in(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Yields the name and value of each attribute that is assigned, and of each keyword."""
    for target, value in assignments_in(tree):
        if isinstance(target, ast.Attribute):
            yield target.attr, value
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg:
            yield node.arg, node.value


def _written_keys(tree: ast.AST) -> Iterator[ast.expr]:
    """Yields the expression of each key that is written, or of a write that hides its keys."""
    state_names, deltas = _state_names_and_deltas(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store()) if last_name(node.value) in state_names:
                yield node.slice
            case ast.AugAssign() if last_name(node.target) in state_names:
                deltas.append(node.value)
            case ast.keyword(arg="output_key"):
                yield node.value
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if (
                last_name(owner) in state_names
            ):
                if method in ("setdefault", "__setitem__") and node.args:
                    yield node.args[0]
                elif method == "update":
                    deltas.append(node)
            case ast.Call() if last_name(node.func) not in _READ_ONLY_FUNCTIONS:
                # A function that is handed the state may write anything to it.
                if any(last_name(argument) in state_names for argument in node.args):
                    yield node
    yield from _keys_in_deltas(deltas)


def _state_names_and_deltas(tree: ast.AST) -> tuple[set[str], list[ast.expr]]:
    """Returns the names that stand for the state, and the dicts that are merged into it.

    After `s = ctx.state`, or with `state_delta=delta`, a write to `s` or to `delta` is a write
    to the state.
    """
    assigned = [(last_name(target), value) for target, value in assignments_in(tree)]
    deltas = [value for name, value in _settings_in(tree) if name in _STATE_NAMES]
    delta_variables = {delta.id for delta in deltas if isinstance(delta, ast.Name)}
    delta_variables &= {name for name, _ in assigned}
    deltas = [delta for delta in deltas if last_name(delta) not in delta_variables]
    deltas += [value for name, value in assigned if name in delta_variables]
    aliases = {name for name, value in assigned if last_name(value) in _STATE_NAMES}
    return (aliases | delta_variables | _STATE_NAMES) - {""}, deltas


def _keys_in_deltas(deltas: list[ast.expr]) -> Iterator[ast.expr]:
    pending = list(deltas)
    for delta in pending:
        match delta:
            case ast.Dict():
                # A `**other` has no key, and hides the keys that it adds.
                yield from (key or delta for key in delta.keys)
            case ast.Call() if last_name(delta.func) in ("dict", "update"):
                pending += delta.args
                for keyword in delta.keywords:
                    if keyword.arg:
                        yield ast.Constant(keyword.arg)
                    else:
                        pending.append(keyword.value)
            case ast.IfExp():
                pending += [delta.body, delta.orelse]
            case ast.Constant():
                pass
            case _:
                yield delta


def _constant_text(node: ast.expr, path: Path) -> str | None:
    """Returns the text of a string literal, or of a module's constant that holds one."""
    value: object = node
    if isinstance(node, ast.Name | ast.Attribute):
        found = definition_of(path, ast.unparse(node))
        value = getattr(found[1], "value", None) if found else None
    if isinstance(value, ast.Constant) and isinstance(value.value, str):
        return value.value
    return None


def _is_single_route(node: ast.expr, path: Path) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_single_route(node.body, path) and _is_single_route(node.orelse, path)
    is_scalar = isinstance(node, ast.Constant | ast.JoinedStr | ast.Compare)
    return is_scalar or _constant_text(node, path) is not None
