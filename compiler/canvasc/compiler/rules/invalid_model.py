"""A `modelConfig` does not say which model to call.

A model that is not Gemini needs a provider, in `provider` or as a prefix of `model`.
Provider, model, URL and key are inherited only together, so that a key never goes to a
server that it was not meant for: a config that gives one of them must name its model.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import Choice, Leaf, Region, inner_regions
from ..cfg.topology import CAN_HAVE_CHILDREN
from ..diagnostics import Code, Diagnostic, JsonPath, Location, code_span
from ..nodes.config import ModelConfig
from ..providers import InvalidModelConfig, ModelChoice, endpoint_of
from .rule import Rule, canvas, llm

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ModelCheck = Callable[[Analysis, Node, ModelChoice], Iterable[Diagnostic]]


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for config, path in model_configs(analysis):
        try:
            endpoint_of(config)
        except InvalidModelConfig as fault:
            field, message, hint = fault.args
            yield Diagnostic(
                Code.INVALID_MODEL, message, Location((*path, field)), hint
            )
        name = config.api_key_env_var.strip()
        if name.strip("${}") != name and VARIABLE.fullmatch(name.strip("${}")):
            message = "`apiKeyEnvVar` takes a variable's bare name"
            location = Location((*path, "apiKeyEnvVar"))
            yield Diagnostic(
                Code.INVALID_MODEL, message, location, "leave out `$` and braces"
            )


def model_configs(analysis: Analysis) -> Iterator[tuple[ModelConfig, JsonPath]]:
    """Editors also save one on nodes that have no use for it; those are left out."""
    if (defaults := analysis.canvas.settings.defaults) and defaults.llm:
        yield defaults.llm, ("defaults", "modelConfig")
    for node in analysis.fields:
        if node.config.llm and node.type in (
            "llm",
            "subflow",
            "roleplay",
            *CAN_HAVE_CHILDREN,
        ):
            yield node.config.llm, node.field("modelConfig")


def check_each_model(
    analysis: Analysis, check_node: _ModelCheck, inherited: ModelChoice | None = None
) -> Iterator[Diagnostic]:
    """Checks each node with the model that it has, and so each node of its subflows."""
    if not analysis.region_tree:
        return
    defaults = analysis.canvas.settings.defaults
    with suppress(InvalidModelConfig):
        model = (inherited or ModelChoice()).under(defaults.llm if defaults else None)
        for node, own in _models(analysis.region_tree.root, model):
            if not (subflow := analysis.source.subflows.get(node)):
                yield from check_node(analysis, node, own)
                continue
            # What it has by itself is reported in its own file, and need not be twice.
            known = []
            if inherited is None:
                known = list(check_each_model(subflow, check_node, ModelChoice()))
            for fault in check_each_model(subflow, check_node, own):
                if fault not in known:
                    message = f"in {code_span(subflow.source.path)}, {fault.message}"
                    yield fault._replace(message=message, location=node.location)


def _models(place: Region, model: ModelChoice) -> Iterator[tuple[Node, ModelChoice]]:
    if isinstance(place, Leaf):
        yield place.node, model.under(place.node.config.llm)
    elif place.node and (
        place.node.type == "condition" or not isinstance(place, Choice)
    ):
        model = model.under(place.node.config.llm)
        if place.node.type == "workforce":
            yield place.node, model
    for inner in inner_regions(place):
        yield from _models(inner, model)


RULE = Rule(
    Code.INVALID_MODEL,
    __doc__,
    example=canvas(llm("reply", "Be brief.", modelConfig={"model": "gpt-5"})),
    fix=("gpt-5", "openai/gpt-5"),
    check=check,
)
