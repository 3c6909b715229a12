"""Writes the arguments of an LlmAgent, and the MCP servers that its tools come from."""

from collections.abc import Iterator
from typing import assert_never

from ..ir import module as ir
from ..ir.knowledge import KnowledgeTool
from ..ir.names import Symbol
from ..ir.tools import BUILTINS, Builtin, HandoffTool, McpServer, McpTools, Script
from .arguments import argument, given, server_tools, template, text
from .imports import Imports
from .knowledge import knowledge_tool
from .layout import assignment, bracketed, short_call
from .literals import WIDTH, data, prose, string
from .models import config_argument, fallback, model_argument, timeout_argument


def llm_settings(llm: ir.Llm, use: Imports) -> Iterator[str]:
    yield model_argument(llm.endpoint, use)
    if llm.instruction_from and llm.instruction.text:
        computed = use.from_shim("llm.computed_instruction", "ComputedInstruction")
        parts = template(llm.instruction, use), use.symbol(llm.instruction_from)
        yield f"instruction={computed}({', '.join(parts)})"
    elif llm.instruction_from:
        yield f"instruction={use.symbol(llm.instruction_from)}"
    elif llm.instruction.suits_adk:
        yield text("instruction", llm.instruction.text)
    elif not llm.messages:
        yield f"instruction={template(llm.instruction, use)}"
    yield from config_argument("generate_content_config", llm.sampling, use)
    if llm.tools:
        yield bracketed("tools=[", (_tool(tool, use) for tool in llm.tools), "]")
    if llm.schema:
        yield f"output_schema={llm.schema[-1].name}"
    if llm.output_key:
        yield f"output_key={string(llm.output_key)}"
    for kind, functions in llm.callbacks.items():
        yield bracketed(f"{kind}_callback=[", map(use.symbol, functions), "]")


def node_call(llm: ir.Llm, use: Imports) -> str:
    """Returns the call that gives an LlmAgent what it has no field for."""
    arguments: list[str] = [llm.names.variable]
    if llm.message:
        arguments.append(f"message={template(llm.message, use)}")
    elif llm.context != "conversation":
        arguments.append(f"context={string(llm.context)}")
    if llm.messages:
        messages = (_message(role, content, use) for role, content in llm.messages)
        arguments.append(f"messages=[{', '.join(messages)}]")
    if llm.replies:
        arguments.append(f"replies={data(llm.replies)}")
    arguments += given(last_messages=llm.last_messages)
    arguments += given(history=llm.history, partner=llm.partner, family=llm.family)
    arguments += given(max_tool_rounds=llm.max_tool_rounds)
    arguments += timeout_argument(llm.timeout)
    if llm.fallbacks:
        fallbacks = (fallback(model, use) for model in llm.fallbacks)
        arguments.append(f"fallbacks=[{', '.join(fallbacks)}]")
    if llm.attach is not None:
        arguments.append(argument("attach", list(llm.attach), use))
    if llm.checks:
        arguments.append(f"checks=[{', '.join(map(use.symbol, llm.checks))}]")
    arguments += given(defaults=llm.defaults, invalid_key=llm.invalid_key)
    for keyword in ("confirm", "return_direct"):
        tools = [
            string(tool) if isinstance(tool, str) else _tool(tool, use)
            for tool in getattr(llm, keyword)
        ]
        if tools:
            arguments.append(f"{keyword}=[{', '.join(tools)}]")
    if llm.gives_reply:
        arguments.append("gives_reply=True")
    elif llm.visible:
        arguments.append("visible=True")
    if llm.allow_empty:
        arguments.append("allow_empty=True")
    return f"{use('as_node')}({', '.join(arguments)})"


def server_statement(server: McpServer, use: Imports) -> str:
    def script(value: Script) -> str:
        return f"{use('in_package')}({string(value.path)})"

    arguments = [
        f"{keyword}={data(value, script)}" for keyword, value in server.settings.items()
    ]
    return assignment(short_call(f"{server.variable} = {use('McpServer')}", arguments))


def _message(role: str, content: ir.Prompt, use: Imports) -> str:
    if content.suits_adk and "{" not in content.text:
        # It has nothing to fill in.
        room = WIDTH - len(f'        ("{role}", ),')
        return f"({string(role)}, {prose(content.text, room, indent=16)})"
    return f"({string(role)}, {template(content, use, indent=16)})"


def _tool(tool: ir.Tool, use: Imports) -> str:
    match tool:
        case Builtin(name):
            return use(BUILTINS[name])
        case Symbol():
            return use.symbol(tool)
        case ir.AgentTool(agent, name, [*_, parameters]):
            settings = [agent.names.variable, f"parameters={parameters.name}"]
            if name != agent.names.agent:
                settings.append(f"name={string(name)}")
            node_tool = use.from_shim("llm.node_tool", "NodeTool")
            return f"{node_tool}({', '.join(settings)})"
        case ir.AgentTool(agent, name) if name != agent.names.agent:
            named = use.from_shim("llm.node_tool", "named")
            return f"{named}({_tool(tool._replace(name=agent.names.agent), use)}, {string(name)})"
        case ir.LongRunningTool(function):
            return f"{use('LongRunningFunctionTool')}({use.symbol(function)})"
        case ir.AgentTool(agent):
            return f"{use('AgentTool')}(agent={agent.names.variable})"
        case KnowledgeTool():
            return knowledge_tool(tool, use)
        case HandoffTool(targets, parent, max_handoffs, siblings):
            settings = [data(targets)]
            settings += given(
                parent=parent, max_handoffs=max_handoffs, siblings=siblings
            )
            return f"{use('HandoffTool')}({', '.join(settings)})"
        case McpTools():
            return server_tools(tool, use)
        case _:
            assert_never(tool)
