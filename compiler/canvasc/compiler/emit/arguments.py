"""The kinds of keyword argument that constructors are written with."""

from collections.abc import Iterator
from typing import Any

from ..ir.expressions import Expression
from ..ir.module import Prompt, Symbol
from .expressions import python_for
from .imports import Imports
from .literals import WIDTH, bracketed, data, prose, string


def given(**values: Any) -> list[str]:
    return [f"{k}={data(v)}" for k, v in values.items() if v not in (None, "", ())]


def text(keyword: str, value: str) -> str:
    return f"{keyword}={prose(value, WIDTH - len(f'    {keyword}=,'))}"


def template(prompt: Prompt, use: Imports) -> str:
    literal = prose(prompt.text, WIDTH - len("    instruction=Template(),"))
    return use("Template") + (literal if literal[0] == "(" else f"({literal})")


def argument(keyword: str, value: Any, use: Imports) -> str:
    """Writes one argument of an `ir.Call`."""

    def code_for(part: Prompt | Expression) -> str:
        if isinstance(part, Prompt):
            return template(part, use)
        return f"lambda state: {python_for(part, use)}"

    if isinstance(value, Symbol):
        return f"{keyword}={use.symbol(value)}"
    if isinstance(value, dict):
        pairs = (
            f"{string(key)}: {data(item, code_for)}" for key, item in value.items()
        )
        return bracketed(f"{keyword}={{", pairs, "}")
    return f"{keyword}={data(value, code_for)}"


def lambdas(use: Imports, /, **expressions: Expression | None) -> Iterator[str]:
    for keyword, expression in expressions.items():
        if expression:
            body = python_for(expression, use)
            is_long = len(f"    {keyword}=lambda state: {body},") > WIDTH
            yield f"{keyword}=lambda state: {f'({body})' if is_long else body}"
