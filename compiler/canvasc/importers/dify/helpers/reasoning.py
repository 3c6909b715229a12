"""The step for a model whose `reasoning_format` is `separated`."""

import re

# A reply that was cut short has a block with no end.
THINK_BLOCK = re.compile(
    r"<think(?:\s[^<>]{0,512})?>(.*?)(?:</think>|\Z)", re.IGNORECASE | re.DOTALL
)


def split_reasoning(reply: str) -> dict[str, str]:
    """Takes the `<think>` blocks out of a model's reply."""
    thoughts = [thought.strip() for thought in THINK_BLOCK.findall(reply)]
    text = re.sub(r"\n\s*\n", "\n\n", THINK_BLOCK.sub("", reply))
    return {"text": text.strip(), "reasoning": "\n".join(filter(None, thoughts))}
