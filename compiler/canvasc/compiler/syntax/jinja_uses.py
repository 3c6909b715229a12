"""Says what a Jinja template takes its values for, so that a mock can make up ones that fit.

`{{ price | round }}` needs a number, and `{% for tag in tags %}` a list. These are
heuristics for `--mock` alone, and no diagnostic rests on them.
"""

from collections.abc import Iterator
from typing import Any

from jinja2 import nodes

from .templates import Fields

_TYPES_BY_FILTER = {
    **dict.fromkeys(["abs", "filesizeformat", "float", "int", "round"], "number"),
    **dict.fromkeys(["batch", "join", "map", "select", "sort", "unique"], "array"),
    **dict.fromkeys(["count", "length"], "sized"),
    **dict.fromkeys(["dictsort", "items"], "object"),
}
_EQUALITY_TESTS = ("==", "eq", "equalto")


# This is like a Use, with a part of the template in the place of the key.
_Operand = tuple[nodes.Node, Fields, str, Any]


def operands_of(node: nodes.Node) -> Iterator[_Operand]:
    """Yields what the node asks of its own operands."""
    match node:
        case nodes.For():
            yield _typed(node.iter, "array")
        case nodes.Getitem(node=indexed, arg=nodes.Const(value=int(index))):
            yield indexed, (), "len>=", index + 1
        case nodes.Filter(node=nodes.Node() as value):
            yield from _of_filter(node, value)
        case nodes.Call(node=nodes.Getattr(node=owner, attr=method)):
            yield from _of_method(owner, method, node.args)
        case nodes.Mod(left=nodes.Const(value=str()), right=nodes.Tuple(items=items)):
            yield from (_typed(item, "number") for item in items)
        case nodes.Add(left=left, right=right):
            yield from _alike(left, right)
        case nodes.Compare(ops=[nodes.Operand(op="gt" | "gteq" | "lt" | "lteq")]):
            yield from _alike(node.expr, node.ops[0].expr)
        case nodes.And() | nodes.Or():
            pass
        case nodes.BinExpr(left=left, right=right):
            yield from (_typed(left, "number"), _typed(right, "number"))
        case (
            nodes.Neg(node=value)
            | nodes.Call(node=nodes.Name(name="range"), args=[*_, value])
        ):
            yield _typed(value, "number")


def _of_filter(use: nodes.Filter, value: nodes.Node) -> Iterator[_Operand]:
    if type_ := _TYPES_BY_FILTER.get(use.name):
        yield _typed(value, type_)
    match use.name, use.args:
        case "format", arguments:
            # A number suits `%s` as well as `%d`.
            yield from (_typed(argument, "number") for argument in arguments)
        case "sum" | "min" | "max", _:
            fields = _attribute_of(use)
            if isinstance(value, nodes.Filter) and value.name == "map" and value.node:
                fields = (*_attribute_of(value), *fields)
                value = value.node
            yield value, (None, *fields), "type", "number"
        case "selectattr", [
            nodes.Const(value=str(name)),
            nodes.Const(value=test),
            nodes.Const(value=other),
        ] if test in _EQUALITY_TESTS:
            yield value, (None, *name.split(".")), "==", other


def _of_method(
    owner: nodes.Node, method: str, arguments: list[nodes.Expr]
) -> Iterator[_Operand]:
    match method, arguments:
        case "items" | "keys" | "values", []:
            yield _typed(owner, "object")
        case "get", [nodes.Const(value=str(name)), *_]:
            yield owner, (name,), "type", None
        case "format", _:
            yield from (_typed(argument, "number") for argument in arguments)
        case "join", [items]:
            yield _typed(items, "array")


def _alike(left: nodes.Node, right: nodes.Node) -> Iterator[_Operand]:
    """Two sides are numbers, unless a literal in them shows that they are not."""
    type_, terms = "number", [left, right]
    for term in terms:
        match term:
            case nodes.Add():
                terms += [term.left, term.right]
            case nodes.Const(value=str()) | nodes.Concat():
                type_ = "string"
            case nodes.List():
                type_ = "array"
    yield from (_typed(term, type_) for term in terms)


def _attribute_of(use: nodes.Filter) -> Fields:
    for keyword in use.kwargs:
        match keyword:
            case nodes.Keyword(key="attribute", value=nodes.Const(value=str(name))):
                return tuple(name.split("."))
    return ()


def _typed(value: nodes.Node, type_: str) -> _Operand:
    return value, (), "type", type_
