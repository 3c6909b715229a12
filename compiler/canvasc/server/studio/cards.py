"""Collects what a node's card shows that only the compiler knows: its model, tools and text."""

import re
from functools import reduce
from typing import Any

from ...compiler.analysis import Analysis
from ...compiler.canvas.model import Node
from ...compiler.nodes.http import HttpConfig
from ...compiler.nodes.llm import LlmConfig
from ...compiler.providers import InvalidModelConfig, ModelChoice, full_name_of
from ...compiler.rules.invalid_model import ModelConfigs, nodes_with_model_configs
from ...compiler.syntax.tools import Tool, find_tool
from ...shim.core.redaction import redacted

_TYPES_WITH_A_MODEL = ("llm", "roleplay", "workforce")
_EXCERPT_LENGTH = 200
# A URL's user, its query and any long run of letters and digits may each be a credential.
_USER_IN_URL = re.compile(r"(?<=//)[^/]*@")
_QUERY = re.compile(r"\?(?!\}).*", re.DOTALL)
_TOKEN_IN_PATH = re.compile(r"(?<=/)(?=[\w:-]*\d)[\w:-]{20,}(?=/|$)", re.ASCII)


def cards_of(analysis: Analysis | None) -> dict[str, dict[str, Any]] | None:
    """Returns the details of each node that has any, by its id."""
    if not analysis:
        return None
    models = _model_names(analysis)
    cards = {}
    for node in analysis.fields:
        details = {
            "model": models.get(node),
            "tools": _tools_of(node, analysis),
            "excerpt": _excerpt_of(node, analysis),
        }
        if any(details.values()):
            cards[node.id] = {name: value for name, value in details.items() if value}
    return cards


def _model_names(analysis: Analysis) -> dict[Node, str]:
    """A node that no run reaches yet inherits only the canvas's defaults."""
    defaults = analysis.canvas.settings.defaults
    configs: dict[Node, ModelConfigs] = {}
    if analysis.region_tree:
        configs = dict(nodes_with_model_configs(analysis.region_tree.root))
    names = {}
    for node in analysis.fields:
        if node.type not in _TYPES_WITH_A_MODEL:
            continue
        own = configs.get(node, (node.config.llm,))
        chain = (defaults.llm if defaults else None, *own)
        try:
            choice = reduce(ModelChoice.under, chain, ModelChoice())
        except InvalidModelConfig:
            continue
        names[node] = full_name_of(choice.endpoint)
    return names


def _tools_of(node: Node, analysis: Analysis) -> list[dict[str, Any]]:
    if not isinstance(node.config, LlmConfig):
        return []
    tools = analysis.fields[node].tools
    confirmed = [find_tool(name, tools) for name in node.config.confirm]
    return [
        {
            "kind": tool.kind,
            "name": _name_of(tool, analysis),
            "needsApproval": tool in confirmed,
        }
        for tool in tools
    ]


def _name_of(tool: Tool, analysis: Analysis) -> str:
    if tool.kind == "agent" and (node := analysis.topology.nodes.get(tool.name)):
        return node.label or node.id
    if tool.kind == "knowledge":
        return tool.name
    return tool.short_name or tool.name


def _excerpt_of(node: Node, analysis: Analysis) -> str:
    """Returns a request's URL, or the start of the node's first text if that is in a file."""
    templates = analysis.fields[node].templates
    if isinstance(node.config, HttpConfig):
        return _without_credentials(templates["url"].text) if "url" in templates else ""
    first = next(iter(templates.values()), None)
    if first and first.location.file:
        return " ".join(first.text[:_EXCERPT_LENGTH].split())
    return ""


def _without_credentials(url: str) -> str:
    bare = _QUERY.sub("", _USER_IN_URL.sub("", url.strip()))
    return redacted(_TOKEN_IN_PATH.sub("…", bare[:_EXCERPT_LENGTH]))
