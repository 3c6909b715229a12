"""Checks that a file defines the name in a reference, with a suitable signature."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from ...shim.files.objects import FILE_PARAMETERS
from ..diagnostics import closest, code_span, did_you_mean, listed
from ..syntax.refs import Ref
from .modules import Module, UserCodeError

_Function = ast.FunctionDef | ast.AsyncFunctionDef


# ADK passes these arguments to each kind of callback.
_CALLBACK_PARAMETERS = {
    "before_agent": "callback_context",
    "after_agent": "callback_context",
    "before_model": "callback_context, llm_request",
    "after_model": "callback_context, llm_response",
    "on_model_error": "callback_context, llm_request, error",
    "before_tool": "tool, args, tool_context",
    "after_tool": "tool, args, tool_context, tool_response",
    "on_tool_error": "tool, args, tool_context, error",
}
# Beside the state, a function in these roles may ask for these.
_EXTRAS = {"router": {"history"}, "function": {"history", *FILE_PARAMETERS}}
_ROLES = (
    *(
        "function",
        "plain",
        "router",
        "class",
        "node",
        "tool",
        "retriever",
        "instruction",
    ),
    *_CALLBACK_PARAMETERS,
)


def check_symbol(module: Module, ref: Ref, role: str) -> None:
    """Raises `UserCodeError` if using the reference in this role is sure to fail.

    `role` is "function", "router", "class", "node", "tool", "retriever", a kind of
    callback, or "plain" for a function that is given `arguments`.
    """
    definitions = _last_definitions(module)
    name = ref.names[0]
    if name not in definitions:
        if definitions.keys() & {"*", "__getattr__"}:
            return
        own = [
            n for n, d in definitions.items() if isinstance(d, _Function | ast.ClassDef)
        ]
        hint = did_you_mean(closest(name, definitions), f"it defines {listed(own)}")
        raise UserCodeError(f"`{ref.source}` does not define {code_span(name)}", hint)
    definition = definitions[name]
    if len(ref.names) > 1 or getattr(definition, "decorator_list", None):
        return
    if isinstance(definition, _Function):
        if role == "class":
            hint = "name a subclass of BaseAgent, or use `function`"
            raise UserCodeError(f"`{name}` is a function, not a class", hint)
        if role in _CALLBACK_PARAMETERS and not _accepts_arguments(
            definition.args, len(_CALLBACK_PARAMETERS[role].split())
        ):
            hint = f"write `def {name}({_CALLBACK_PARAMETERS[role]})`"
            raise UserCodeError(f"`{name}` cannot be called as this callback", hint)
        if role == "retriever" and not _accepts_query(definition.args):
            hint = f"write `def {name}(query)` or `def {name}(query, top_k)`"
            raise UserCodeError(f"`{name}` cannot be called with a query", hint)
        if role in _EXTRAS and not _accepts_state(definition.args, _EXTRAS[role]):
            hint = f"write `def {name}(state)`, or give the node `arguments`"
            raise UserCodeError(f"`{name}` cannot be called with the state", hint)
    elif isinstance(definition, ast.ClassDef):
        if role not in ("class", "node"):
            hint = "name a function"
            if role == "function":
                hint += ", or use `agentClass`"
            raise UserCodeError(f"`{name}` is a class, not a function", hint)
        if not definition.bases:
            hint = f"write `class {name}(BaseAgent)`"
            raise UserCodeError(f"`{name}` is not an agent", hint)


def roles_of(module: Module, ref: Ref) -> list[str]:
    """Returns the roles in which `check_symbol` finds no fault with the reference."""
    roles = []
    for role in _ROLES:
        with suppress(UserCodeError):
            check_symbol(module, ref, role)
            roles.append(role)
    return roles


def signature_of(module: Module, ref: Ref) -> ast.arguments | None:
    """Returns a function's parameters, or None if reading the file cannot tell them."""
    function = _last_definitions(module).get(ref.names[0])
    if not isinstance(function, _Function) or function.decorator_list:
        return None
    return function.args if len(ref.names) == 1 else None


def left_to_do(module: Module, ref: Ref) -> str | None:
    """Returns the message of a function that only raises `NotImplementedError("TODO...")`."""
    function = _last_definitions(module).get(ref.names[0])
    if not isinstance(function, _Function) or len(ref.names) > 1:
        return None
    match function.body[1:] if ast.get_docstring(function) else function.body:
        case [
            ast.Raise(
                exc=ast.Call(
                    func=ast.Name(id="NotImplementedError"),
                    args=[ast.Constant(value=str(message))],
                )
            )
        ] if message.startswith("TODO"):
            return message.removeprefix("TODO").lstrip(": ")
    return None


def may_return_end(module: Module, ref: Ref) -> bool:
    """Says whether a router may return END.

    It cannot if the file never mentions END, or if it returns only other constants.
    """
    router = _last_definitions(module).get(ref.names[0])
    if not isinstance(router, _Function) or router.decorator_list:
        return True
    results = (n.value for n in ast.walk(router) if isinstance(n, ast.Return))
    is_literal = all(map(_is_constant_other_than_end, results))
    return not is_literal and "END" in module.text


@lru_cache(maxsize=64)
def definitions_in(module: Module) -> dict[str, list[ast.AST]]:
    """Returns the top-level statements that bind each name, or set an attribute of it."""
    found: dict[str, list[ast.AST]] = {}
    for statement in module.tree.body:
        for name, definition in _definitions(ast.Module([statement], [])):
            if isinstance(statement, ast.ImportFrom) and isinstance(
                definition, ast.alias
            ):
                definition = ast.ImportFrom(statement.module, [definition], 0)
            elif isinstance(definition, ast.Name):
                definition = statement
            found.setdefault(name, []).append(definition)
        match statement:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name))]):
                found.setdefault(name, []).append(statement)
    return found


@lru_cache(maxsize=64)
def _last_definitions(module: Module) -> dict[str, ast.AST]:
    """Returns what each name is last bound by. Thousands of nodes may ask about one file."""
    return dict(_definitions(module.tree))


def _is_constant_other_than_end(result: ast.expr | None) -> bool:
    if isinstance(result, ast.IfExp):
        return _is_constant_other_than_end(result.body) and _is_constant_other_than_end(
            result.orelse
        )
    return isinstance(result, ast.Constant) and result.value != "END"


def _definitions(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Yields each name that is bound in this scope, with the syntax that binds it."""
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield child.name, child
            case ast.alias(name=name, asname=asname):
                yield asname or name.partition(".")[0], child
            case ast.Name(id=name, ctx=ast.Store()):
                yield name, child
            case ast.stmt() | ast.excepthandler() | ast.Tuple() | ast.withitem():
                yield from _definitions(child)


def _accepts_arguments(signature: ast.arguments, count: int) -> bool:
    """Says whether a function can be called with this many arguments."""
    positional = len(signature.posonlyargs + signature.args)
    needed = positional - len(signature.defaults) + signature.kw_defaults.count(None)
    accepts_enough = (
        signature.vararg
        or signature.kwarg
        or positional + len(signature.kwonlyargs) >= count
    )
    return bool(accepts_enough) and needed <= count


def _accepts_query(signature: ast.arguments) -> bool:
    """Says whether a function can be called with a query, and perhaps with a count."""
    positional = [arg.arg for arg in signature.posonlyargs + signature.args]
    needed = positional[1 : len(positional) - len(signature.defaults)]
    keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    needed += [arg.arg for arg, default in keywords if default is None]
    names = [*positional[1:], *(arg.arg for arg in signature.kwonlyargs)]
    count = ["top_k"] if "top_k" in names else positional[1:2]
    return bool(positional or signature.vararg) and set(needed) <= set(count)


def _accepts_state(signature: ast.arguments, extras: set[str]) -> bool:
    """Says whether a function can be called with the state, and any of `extras`."""
    positional = [arg.arg for arg in signature.posonlyargs + signature.args]
    needed = positional[1 : len(positional) - len(signature.defaults)]
    keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    needed += [arg.arg for arg, default in keywords if default is None]
    has_state_parameter = (
        positional[0] not in extras if positional else bool(signature.vararg)
    )
    return has_state_parameter and set(needed) <= extras
