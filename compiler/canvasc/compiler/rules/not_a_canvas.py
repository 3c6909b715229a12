"""The file belongs to another tool.

A Dify app, a Flowise Agentflow and an ADK project become a canvas with
`canvasc import FILE`. canvasc does not read Flowise's older chatflows, Langflow or n8n.
"""

from ..diagnostics import Code
from .rule import Rule, make_canvas, make_llm

_ADK_AGENT = "name: helper\ninstruction: Help.\n"

RULE = Rule(
    Code.NOT_A_CANVAS,
    __doc__,
    example=_ADK_AGENT,
    fix=(_ADK_AGENT, make_canvas(make_llm("helper", "Help."))),
)
