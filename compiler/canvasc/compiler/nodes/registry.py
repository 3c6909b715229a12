"""This is the list of all types of node, in the order in which editors offer them."""

from pkgutil import resolve_name

from .spec import NodeSpec

_NAMES = (
    "llm:LLM",
    "containers:SEQUENTIAL",
    "containers:PARALLEL",
    "containers:LOOP",
    "control_flow:CONDITION",
    "custom:CUSTOM",
    "texts:TEMPLATE",
    "texts:ANSWER",
    "http:HTTP",
    "mcp:MCP",
    "document:DOCUMENT",
    "retrieve:RETRIEVE",
    "control_flow:NOOP",
    "control_flow:START",
    "control_flow:END",
    "control_flow:EXIT",
    "containers:MAP",
    "subflow:SUBFLOW",
    "human:HUMAN",
    "teams:ROLEPLAY",
    "hub:HUB",
    "hub:BROADCAST",
    "hub:MEMBERSHIP",
    "teams:WORKFORCE",
)
_specs: list[NodeSpec] = [resolve_name(f"{__package__}.{name}") for name in _NAMES]

SPECS = {spec.type: spec for spec in _specs}
