"""What a function or a class does to a run, as far as reading it and its helpers can tell."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .objects import Code
from .source_code import assignments_in, definition_of, last_name, place_of

_ONLY_READ = {"dict", "len", "list", "print", "repr", "sorted", "str", "dumps"}


@dataclass
class Effects:
    is_read: bool
    keys: list[str] = field(default_factory=list)
    # Each name that it uses, with the first place. `NAME=` is one that it sets.
    uses: dict[str, str] = field(default_factory=dict)
    # Where it writes a key that it does not spell out, and names what may be a list of routes.
    computed_key: str = ""
    computed_route: str = ""


def effects_of(code: Code) -> Effects:
    first = isinstance(code.source, Path) and definition_of(code.source, code.name)
    effects, reached = Effects(bool(first)), [first] if first else []
    for path, definition in reached:
        for written in _keys_in(definition):
            if (key := _text_of(written, path)) is not None:
                effects.keys += [key] * (key not in effects.keys)
            else:
                effects.computed_key = effects.computed_key or place_of(path, written)
        for name, value in _settings_in(definition):
            effects.uses.setdefault(f"{name}=", place_of(path, value))
            if name == "route" and not _is_one_route(value, path):
                effects.computed_route = place_of(path, value)
        for node in ast.walk(definition):
            if isinstance(node, ast.Name | ast.Attribute):
                effects.uses.setdefault(last_name(node), place_of(path, node))
                helper = definition_of(path, ast.unparse(node))
                reached += [helper] if helper and helper not in reached else []
    return effects


def _settings_in(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Attributes that are assigned, and keywords."""
    for target, value in assignments_in(tree):
        if isinstance(target, ast.Attribute):
            yield target.attr, value
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg:
            yield node.arg, node.value


def _keys_in(tree: ast.AST) -> Iterator[ast.expr]:
    """An expression for each key that is written, or for the place that hides some."""
    assigned, states = list(assignments_in(tree)), {"state", "state_delta"}
    deltas = [value for name, value in _settings_in(tree) if name in states]
    # `s = ctx.state`, and `delta` in `state_delta=delta`, are written to like the state.
    own = {delta.id for delta in deltas if isinstance(delta, ast.Name)}
    own &= {last_name(target) for target, _ in assigned}
    deltas = [delta for delta in deltas if last_name(delta) not in own]
    deltas += [value for target, value in assigned if last_name(target) in own]
    states |= own | {
        last_name(t) for t, value in assigned if last_name(value) in states
    }
    states.discard("")
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store()) if last_name(node.value) in states:
                yield node.slice
            case ast.AugAssign() if last_name(node.target) in states:
                deltas.append(node.value)
            case ast.keyword(arg="output_key"):
                yield node.value
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if (
                last_name(owner) in states
            ):
                yield from node.args[: method in ("setdefault", "__setitem__")]
                deltas += [node] * (method == "update")
            case ast.Call() if last_name(node.func) not in _ONLY_READ:
                yield from (node for one in node.args if last_name(one) in states)
    for delta in deltas:
        match delta:
            case ast.Dict():
                yield from (key or delta for key in delta.keys)
            case ast.Call() if last_name(delta.func) in ("dict", "update"):
                deltas += [*delta.args, *(k.value for k in delta.keywords if not k.arg)]
                yield from (ast.Constant(k.arg) for k in delta.keywords if k.arg)
            case ast.IfExp():
                deltas += [delta.body, delta.orelse]
            case ast.Constant():
                pass
            case _:
                yield delta


def _text_of(node: ast.expr, path: Path) -> str | None:
    """Of a literal, or of a module's constant."""
    value: object = node
    if isinstance(node, ast.Name | ast.Attribute):
        found = definition_of(path, ast.unparse(node))
        value = found and getattr(found[1], "value", None)
    text = value.value if isinstance(value, ast.Constant) else None
    return text if isinstance(text, str) else None


def _is_one_route(node: ast.expr, path: Path) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_one_route(node.body, path) and _is_one_route(node.orelse, path)
    is_scalar = isinstance(node, ast.Constant | ast.JoinedStr | ast.Compare)
    return is_scalar or _text_of(node, path) is not None
