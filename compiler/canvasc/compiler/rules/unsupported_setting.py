"""A model is known to reject a `temperature` or a `topP` that it is given.

OpenAI's reasoning models, and Claude from 4.7 on, take only the default of each, which
is 1. Claude takes no temperature above 1, and from 4.1 on it takes only one of the two.
The call is made without the setting, so the canvas runs, but the setting has no effect.
"""

import re
from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.model import Node
from ..diagnostics import Code, Diagnostic, Location, code_span
from ..providers import ModelChoice
from .invalid_model import check_each_model, model_configs
from .rule import Rule, make_canvas, make_llm

# GPT-5.1, 5.2 and 5.4 reason only when they are asked to.
_REASONING = re.compile(r"(openai|azure)/(o\d|gpt-[56](?!-chat|\.[124]\b))")
_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)\b)?")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    configs = (config for config, _ in model_configs(analysis))
    if analysis.source.subflows or any(
        config.temperature is not None or config.top_p is not None for config in configs
    ):
        # A setting that many nodes inherit is reported at the first of them.
        first: dict[str, Diagnostic] = {}
        for diagnostic in check_each_model(analysis, _check_node):
            first.setdefault(diagnostic.message, diagnostic)
        yield from first.values()


def _check_node(_: Analysis, node: Node, model: ModelChoice) -> Iterator[Diagnostic]:
    if node.type not in ("llm", "roleplay", "workforce"):
        return
    own = node.config.llm.model_dump(by_alias=True) if node.config.llm else {}
    for field, problem in _rejected_settings(model):
        is_own = own.get(field) is not None
        yield Diagnostic(
            Code.UNSUPPORTED_SETTING,
            f"{code_span(model.endpoint.model)} {problem}",
            Location(node.field("modelConfig", field)) if is_own else node.location,
            "remove it" if is_own else f'give this node `"{field}": 1`, the default',
            severity="warning",
        )


def _rejected_settings(model: ModelChoice) -> Iterator[tuple[str, str]]:
    """Yields each field that the model rejects, with the end of its message."""
    name = model.endpoint.model
    temperature, top_p, _ = model.sampling
    settings = {"temperature": temperature, "topP": top_p}
    changed = [field for field, value in settings.items() if value not in (None, 1)]
    claude = _CLAUDE.search(name)
    claude_version = (int(claude[1]), int(claude[2] or 0)) if claude else (0, 0)
    if _REASONING.match(name) or claude_version >= (4, 7):
        for field in changed:
            yield field, f"takes no `{field}`, so it is left out"
    elif claude and (temperature or 0) > 1:
        yield "temperature", "takes no `temperature` above 1, so it is given 1"
    elif claude_version >= (4, 1) and len(changed) == 2:
        yield "topP", "takes no `topP` beside a `temperature`, so it is left out"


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
