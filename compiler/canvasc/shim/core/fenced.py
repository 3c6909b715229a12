"""Finds the fenced blocks in which models often put the JSON that they are asked for."""

import re

_FENCE = re.compile(r"```\w*(.*?)```", re.DOTALL)
# JSON may have a fence inside one of its strings.
_WIDEST_FENCE = re.compile(r"```\w*(.*)```", re.DOTALL)


def fenced_blocks(reply: str) -> list[str]:
    blocks = [*_FENCE.findall(reply), *_WIDEST_FENCE.findall(reply)]
    return [block.strip() for block in blocks]
