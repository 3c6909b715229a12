"""The canvas uses something that this version cannot compile.

That is: `map`, `subflow`, `human`, `roleplay`, `hub` and `workforce` nodes; tools other
than `exit_loop`; `mcpServers`; `context: auto`; and a model's `subAgents`, `callbacks` and
`outputs`.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.configs import LlmConfig
from ..canvas.stray_fields import unsupported
from ..diagnostics import Code, Diagnostic, Spot, closest, code_span, did_you_mean
from .rule import Rule, canvas, llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node in analysis.contents:
        if not isinstance(config := node.config, LlmConfig):
            continue
        if config.context == "auto":
            hint = "use `conversation`, `previous` or `request`"
            yield unsupported("`context: auto`", Spot(node.field("context")), hint)
        for index, tool in enumerate(config.tools):
            if tool != "exit_loop":
                meant = closest(tool, ["exit_loop"])
                hint = did_you_mean(meant, "the only tool is `exit_loop`")
                spot = Spot(node.field("tools", index))
                yield unsupported(f"the tool {code_span(tool)}", spot, hint)


RULE = Rule(
    Code.UNSUPPORTED_FEATURE,
    __doc__,
    example=canvas(llm("reply", "Be brief.", context="auto")),
    fix=('"auto"', '"request"'),
    check=check,
)
