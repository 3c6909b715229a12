"""A `modelConfig` does not say which model to call.

A model that is not Gemini needs a provider, in `provider` or as a prefix of `model`.
Provider, model, URL and key are inherited only together, so that a key never goes to a
server that it was not meant for: a config that gives one of them must name its model.
So must each of its `fallbacks`. Its `params` cannot say where the call goes, or what is asked.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import Choice, Leaf, Region, inner_regions
from ..cfg.topology import CAN_HAVE_CHILDREN
from ..diagnostics import Code, Diagnostic, Hint, JsonPath, Location, code_span
from ..limits import MAX_FALLBACKS
from ..nodes.config import ModelConfig, SingleModelConfig
from ..providers import InvalidModelConfig, ModelChoice, endpoint_of
from .rule import Rule, make_canvas, make_llm

# These are the configs that apply to a node, from the outermost container's to its own.
ModelConfigs = tuple[ModelConfig | None, ...]

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TYPES_THAT_USE_A_MODEL = ("llm", "subflow", "roleplay", *CAN_HAVE_CHILDREN)
# These fields of a request, or arguments of LiteLLM, are not for `params` to set.
_NOT_PARAMS = {
    "model": "`model`",
    "customllmprovider": "`provider`",
    "fallbacks": "`fallbacks`",
    **dict.fromkeys(["apibase", "baseurl"], "`baseUrl`"),
    "apikey": "`apiKeyEnvVar`",
    **dict.fromkeys(["messages", "contents"], "the node's `messages`"),
    "stream": "the runner's streaming mode",
}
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
        yield from _check_fallbacks(config, path)
        yield from _check_params(config, path)
        name = config.api_key_env_var.strip()
        if name.strip("${}") != name and VARIABLE.fullmatch(name.strip("${}")):
            message = "`apiKeyEnvVar` takes only the name of an environment variable"
            location = Location((*path, "apiKeyEnvVar"))
            yield Diagnostic(
                Code.INVALID_MODEL, message, location, "leave out `$` and braces"
            )


def _check_fallbacks(config: SingleModelConfig, path: JsonPath) -> Iterator[Diagnostic]:
    fallbacks = _fallbacks_of(config)
    if len(fallbacks) > MAX_FALLBACKS:
        message = f"a model has more than {MAX_FALLBACKS} fallbacks"
        location = Location((*path, "fallbacks"))
        yield Diagnostic(Code.LIMIT_EXCEEDED, message, location, "keep the best ones")
    for index, fallback in enumerate(fallbacks):
        access = fallback.base_url or fallback.api_key_env_var
        if not (fallback.provider or fallback.model or access):
            yield Diagnostic(
                Code.INVALID_MODEL,
                "this fallback names no model",
                Location((*path, "fallbacks", index)),
                Hint(
                    'name one, as in `"model": "openai/gpt-5"`',
                    in_forms="name one in its `model`, such as `openai/gpt-5`",
                ),
            )


def _check_params(config: SingleModelConfig, path: JsonPath) -> Iterator[Diagnostic]:
    for name in config.params or ():
        if instead := _NOT_PARAMS.get(name.lower().replace("_", "")):
            yield Diagnostic(
                Code.INVALID_MODEL,
                f"`params` cannot set {code_span(name)}",
                Location((*path, "params", name), on_name=True),
                f"use {instead}",
            )


def _fallbacks_of(config: SingleModelConfig) -> tuple[SingleModelConfig, ...]:
    return (config.fallbacks or ()) if isinstance(config, ModelConfig) else ()


def model_configs(analysis: Analysis) -> Iterator[tuple[SingleModelConfig, JsonPath]]:
    """Yields each `modelConfig` and fallback with its path, but for those that have no use."""
    found: list[tuple[SingleModelConfig, JsonPath]] = []
    if (defaults := analysis.canvas.settings.defaults) and defaults.llm:
        found.append((defaults.llm, ("defaults", "modelConfig")))
    for name, base in analysis.canvas.knowledge.items():
        if base.embedding:
            found.append((base.embedding, ("knowledge", name, "embedding")))
    for node in analysis.fields:
        if node.config.llm and node.type in _TYPES_THAT_USE_A_MODEL:
            found.append((node.config.llm, node.field("modelConfig")))
    for config, path in found:
        yield config, path
        for index, fallback in enumerate(_fallbacks_of(config)):
            yield fallback, (*path, "fallbacks", index)


def check_each_model(
    analysis: Analysis, check_node: _ModelCheck, inherited: ModelChoice | None = None
) -> Iterator[Diagnostic]:
    """Calls `check_node` on each node with the model that it inherits, in subflows too."""
    if not analysis.region_tree:
        return
    defaults = analysis.canvas.settings.defaults
    with suppress(InvalidModelConfig):
        model = (inherited or ModelChoice()).under(defaults.llm if defaults else None)
        for node, configs in nodes_with_model_configs(analysis.region_tree.root):
            node_model = reduce(ModelChoice.under, configs, model)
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


def nodes_with_model_configs(
    region: Region, configs: ModelConfigs = ()
) -> Iterator[tuple[Node, ModelConfigs]]:
    """Yields each leaf and each workforce, with the configs that choose its model."""
    if isinstance(region, Leaf):
        yield region.node, (*configs, region.node.config.llm)
    elif region.node and (
        region.node.type == "condition" or not isinstance(region, Choice)
    ):
        if region.node.config.llm:
            configs = (*configs, region.node.config.llm)
        if region.node.type == "workforce":
            yield region.node, configs
    for inner in inner_regions(region):
        yield from nodes_with_model_configs(inner, configs)


RULE = Rule(
    Code.INVALID_MODEL,
    __doc__,
    example=make_canvas(make_llm("reply", "Be brief.", modelConfig={"model": "gpt-5"})),
    fix=("gpt-5", "openai/gpt-5"),
    check=check,
)
