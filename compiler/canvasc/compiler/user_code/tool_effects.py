"""Reads from a tool's source whether it waits for a person, or ends its node."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..syntax.refs import Ref
from .modules import Module
from .symbols import definitions_in

_ASKING_NAMES = {
    "LongRunningFunctionTool": "is long-running",
    "request_confirmation": "asks for confirmation",
}
_ASKING_TOOLS = ("request_input", "get_user_choice", "get_user_choice_tool")
_ASKING_SETTINGS = {
    "require_confirmation": "asks for confirmation",
    "is_long_running": "is long-running",
}
# A tool that has its credentials already asks for none.
_CREDENTIALS = ("request_credential", "auth_scheme", "auth_config")


class Wait(NamedTuple):
    """This says why a tool makes the run wait for a person."""

    # This completes a sentence about the tool, as in "asks for confirmation".
    cause: str
    is_certain: bool = True


class ToolEffects(NamedTuple):
    wait: Wait | None = None
    # It is true if its result may become the node's reply.
    may_give_reply: bool = False


def effects_of(ref: Ref, own: Module | None, modules: Iterable[Module]) -> ToolEffects:
    """Returns a tool's effects. `own` is its file, and `modules` are all of the user's."""
    if not own:
        is_adk_input_tool = (
            ref.source.startswith("google.adk") and ref.names[-1] in _ASKING_TOOLS
        )
        return ToolEffects(Wait("asks for input") if is_adk_input_tool else None)
    code = list(_used_by(ref, own, list(modules)))
    waits = filter(None, map(_wait_in, code))
    return ToolEffects(
        max(waits, key=lambda wait: wait.is_certain, default=None),
        any(map(_skips_summarization, code)),
    )


def _skips_summarization(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(attr=name) | ast.keyword(arg=name):
            return name == "skip_summarization"
    return False


def _used_by(ref: Ref, own: Module, modules: list[Module]) -> Iterator[ast.AST]:
    """Yields the syntax of the tool, and of all the user's code that it uses."""
    pending, seen = [(own, ref.names[0])], set()
    while pending:
        module, name = pending.pop()
        if (id(module), name) in seen:
            continue
        seen.add((id(module), name))
        for statement in definitions_in(module).get(name, ()):
            for node in ast.walk(statement):
                yield node
                if isinstance(node, ast.Name):
                    pending.append((module, node.id))
                elif isinstance(node, ast.alias | ast.Attribute):
                    # It may come from any other file.
                    wanted = node.name if isinstance(node, ast.alias) else node.attr
                    pending += [
                        (other, wanted) for other in modules if other is not module
                    ]


def _wait_in(node: ast.AST) -> Wait | None:
    match node:
        case ast.ImportFrom(module=str(source), names=[ast.alias(name=name)]) if (
            source.startswith("google.adk") and name in _ASKING_TOOLS
        ):
            return Wait("asks for input")
        case (
            ast.keyword(value=ast.Constant(value=False | None))
            | ast.Assign(value=ast.Constant(value=False | None))
        ):
            return None
        case (
            ast.keyword(arg=str(name)) | ast.Assign(targets=[ast.Attribute(attr=name)])
        ) if name in _ASKING_SETTINGS:
            return Wait(_ASKING_SETTINGS[name])
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name) if (
            name in _ASKING_NAMES
        ):
            return Wait(_ASKING_NAMES[name])
        case ast.keyword(arg=name) | ast.Attribute(attr=name) if name in _CREDENTIALS:
            return Wait("may ask for credentials", is_certain=False)
    return None
