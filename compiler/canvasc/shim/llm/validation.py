"""Helps to hold JSON that a model has written to a pydantic class."""

import json
import math

from pydantic import ValidationError


def faults_in(error: ValidationError, whole: str) -> str:
    """Lists the faults for a model. `whole` names the place of one that is in no field."""
    faults = []
    for fault in error.errors():
        text = f"{'.'.join(map(str, fault['loc'])) or whole}: {fault['msg']}"
        if fault["type"] == "literal_error":
            text += f", not {fault['input']!r:.60}"
        faults.append(text)
    return "; ".join(faults)


def with_plain_numbers(text: str) -> str:
    """In JSON Schema, unlike pydantic, 8.0 is an integer and NaN is no number."""

    def number(written: str) -> float | str:
        if not math.isfinite(value := float(written)):
            return written
        return int(value) if value.is_integer() else value

    try:
        return json.dumps(json.loads(text, parse_float=number, parse_constant=number))
    except ValueError:
        return text
