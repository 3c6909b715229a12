"""The step that writes earlier turns as lines, for a completion model with memory."""

from typing import Any


def history_lines(
    history: list[dict[str, Any]],
    answers: list[str],
    most: int,
    prefixes: tuple[str, str],
) -> str:
    """Writes each earlier message of the user's, and what the `answers` nodes said to it."""
    turns: list[list[str]] = []
    for message in history:
        if message["node"] is None:
            turns.append([message["content"], ""])
        elif turns and message["node"] in answers:
            turns[-1][1] += message["content"]
    # The last turn is the one under way.
    earlier = turns[-most - 1 : -1]
    return "\n".join(
        f"{prefix}: {text}"
        for turn in earlier
        for prefix, text in zip(prefixes, turn, strict=True)
    )
