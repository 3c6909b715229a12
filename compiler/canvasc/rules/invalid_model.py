"""A `modelConfig` does not say which model to call.

A model that is not Gemini needs a provider, in `provider` or as a prefix of `model`.
Provider, model, URL and key are inherited only together, so that a key never goes to a
server that it was not meant for: a config that gives one of them must name its model.
"""

import re
from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.configs import ModelConfig
from ..diagnostics import Code, Diagnostic, JsonPath, Spot
from ..providers import UnusableModel, endpoint_of
from ..structure.wiring import CAN_HAVE_CHILDREN
from .rule import Rule, canvas, llm

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for config, path in model_configs(analysis):
        try:
            endpoint_of(config)
        except UnusableModel as fault:
            field, message, hint = fault.args
            yield Diagnostic(Code.INVALID_MODEL, message, Spot((*path, field)), hint)
        name = config.api_key_env_var.strip()
        if name.strip("${}") != name and VARIABLE.fullmatch(name.strip("${}")):
            message = "`apiKeyEnvVar` takes a variable's bare name"
            spot = Spot((*path, "apiKeyEnvVar"))
            yield Diagnostic(
                Code.INVALID_MODEL, message, spot, "leave out `$` and braces"
            )


def model_configs(analysis: Analysis) -> Iterator[tuple[ModelConfig, JsonPath]]:
    """Editors also save one on nodes that have no use for it; those are left out."""
    if (defaults := analysis.canvas.settings.defaults) and defaults.llm:
        yield defaults.llm, ("defaults", "modelConfig")
    for node in analysis.contents:
        if node.config.llm and node.type in (
            "llm",
            "subflow",
            "roleplay",
            *CAN_HAVE_CHILDREN,
        ):
            yield node.config.llm, node.field("modelConfig")


RULE = Rule(
    Code.INVALID_MODEL,
    __doc__,
    example=canvas(llm("reply", "Be brief.", modelConfig={"model": "gpt-5"})),
    fix=("gpt-5", "openai/gpt-5"),
    check=check,
)
