"""Does once, in the process that commands are forked from, what each of them would do.

It only imports and fills caches. It starts no thread and runs no command, so a fork
behaves as a new process does.
"""

import gc
from importlib import import_module

from google.genai import types

from ..support import quick_imports  # noqa: F401 - importing it is what it does
from ..support.canvases import canvas, compiled, llm, seq

_MODULES = [
    "tests.cli.processes",
    "pytest",
    "canvasc.cli.build",
    "canvasc.cli.eval",
    "canvasc.cli.resume",
    "canvasc.cli.run",
    "canvasc.cli.runs",
    "canvasc.cli.studio",
    "canvasc.cli.test",
    "canvasc.compiler.diagram",
    "canvasc.run.adk.runtime",
    "canvasc.run.package.loaded",
    "canvasc.run.runner",
    "canvasc.run.temporal.runtime",
    "canvasc.server.studio.serving",
    "canvasc.server.studio.run_process",
    "canvasc.service.telemetry",
    "canvasc.testing.junit",
    "canvasc.testing.suites",
    "canvasc.testing.text_report",
    "genai_prices.data",
    "google.adk.agents._agent_router",
    "google.adk.apps.compaction",
    "google.adk.auth.auth_preprocessor",
    "google.adk.flows.llm_flows.auto_flow",
    "google.adk.models.interactions_utils",
    "google.adk.tools.mcp_tool",
    "google.adk.tools.vertex_ai_search_tool",
    "google.adk.workflow._node_runner_utils",
    "google.adk.workflow.utils._graph_parser",
    "google.adk.workflow.utils._graph_validation",
    "httpcore2",
]

gc.disable()
for name in _MODULES:
    import_module(name)
# These get their validators at their first use.
for model in (
    types.GenerateContentConfig,
    types.GenerateContentResponse,
    types.LiveConnectConfig,
    types._GenerateContentParameters,
):
    model.model_rebuild()
compiled(canvas(seq(llm("first", key="text"), llm("second", "Use {text}."))))
# A collection in a fork would write to every object, and so copy all of this memory.
gc.freeze()
gc.enable()
