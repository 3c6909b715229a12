"""Writes the kinds of keyword argument that constructors take."""

from collections.abc import Iterator
from typing import Any

from ..ir.expressions import Expression
from ..ir.knowledge import KnowledgeBase
from ..ir.module import Prompt
from ..ir.names import Symbol
from ..ir.tools import McpTools
from .expressions import python_for
from .imports import Imports
from .layout import bracketed
from .literals import WIDTH, data, prose, string


def given(**values: Any) -> list[str]:
    """Returns an argument for each value that is not None, False or empty."""
    return [
        f"{keyword}={data(value)}"
        for keyword, value in values.items()
        if value is not False and value not in (None, "", (), [], {})
    ]


def seconds(value: float | None) -> float | None:
    """Returns a whole number of seconds as an int, so that it is written without `.0`."""
    return int(value) if value and value < 1e9 and value == int(value) else value


def text(keyword: str, value: str) -> str:
    return f"{keyword}={prose(value, WIDTH - len(f'    {keyword}=,'))}"


def template(prompt: Prompt, use: Imports, indent: int = 8) -> str:
    """Returns the expression that makes a prompt into the shim's Template."""
    name = use("JinjaTemplate" if prompt.is_jinja else "Template")
    room = WIDTH - len(f"    instruction={name}(),") - (indent - 8)
    literal = prompt.constant or prose(prompt.text, room, indent)
    settings = given(
        indexed=prompt.indexed,
        optional=prompt.optional,
        optional_inputs=prompt.optional_inputs,
    )
    if prompt.then:
        settings.append(f"then={template(prompt.then, use)}")
    if settings:
        return f"{name}({', '.join([literal, *settings])})"
    return name + (literal if literal[0] == "(" else f"({literal})")


def server_tools(tools: McpTools, use: Imports) -> str:
    settings = given(only=tools.only, leaves_open=tools.leaves_open)
    return f"{use('McpTools')}({', '.join([tools.server.variable, *settings])})"


def argument(keyword: str, value: Any, use: Imports) -> str:
    """Returns one argument of an `ir.Call`."""

    def code_for(part: Prompt | Expression | KnowledgeBase) -> str:
        if isinstance(part, KnowledgeBase):
            return part.variable
        if isinstance(part, Prompt):
            return template(part, use)
        return f"lambda state: {python_for(part, use)}"

    def pair(key: str, item: Any) -> str:
        if isinstance(item, Expression):
            return function_of_state(f"{string(key)}: ", item, use, indent=8)
        return f"{string(key)}: {data(item, code_for)}"

    if isinstance(value, Symbol):
        return f"{keyword}={use.symbol(value)}"
    if isinstance(value, list) and value and isinstance(value[0], McpTools):
        return f"{keyword}=[{', '.join(server_tools(tool, use) for tool in value)}]"
    if isinstance(value, dict):
        pairs = (pair(key, item) for key, item in value.items())
        return bracketed(f"{keyword}={{", pairs, "}")
    return f"{keyword}={data(value, code_for)}"


def lambdas(use: Imports, /, **expressions: Expression | None) -> Iterator[str]:
    """Yields an argument for each expression that is given, as a function of the state."""
    for keyword, expression in expressions.items():
        if expression:
            yield function_of_state(f"{keyword}=", expression, use, indent=4)


def function_of_state(
    prefix: str, expression: Expression, use: Imports, indent: int
) -> str:
    """A long body gets brackets, or black would break it at each of its operators."""
    opening, body = f"{prefix}lambda state: ", python_for(expression, use)
    is_long = indent + len(f"{opening}{body},") > WIDTH
    return f"{opening}({body})" if is_long else opening + body
