"""A model is given a tool that does not exist, or that it cannot use.

A tool is a function such as `tools.py:name`, one of ADK's built-ins, `mcp:SERVER`,
`mcp:SERVER/TOOL`, `agent:NODE_ID` or `knowledge:NAME`. The built-ins that Google runs, such as
`google_search`, need a Gemini model, and before Gemini 3 they cannot be used together
with other tools or an `outputSchema`. `enterprise_web_search` needs Vertex AI; this is
only a warning if environment variables decide which service is called. A model calls
its tools by name, so their names must differ. `confirm` and `returnDirect` name tools of the
same node, and `longRunning` names its plain functions. Only a node that is a tool can have
`parameters` or a `toolName`.
"""

import re
from collections.abc import Iterator, Sequence

from ..analysis import Analysis
from ..canvas.model import Node
from ..diagnostics import (
    Code,
    Diagnostic,
    Hint,
    Label,
    Location,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..ir.models import Endpoint
from ..ir.tools import BUILTINS, RUN_BY_GOOGLE
from ..nodes.llm import LlmConfig
from ..nodes.mcp import McpConfig
from ..providers import ModelChoice
from ..syntax.tools import Tool, find_tool
from .invalid_model import check_each_model
from .rule import Rule, make_canvas, make_llm

_ALTERNATIVES = {
    "transfer_to_agent": "for a handoff, list its targets in `subAgents`",
    "get_user_choice": "use a `human` node",
    "request_input": "use a `human` node",
}
# These run without a function call from the model.
_NEVER_CALLED = (*RUN_BY_GOOGLE, "preload_memory")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for node, fields in analysis.fields.items():
        named: dict[str, Tool] = {}
        for tool in fields.tools:
            yield from _check_exists(tool, analysis)
            name = tool.short_name
            if tool.kind == "agent" and tool.name in analysis.topology.nodes:
                name = analysis.topology.nodes[tool.name].config.tool_name or name
            if name and (first := named.setdefault(name, tool)) is not tool:
                message = f"{node.title} has two tools called {code_span(name)}"
                diagnostic = _error(
                    message, Location(tool.path), "rename or remove one"
                )
                yield diagnostic._replace(
                    related=(Label(Location(first.path), "the first"),)
                )
        if isinstance(node.config, LlmConfig):
            yield from _check_confirm(node, node.config, fields.tools, analysis)
            yield from _check_long_running(node, node.config, fields.tools)
            if node.config.max_tool_rounds and node.config.output_schema:
                message = "`maxToolRounds` cannot be used with an `outputSchema`"
                hint = "give the schema to a second model, after this one"
                yield _error(message, Location(node.field("maxToolRounds")), hint)
        elif isinstance(node.config, McpConfig) and node.config.server:
            location = Location(node.field("server"))
            yield from _check_server(node.config.server, location, analysis)
    yield from _check_parameters(analysis)
    if _has_builtins(analysis):
        yield from check_each_model(analysis, _check_builtins)


def _check_exists(tool: Tool, analysis: Analysis) -> Iterator[Diagnostic]:
    name, location = code_span(tool.name), Location(tool.path)
    if tool.kind == "builtin" and tool.name not in BUILTINS:
        advice = Hint(
            f"a function is written `tools.py:name`; ADK's own are {listed(BUILTINS)}",
            "choose one from the list, or type a function as `tools.py:name`",
        )
        hint = did_you_mean(closest(tool.name, BUILTINS), advice)
        yield _error(
            f"unknown tool {name}", location, _ALTERNATIVES.get(tool.name, hint)
        )
    elif tool.kind == "mcp":
        yield from _check_server(tool.name, location, analysis)
    elif tool.kind == "agent" and tool.name not in analysis.topology.nodes:
        yield _error(
            f"there is no node {name}", location, analysis.hint_for_id(tool.name)
        )


def _check_server(
    name: str, location: Location, analysis: Analysis
) -> Iterator[Diagnostic]:
    servers = analysis.canvas.servers
    if name not in servers:
        hint = did_you_mean(closest(name, servers), "add it to `mcpServers`")
        yield _error(f"there is no MCP server {code_span(name)}", location, hint)


def _check_confirm(
    node: Node, config: LlmConfig, tools: Sequence[Tool], analysis: Analysis
) -> Iterator[Diagnostic]:
    # The names of a server's tools, or of a tool object, are known only when it runs.
    has_unknown_names = any(not tool.short_name for tool in tools) or any(
        not analysis.source.user_code.is_function(ref)
        for ref in analysis.fields[node].functions.get("tool", ())
    )
    entries = [("confirm", *entry) for entry in enumerate(config.confirm)]
    entries += [("returnDirect", *entry) for entry in enumerate(config.return_direct)]
    for field, index, name in entries:
        tool, location = find_tool(name, tools), Location(node.field(field, index))
        if tool and tool.kind == "builtin" and tool.name in _NEVER_CALLED:
            cannot = "wait for approval" if field == "confirm" else "give the reply"
            message = f"`{tool.name}` runs without a tool call, so it cannot {cannot}"
            yield _error(message, location, f"remove it from `{field}`")
        elif not (tool or has_unknown_names):
            known = [tool.short_name for tool in tools]
            hint = did_you_mean(closest(name, known), "name one of its `tools`")
            yield _error(f"{node.title} has no tool {code_span(name)}", location, hint)


def _check_long_running(
    node: Node, config: LlmConfig, tools: Sequence[Tool]
) -> Iterator[Diagnostic]:
    functions = [tool for tool in tools if tool.kind == "function"]
    for index, name in enumerate(config.long_running):
        if not find_tool(name, functions):
            known = [tool.short_name for tool in functions]
            hint = did_you_mean(closest(name, known), "name a function in its `tools`")
            message = f"{node.title} has no function {code_span(name)} as a tool"
            yield _error(message, Location(node.field("longRunning", index)), hint)


def _check_parameters(analysis: Analysis) -> Iterator[Diagnostic]:
    tools = (tool for fields in analysis.fields.values() for tool in fields.tools)
    used = {tool.name for tool in tools if tool.kind == "agent"}
    for node, fields in analysis.fields.items():
        if fields.parameters and node.id not in used:
            message = f"{node.title} has `parameters`, and no model has it as a tool"
            hint = Hint(
                f"add {code_span(f'agent:{node.id}')} to a model's `tools`, or remove them",
                in_forms=f"add {node.title} to a model's `tools`, or remove them",
            )
            location = Location(node.field("parameters"), on_name=True)
            yield _error(message, location, hint)
        if name := node.config.tool_name:
            location = Location(node.field("toolName"))
            if node.id not in used:
                message = (
                    f"{node.title} has a `toolName`, and no model has it as a tool"
                )
                yield _error(message, location, "remove it")
            elif not name.isidentifier():
                message = f"{code_span(name)} cannot be the name of a tool"
                yield _error(message, location, "use letters, digits and `_`")


def _has_builtins(analysis: Analysis) -> bool:
    tools = (tool for fields in analysis.fields.values() for tool in fields.tools)
    return bool(analysis.source.subflows) or any(t.name in RUN_BY_GOOGLE for t in tools)


def _check_builtins(
    analysis: Analysis, node: Node, model: ModelChoice
) -> Iterator[Diagnostic]:
    if not isinstance(node.config, LlmConfig):
        return
    fields = analysis.fields[node]
    has_functions = bool(node.config.sub_agents) or any(
        tool.name not in _NEVER_CALLED for tool in fields.tools
    )
    for tool in fields.tools:
        if tool.kind == "builtin" and tool.name in RUN_BY_GOOGLE:
            yield from _check_builtin(
                tool, model.endpoint, has_functions, bool(fields.schema)
            )
            for fallback in model.fallbacks:
                for fault in _check_builtin(
                    tool, fallback.endpoint, has_functions, bool(fields.schema)
                ):
                    yield fault._replace(
                        message=f"with its fallback, {fault.message}",
                        hint=Hint(
                            'give the node other `fallbacks`, or none: `"fallbacks": []`',
                            in_forms="give the node other `fallbacks`, or turn them off",
                        ),
                    )


def _check_builtin(
    tool: Tool, endpoint: Endpoint, has_functions: bool, has_schema: bool
) -> Iterator[Diagnostic]:
    name = endpoint.model.rpartition("/")[2]
    if name.startswith("${") and (
        endpoint.client == "gemini" or name == endpoint.model
    ):
        # Only the environment will say which model it is.
        return
    is_before_gemini_3 = re.match(r"gemini-[12]\b", name)
    model, location = code_span(endpoint.model), Location(tool.path)
    separate_hint = Hint(
        "use Gemini 3 or later, or move it to a node of its own: `agent:NODE_ID`",
        in_forms="use Gemini 3 or later, or move it to a node of its own, and add that to `tools`",
    )
    if endpoint.client != "gemini" or not name.startswith("gemini-"):
        message = f"`{tool.name}` needs a Gemini model, and this node's is {model}"
        hint = "give the node a Gemini model, or use a function or an MCP server"
        yield _error(message, location, hint)
    elif is_before_gemini_3 and has_functions:
        message = f"{model} cannot use `{tool.name}` beside other tools"
        yield _error(message, location, separate_hint)
    elif is_before_gemini_3 and has_schema:
        message = f"{model} cannot use `{tool.name}` beside an `outputSchema`"
        diagnostic = _error(message, location, separate_hint)
        # Only `google_search` is known to be refused by all of Google's services.
        is_certain = tool.name == "google_search"
        yield diagnostic if is_certain else diagnostic._replace(severity="warning")
    elif tool.name == "enterprise_web_search":
        message = "`enterprise_web_search` works only on Vertex AI"
        if endpoint.base_url or endpoint.key_variable:
            hint = "remove `baseUrl` and `apiKeyEnvVar`, or use `google_search`"
            yield _error(
                f"{message}, and this node calls the Gemini API", location, hint
            )
        elif not endpoint.model.startswith("projects/"):
            hint = (
                "run it with GOOGLE_GENAI_USE_ENTERPRISE=1, or give the model's whole "
                "name: `projects/PROJECT/locations/LOCATION/publishers/google/models/NAME`"
            )
            yield _error(message, location, hint)._replace(severity="warning")


def _error(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_TOOL, message, location, hint)


RULE = Rule(
    Code.INVALID_TOOL,
    __doc__,
    example=make_canvas(
        make_llm(
            "find",
            "Search.",
            tools=["google_search"],
            modelConfig={"model": "openai/gpt-5"},
        )
    ),
    fix=("openai/gpt-5", "gemini-3.5-flash"),
    check=check,
    severity="error or warning",
)
