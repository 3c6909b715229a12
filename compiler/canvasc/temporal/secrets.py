"""Keeping a worker's secrets out of what it sends to Temporal."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from ..bsp.journal import to_json

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE
)
# Shorter values turn up in ordinary text.
_SHORTEST = 8


class Secrets:
    def __init__(self, named: Iterable[str]) -> None:
        """`named` has the variables that the workflow says its keys are in."""
        names = {*named, *filter(_SECRET_NAME.search, os.environ)}
        values = ((name, os.environ.get(name, "").strip()) for name in sorted(names))
        # As each looks inside JSON text.
        forms = {
            json.dumps(form)[1:-1]: name
            for name, value in values
            if len(value) >= _SHORTEST and not _is_ordinary(value)
            for form in (value, quote(value), repr(value)[1:-1])
        }
        self._names = dict(sorted(forms.items(), key=lambda pair: -len(pair[0])))

    def found_in(self, value: Any) -> str | None:
        text = to_json(value)
        return next((name for form, name in self._names.items() if form in text), None)

    def hidden_in(self, value: Any) -> Any:
        if not self.found_in(value):
            return value
        return self._hidden(json.loads(to_json(value)))

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                self._hidden(key): self._hidden(item) for key, item in value.items()
            }
        if isinstance(value, list):
            return [*map(self._hidden, value)]
        for form, name in self._names.items() if isinstance(value, str) else ():
            value = value.replace(json.loads(f'"{form}"'), f"${{{name}}}")
        return value


def _is_ordinary(value: str) -> bool:
    """A word, such as a test database's `password`, or the path of the file that has the key."""
    return (value.isalpha() and value.islower() and len(value) < 16) or os.path.isfile(
        value
    )
