"""These steps join and sort lists as Dify does."""

from typing import Any


def flattened(outputs: list[Any]) -> list[Any]:
    """Joins the outputs into one list, if all of those that are not null are lists."""
    given = [output for output in outputs if output is not None]
    if given and all(isinstance(output, list) for output in given):
        return [item for output in given for item in output]
    return outputs


def sorted_by(items: list[Any], values: list[Any], descending: bool) -> list[Any]:
    """Sorts the items by the value at the same position. Equal ones keep their order."""
    pairs = zip(values, items, strict=True)
    return [
        item for _, item in sorted(pairs, key=lambda pair: pair[0], reverse=descending)
    ]
