"""Cuts a JSON Schema down to what an `outputSchema` can enforce."""

import json
from contextlib import suppress
from typing import Any

from ...compiler.diagnostics import Diagnostic
from ...compiler.syntax.output_schemas import RepeatedParts, parse_schema
from ..result import Json

# Taking out one fault can show another, such as a required field that is now gone.
_MAX_ROUNDS = 5


def enforceable(schema: Json) -> tuple[Json, bool]:
    """Returns the schema without what the compiler refuses, and whether anything was lost."""
    kept: Json = json.loads(json.dumps(schema, default=str))
    for round_ in range(_MAX_ROUNDS):
        faults: list[Diagnostic] = []
        parse_schema(kept, (), RepeatedParts(), faults)
        paths = [fault.location.path or () for fault in faults]
        if not paths:
            return kept, round_ > 0
        if not all(paths):
            break
        # A later item goes first, so that the indexes of the others stay right.
        for path in reversed(paths):
            owner: Any = kept
            with suppress(LookupError, TypeError):
                for step in path[:-1]:
                    owner = owner[step]
                del owner[path[-1]]
    return {"type": "object"}, True
