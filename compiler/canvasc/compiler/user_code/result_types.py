"""Reads the fields of a function's result from its return annotation, if that is a TypedDict."""

import ast

from ..ir.schemas import ANYTHING, Property, Record
from ..syntax.refs import Ref
from .modules import Module
from .symbols import definitions_in


def result_type(module: Module, ref: Ref) -> Record | None:
    """Returns the fields that every result has, or None if reading the file cannot tell them.

    Python does not enforce the fields' own types, so each may hold anything.
    """
    function = _only_definition(module, ref.names[0]) if len(ref.names) == 1 else None
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    if not all(_keeps_annotations(module, d) for d in function.decorator_list):
        return None
    if not isinstance(function.returns, ast.Name):
        return None
    fields = _typed_dict_fields(_only_definition(module, function.returns.id))
    if fields is None or any("NotRequired" in ast.unparse(t) for t in fields.values()):
        return None
    properties = dict.fromkeys(fields, Property(ANYTHING, True, "", None))
    return Record(function.returns.id, "", properties, "forbid", keeps_nulls=True)


def _typed_dict_fields(definition: ast.AST | None) -> dict[str, ast.expr] | None:
    match definition:
        case ast.ClassDef(bases=[base], keywords=[]) if _is_typed_dict(base):
            lines = (s for s in definition.body if isinstance(s, ast.AnnAssign))
            return {ast.unparse(line.target): line.annotation for line in lines}
        case ast.Assign(
            value=ast.Call(func=base, args=[_, ast.Dict(keys, types)], keywords=[])
        ) if _is_typed_dict(base):
            names = [str(key.value) for key in keys if isinstance(key, ast.Constant)]
            if len(names) == len(types):
                return dict(zip(names, types, strict=True))
    return None


def _is_typed_dict(base: ast.expr) -> bool:
    return ast.unparse(base).rpartition(".")[2] == "TypedDict"


def _keeps_annotations(module: Module, decorator: ast.expr) -> bool:
    """Another decorator may return anything, but `functools.wraps` passes the promise on."""
    name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
    definition = _only_definition(module, name)
    return isinstance(definition, ast.FunctionDef) and any(
        isinstance(node, ast.Call) and ast.unparse(node.func).endswith("wraps")
        for node in ast.walk(definition)
    )


def _only_definition(module: Module, name: str) -> ast.AST | None:
    definitions = definitions_in(module).get(name, [])
    return definitions[0] if len(definitions) == 1 else None
