"""Recognises the files of other workflow tools, so that nobody is told that they are broken.

Each is known by marks in its text, which is quick and also works if the file is damaged.
"""

import re
from typing import NamedTuple

_CANVAS_MARK = re.compile(r'"root_?agent_?id"\s*:', re.IGNORECASE)


class OtherFormat(NamedTuple):
    # This completes the words "this is".
    title: str
    can_be_imported: bool
    # A file of this format matches all of these patterns.
    marks: tuple[str, ...]


# The first that fits is taken, so an Agentflow goes before Flowise's older formats.
_FORMATS = (
    OtherFormat(
        "a Dify app",
        True,
        (
            r'^app:|"app"\s*:\s*\{',
            r"""\bmode"?\s*:\s*["']?(workflow|(advanced-|agent-)?chat|completion)\b""",
        ),
    ),
    OtherFormat(
        "a Flowise Agentflow", True, (r'"name\\?"\s*:\s*\\?"[a-z]\w*Agentflow\\?"',)
    ),
    OtherFormat(
        "a Flowise chatflow, or an Agentflow of version 1",
        False,
        (r'"baseClasses\\?"\s*:', r'"inputAnchors\\?"\s*:'),
    ),
    OtherFormat("a Langflow flow", False, (r'"type"\s*:\s*"genericNode"',)),
    OtherFormat("an n8n workflow", False, (r'"type"\s*:\s*"(@n8n/)?n8n-nodes-',)),
    OtherFormat(
        "an ADK agent in YAML",
        True,
        (r"^name:", r"^(agent_class|instruction|sub_agents):"),
    ),
)


def other_format_of(text: str) -> OtherFormat | None:
    """Returns None for a canvas, and for a file of no known kind."""
    if _CANVAS_MARK.search(text):
        return None
    for other in _FORMATS:
        if all(re.search(mark, text, re.MULTILINE) for mark in other.marks):
            return other
    return None
