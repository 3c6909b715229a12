"""Evaluates the expressions of an `assign`, or of a function's `arguments`."""

from collections.abc import Callable, Mapping
from typing import Any

from .errors import summarise
from .json_data import as_json
from .state import State

Formulas = Mapping[str, Callable[[State], Any]]


def evaluated(formulas: Formulas, state: State) -> dict[str, Any]:
    """Returns each expression's value, as a copy that shares nothing with the state."""
    values = {}
    for name, formula in formulas.items():
        try:
            value = formula(state)
        except Exception as error:
            summarise(error, f"in the expression for `{name}`")
            raise
        values[name] = as_json(name, value)
    return values
