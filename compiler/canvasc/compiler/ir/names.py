"""These are the names that generated code defines and imports."""

from typing import NamedTuple, NewType

# A label cannot pass for either of these without going through `lower.names`.
PythonName = NewType("PythonName", str)
AgentName = NewType("AgentName", str)


class Names(NamedTuple):
    """These are an agent's names in Python, in ADK and on the canvas."""

    variable: PythonName
    agent: AgentName
    # This is None for an agent that stands for no node, such as the sequence of a branch.
    node_id: str | None
    description: str = ""
    # This says why an agent that the user did not draw is there. It has none of the user's text.
    comment: str = ""


class Symbol(NamedTuple):
    """A symbol is `alias.attributes`, after `from module import name as alias`."""

    module: str
    name: str
    alias: PythonName
    attributes: tuple[str, ...]
