"""`agent.py`, or a subflow's module: a header, the imports, and the agents with children before parents."""

from collections.abc import Iterator
from itertools import pairwise

from ..ir import module as ir
from ..ir.tools import McpTools
from .arguments import lambdas
from .choices import choice_class
from .constructors import Constructors
from .imports import Imports
from .layout import statement
from .literals import bracketed, data, docstring, string
from .llm_agents import server_statement
from .schema_classes import SchemaWriter

_MANY_NODES = 500
_NOTICE = "Written by canvasc. To change it, edit the canvas and run `canvasc build`."


def agent_module(
    workflow: ir.Module, imports: Imports, timestamp: str | None, is_main: bool
) -> str:
    statements = list(_statements(workflow, imports, is_main))
    lines = ["", f"Generated workflow: {workflow.name}"]
    if workflow.description:
        lines.append(f"Description: {workflow.description}")
    if timestamp:
        lines.append(f"Generated at: {timestamp}")
    head = statement(
        "header.py",
        docstring=docstring("\n".join([*lines, "", _NOTICE, ""])),
        sections=imports.sections(),
    )
    # Black wants two blank lines on each side of a class, and keeps one elsewhere.
    spaced = (
        (
            "\n\n" if one.startswith("class ") or before.startswith("class ") else "\n",
            one,
        )
        for before, one in pairwise([head, *statements])
    )
    return head + "".join([gap + one for gap, one in spaced])


def _statements(workflow: ir.Module, imports: Imports, is_main: bool) -> Iterator[str]:
    is_flowchart = isinstance(workflow.root, ir.Graph)
    constructors, schemas = Constructors(imports, is_flowchart), SchemaWriter(imports)
    servers: set[str] = set()
    if is_flowchart:
        yield _turn(workflow, imports)
    for agent in ir.children_first(workflow.root):
        is_root = agent is workflow.root
        if isinstance(agent, ir.Llm):
            yield from schemas.new_classes(agent.schema)
            for tool in agent.tools:
                if isinstance(tool, McpTools) and tool.server.variable not in servers:
                    servers.add(tool.server.variable)
                    yield server_statement(tool.server, imports)
        elif isinstance(agent, ir.Choice):
            yield choice_class(agent, imports)
        if is_root and not is_flowchart:
            yield _turn(workflow, imports)
        elif isinstance(agent, ir.Graph) and len(agent.children) > _MANY_NODES:
            yield f"{imports('make_room_for')}(nodes={len(agent.children)})\n"
        yield statement(
            "constructor.py",
            variable=agent.names.variable,
            callee=constructors.class_of(agent),
            arguments=constructors.arguments(agent, is_root),
            calls=constructors.calls(agent, is_root and is_main),
        )


def _turn(workflow: ir.Module, imports: Imports) -> str:
    arguments = []
    if workflow.inputs:
        pairs = (
            f"{string(k)}: {_input(v, imports)}" for k, v in workflow.inputs.items()
        )
        arguments.append(bracketed("inputs={", pairs, "}"))
    if workflow.resets:
        arguments.append(bracketed("resets=[", map(string, workflow.resets), "]"))
    arguments += lambdas(imports, output=workflow.output)
    return statement(
        "constructor.py",
        variable="workflow_turn",
        callee=imports("Turn"),
        arguments=tuple(arguments),
        calls=(),
    )


def _input(declared: ir.Input, imports: Imports) -> str:
    arguments = [f"type={string(declared.type)}"] if declared.type else []
    if declared.has_default:
        arguments.append(f"default={data(declared.default)}")
    if declared.description:
        arguments.append(f"description={string(declared.description)}")
    return f"{imports('Input')}({', '.join(arguments)})"
