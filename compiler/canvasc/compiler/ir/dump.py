"""Prints the IR as an indented outline, for tests and to show what lowering did."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from .module import Agent, Module, inner_agents


def dump(workflow: Module) -> str:
    lines = [f"Workflow {workflow.package}"]
    for name in ("inputs", "resets", "output", "requirements"):
        if value := getattr(workflow, name):
            lines.append(f"  {name}: {_shown(value)}")
    own = "\n".join([*lines, *_agent_lines(workflow.root, "  "), ""])
    return own + "".join(map(dump, workflow.subflows))


def _agent_lines(agent: Agent, indent: str) -> Iterator[str]:
    node = f" (node {agent.names.node_id!r})" if agent.names.node_id else ""
    yield f"{indent}{type(agent).__name__} {agent.names.agent}{node}"
    for field in fields(agent)[1:]:
        if field.name != "children" and (value := getattr(agent, field.name)):
            yield f"{indent}  {field.name}: {_shown(value)}"
    for child in inner_agents(agent):
        yield from _agent_lines(child, indent + "  ")


def _shown(value: Any) -> str:
    if isinstance(value, Agent):
        return value.names.agent
    if is_dataclass(value):
        parts = {f.name: getattr(value, f.name) for f in fields(value) if f.compare}
    elif hasattr(value, "_asdict"):
        parts = value._asdict()
    elif isinstance(value, tuple | list):
        return f"[{', '.join(map(_shown, value))}]"
    elif isinstance(value, dict):
        pairs = (f"{key!r}: {_shown(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    else:
        return repr(value)
    given = (f"{k}={_shown(v)}" for k, v in parts.items() if v not in (None, "", ()))
    return f"{type(value).__name__}({', '.join(given)})"
