"""Finds `${NAME}` and `${NAME:-default}` in a request's texts. The compiler uses it too."""

import re
from collections.abc import Iterable, Mapping

from ..core.placeholders import VARIABLE_WITH_DEFAULT


def names_in(texts: Iterable[str]) -> list[str]:
    """Lists the variables that the texts name, with or without a default."""
    return list(dict.fromkeys(use[1] for use in _uses_in(texts)))


def required_in(texts: Iterable[str]) -> list[str]:
    """Lists the variables that the texts name with no default."""
    return list(dict.fromkeys(use[1] for use in _uses_in(texts) if use[2] is None))


def value_of(use: re.Match[str], variables: Mapping[str, str]) -> str:
    """Returns what a `${NAME}` or a `${NAME:-default}` stands for."""
    return variables.get(use[1]) or use[2]


def _uses_in(texts: Iterable[str]) -> list[re.Match[str]]:
    return [use for text in texts for use in VARIABLE_WITH_DEFAULT.finditer(text)]
