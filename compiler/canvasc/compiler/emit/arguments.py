"""The kinds of keyword argument that constructors are written with."""

from collections.abc import Iterator
from typing import Any

from ..ir.expressions import Expression
from ..ir.module import Prompt
from .expressions import python_for
from .imports import Imports
from .literals import WIDTH, data, prose


def given(**values: Any) -> list[str]:
    return [f"{k}={data(v)}" for k, v in values.items() if v not in (None, "", ())]


def text(keyword: str, value: str) -> str:
    return f"{keyword}={prose(value, WIDTH - len(f'    {keyword}=,'))}"


def template(prompt: Prompt, use: Imports) -> str:
    literal = prose(prompt.text, WIDTH - len("    instruction=Template(),"))
    return use("Template") + (literal if literal[0] == "(" else f"({literal})")


def lambdas(use: Imports, /, **expressions: Expression | None) -> Iterator[str]:
    for keyword, expression in expressions.items():
        if expression:
            body = python_for(expression, use)
            is_long = len(f"    {keyword}=lambda state: {body},") > WIDTH
            yield f"{keyword}=lambda state: {f'({body})' if is_long else body}"
