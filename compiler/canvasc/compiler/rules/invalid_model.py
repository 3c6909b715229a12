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
from .rule import Rule, make_canvas, make_llm

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TYPES_THAT_USE_A_MODEL = ("llm", "subflow", "roleplay", *CAN_HAVE_CHILDREN)
_ModelCheck = Callable[[Analysis, Node, ModelChoice], Iterable[Diagnostic]]


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for config, path in model_configs(analysis):
        try:
            endpoint_of(config)
        except InvalidModelConfig as error:
            field, message, hint = error.args
            yield Diagnostic(
                Code.INVALID_MODEL, message, Location((*path, field)), hint
            )
        name = config.api_key_env_var.strip()
        if name.strip("${}") != name and VARIABLE.fullmatch(name.strip("${}")):
            message = "`apiKeyEnvVar` takes only the name of an environment variable"
            location = Location((*path, "apiKeyEnvVar"))
            yield Diagnostic(
                Code.INVALID_MODEL, message, location, "leave out `$` and braces"
            )


def model_configs(analysis: Analysis) -> Iterator[tuple[ModelConfig, JsonPath]]:
    """Yields each `modelConfig` with its path, except on nodes that have no use for one."""
    if (defaults := analysis.canvas.settings.defaults) and defaults.llm:
        yield defaults.llm, ("defaults", "modelConfig")
    for node in analysis.fields:
        if node.config.llm and node.type in _TYPES_THAT_USE_A_MODEL:
            yield node.config.llm, node.field("modelConfig")


def check_each_model(
    analysis: Analysis, check_node: _ModelCheck, inherited: ModelChoice | None = None
) -> Iterator[Diagnostic]:
    """Calls `check_node` on each node with the model that it inherits, in subflows too."""
    if not analysis.region_tree:
        return
    defaults = analysis.canvas.settings.defaults
    with suppress(InvalidModelConfig):
        model = (inherited or ModelChoice()).under(defaults.llm if defaults else None)
        for node, node_model in _nodes_with_models(analysis.region_tree.root, model):
            if not (subflow := analysis.source.subflows.get(node)):
                yield from check_node(analysis, node, node_model)
                continue
            # A problem that the subflow has by itself is reported in its own file.
            already_reported = []
            if inherited is None:
                already_reported = list(
                    check_each_model(subflow, check_node, ModelChoice())
                )
            for diagnostic in check_each_model(subflow, check_node, node_model):
                if diagnostic not in already_reported:
                    message = (
                        f"in {code_span(subflow.source.path)}, {diagnostic.message}"
                    )
                    yield diagnostic._replace(message=message, location=node.location)


def _nodes_with_models(
    region: Region, model: ModelChoice
) -> Iterator[tuple[Node, ModelChoice]]:
    if isinstance(region, Leaf):
        yield region.node, model.under(region.node.config.llm)
    elif region.node and (
        region.node.type == "condition" or not isinstance(region, Choice)
    ):
        model = model.under(region.node.config.llm)
        if region.node.type == "workforce":
            yield region.node, model
    for inner in inner_regions(region):
        yield from _nodes_with_models(inner, model)


RULE = Rule(
    Code.INVALID_MODEL,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief.", modelConfig={"model": "gpt-5"})),
    fix=("gpt-5", "openai/gpt-5"),
    check=check,
)
