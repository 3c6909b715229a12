"""The step for a workflow in which several end nodes can run."""

from typing import Any


def merge_outputs(results: list[dict[str, Any] | None]) -> dict[str, Any]:
    """Merges the ends that have run. A later value wins, but an `answer` is appended."""
    merged: dict[str, Any] = {}
    for result in results:
        for name, value in (result or {}).items():
            if name == "answer" and merged.get(name):
                merged[name] = f"{merged[name]}{value}"
            else:
                merged[name] = value
    return merged
