"""Keeping a worker's secrets out of what it sends to Temporal."""

import json
from collections.abc import Iterable
from typing import Any

from ...bsp.texts import to_json
from ...shim.core.redaction import known_secrets, variable_quoted_in, without_secrets


class Secrets:
    def __init__(self, named: Iterable[str]) -> None:
        """`named` has the variables that the workflow says its keys are in."""
        self._known = known_secrets(named)
        self._in_json = {
            json.dumps(form)[1:-1]: name for form, name in self._known.items()
        }

    def found_in(self, value: Any) -> str | None:
        return variable_quoted_in(to_json(value), self._in_json)

    def hidden_in(self, value: Any) -> Any:
        if not self.found_in(value):
            return value
        return without_secrets(json.loads(to_json(value)), self._known)
