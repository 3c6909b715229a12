"""A model is known to reject a setting that it is given.

OpenAI's reasoning models, and Claude from 4.7 on, take only the default `temperature` and
`topP`, which is 1. Claude takes no temperature above 1, and from 4.1 on it takes only one
of the two. Only Gemini has `safetySettings`, OpenAI has no `topK`, Claude has no `seed`,
and each model bounds its thinking by `reasoningEffort`, by `thinkingBudget`, or not at all.
The call is made without the setting, so the canvas runs, but the setting has no effect.
"""

import re
from collections.abc import Iterator

from ...shim.llm.setting_support import (
    claude_version,
    most_stop_sequences,
    settings_left_out,
)
from ..analysis import Analysis
from ..canvas.model import Node
from ..diagnostics import Code, Diagnostic, Location, code_span
from ..nodes.config import SingleModelConfig
from ..providers import InvalidModelConfig, ModelChoice, full_name_of
from .invalid_model import check_each_model, model_configs
from .rule import Rule, make_canvas, make_llm

# GPT-5.1, 5.2 and 5.4 reason only when they are asked to.
_REASONING = re.compile(r"(openai|azure)/(o\d|gpt-[56](?!-chat|\.[124]\b))")
_REASONS_IF_ASKED = re.compile(r"(openai|azure)/gpt-5\.[124]\b")
_ALWAYS_TAKEN = {"provider", "model", "base_url", "api_key_env_var", "max_tokens"}


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    configs = list(model_configs(analysis))
    if analysis.source.subflows or any(
        config.model_fields_set - _ALWAYS_TAKEN for config, _ in configs
    ):
        # A setting that many nodes inherit is reported at the first of them.
        first: dict[str, Diagnostic] = {}
        for diagnostic in check_each_model(analysis, _check_node):
            first.setdefault(diagnostic.message, diagnostic)
        yield from first.values()
    # A fallback is held only to its own settings. Those that it shares suit the first model.
    for config, path in configs:
        if "fallbacks" in path:
            for field, message in _rejected_by_fallback(config):
                yield _warning(message, Location((*path, field)), "remove it")


def _check_node(_: Analysis, node: Node, model: ModelChoice) -> Iterator[Diagnostic]:
    if node.type not in ("llm", "roleplay", "workforce"):
        return
    own = node.config.llm.model_dump(by_alias=True) if node.config.llm else {}
    for field, message in rejected_settings(model):
        if own.get(field) is not None:
            location = Location(node.field("modelConfig", field))
            yield _warning(message, location, "remove it")
        elif field in ("temperature", "topP"):
            hint = f'give this node `"{field}": 1`, the default'
            yield _warning(message, node.location, hint)
        else:
            hint = "it is inherited: give it only to the nodes whose models take it"
            yield _warning(message, node.location, hint)


def _rejected_by_fallback(config: SingleModelConfig) -> list[tuple[str, str]]:
    try:
        return list(rejected_settings(ModelChoice().under(config)))
    except InvalidModelConfig:
        return []


def rejected_settings(model: ModelChoice) -> Iterator[tuple[str, str]]:
    """Yields each field that the model rejects, with its message."""
    name = model.endpoint.model
    if model.endpoint.client == "litellm" and "${" in name:
        # Only the environment will say which model it is.
        return
    for field, problem in (*_rejected_sampling(model), *_rejected_others(model)):
        yield field, f"{code_span(name)} {problem}"


def _rejected_sampling(model: ModelChoice) -> Iterator[tuple[str, str]]:
    name, sampling = model.endpoint.model, model.sampling
    settings = {"temperature": sampling.temperature, "topP": sampling.top_p}
    changed = [field for field, value in settings.items() if value not in (None, 1)]
    claude = claude_version(name) or (0, 0)
    has_effort = sampling.reasoning_effort not in (None, "none")
    is_reasoning = _REASONING.match(name) or (
        has_effort and _REASONS_IF_ASKED.match(name)
    )
    if is_reasoning or claude >= (4, 7):
        for field in changed:
            yield field, f"takes no `{field}`, so it is left out"
    elif claude >= (3, 7) and (has_effort or (sampling.thinking_budget or 0) > 0):
        is_refused = {
            "temperature": "temperature" in changed,
            "topP": "topP" in changed and (sampling.top_p or 0) < 0.95,
            "topK": sampling.top_k is not None,
        }
        for field in filter(is_refused.get, is_refused):
            yield field, f"takes no such `{field}` while it thinks, so it is left out"
    elif claude > (0, 0) and (sampling.temperature or 0) > 1:
        yield "temperature", "takes no `temperature` above 1, so it is given 1"
    elif claude >= (4, 1) and len(changed) == 2:
        yield "topP", "takes no `topP` beside a `temperature`, so it is left out"


def _rejected_others(model: ModelChoice) -> Iterator[tuple[str, str]]:
    name, sampling = full_name_of(model.endpoint), model.sampling
    # Any model can be asked not to think.
    is_given = {
        "topK": sampling.top_k,
        "stop": sampling.stop_sequences,
        "seed": sampling.seed is not None,
        "reasoningEffort": sampling.reasoning_effort not in (None, "none"),
        "thinkingBudget": sampling.thinking_budget,
        "safetySettings": sampling.safety_settings,
    }
    left_out = settings_left_out(name, [field for field in is_given if is_given[field]])
    takes_effort = not settings_left_out(name, ["reasoningEffort"])
    for field in left_out:
        if field == "reasoningEffort" and takes_effort:
            yield (
                field,
                f"takes no `{field}` beside a `thinkingBudget`, so it is left out",
            )
        elif field == "thinkingBudget" and takes_effort:
            yield field, f"takes `reasoningEffort` and no `{field}`, so it is left out"
        else:
            yield field, f"takes no `{field}`, so it is left out"
    most = most_stop_sequences(name)
    if most and "stop" not in left_out and len(sampling.stop_sequences or ()) > most:
        yield "stop", f"takes {most} texts in `stop`, so the others are left out"


def _warning(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(
        Code.UNSUPPORTED_SETTING, message, location, hint, severity="warning"
    )


RULE = Rule(
    Code.UNSUPPORTED_SETTING,
    __doc__,
    example=make_canvas(
        make_llm(
            "sort", "Sort.", modelConfig={"model": "openai/gpt-5", "temperature": 0}
        )
    ),
    fix=(', "temperature": 0', ""),
    check=check,
    severity="warning",
)
