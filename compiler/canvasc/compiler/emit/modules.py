"""Writes a canvas's Python modules: its own, and one for each of its teams.

A module has a header, its imports, and then its agents, with children before parents.
"""

import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ..ir import interface
from ..ir import module as ir
from .arguments import given, lambdas
from .constructors import agent_statement
from .imports import Imports
from .knowledge import base_statement
from .layout import assignment, bracketed, short_call, statement
from .literals import WIDTH, block, block_quoting, data, docstring, string
from .llm_agents import server_statement
from .schema_classes import SchemaWriter

# A Workflow with more nodes than this can overflow Python's stack while ADK checks it.
_MANY_NODES = 500
_TURN_COMMENT = (
    "A turn begins by checking inputs and unsetting old keys, and ends with the reply."
)
_FILE_TURN_COMMENT = "A turn begins by checking inputs and setting `user_files`, and ends with the reply."
_SUBFLOW_TURN_COMMENT = "A run of this subflow begins by checking its inputs."


class ModuleText(NamedTuple):
    name: str
    text: str
    imports: Imports


def canvas_modules(
    module: ir.Module, is_main: bool, timestamp: str | None
) -> Iterator[ModuleText]:
    """Yields each module after those that it imports."""
    # An MCP server or a knowledge base is defined by the first module that needs it.
    defining_modules: dict[str, str] = {}
    for agent in ir.children_first(module.root):
        if isinstance(agent, ir.Subflow) and agent.team:
            assert isinstance(agent.body, ir.Graph)
            writer = _ModuleWriter(agent.team.name, defining_modules)
            writer.add_prompts(agent.team)
            writer.add_agents(agent.body)
            title = f"Generated {agent.team.kind}: {agent.team.label}"
            header = _header(title, agent.team.summary, module.canvas_file, timestamp)
            yield writer.finished(header)
    writer = _ModuleWriter("agent" if is_main else module.package, defining_modules)
    writer.add_canvas(module, is_main)
    title = f"Generated workflow: {module.name}"
    yield writer.finished(
        _header(title, module.description, module.canvas_file, timestamp)
    )


class _ModuleWriter:
    """Collects the statements of one module, and the imports that they need."""

    def __init__(self, name: str, defining_modules: dict[str, str]) -> None:
        self._name, self._defining_modules = name, defining_modules
        self._use = Imports()
        self._schemas = SchemaWriter(self._use)
        self._statements: list[str] = []

    def add_canvas(self, module: ir.Module, is_main: bool) -> None:
        root = module.root
        comment = _TURN_COMMENT if is_main else _SUBFLOW_TURN_COMMENT
        fields = _turn_fields(module, self._use)
        turn_gates = _usual_turn_gates(root)
        takes_files = is_main and module.takes_files
        if takes_files:
            turn_class = self._use.from_shim("files.turn", "FileTurn")
            comment = _FILE_TURN_COMMENT
            if turn_gates:
                fields.insert(0, turn_class)
        if turn_gates:
            code = short_call(f"begin, finish = {self._use('turn')}", fields)
        elif takes_files:
            code = short_call(f"turn = {turn_class}", fields)
        else:
            code = short_call(f"turn = {self._use('Turn')}", fields)
        turn = assignment(code, comment)
        if isinstance(root, ir.Graph):
            self._statements.append(turn)
        for child in _children_in_module(root):
            if not any(child is gate for gate in turn_gates):
                self.add_agents(child)
        self._add_definitions_for(root)
        if not isinstance(root, ir.Graph):
            self._statements.append(turn)
        self._statements.append(
            agent_statement(root, self._use, is_root=True, is_entry=is_main)
        )

    def add_agents(self, agent: ir.Agent) -> None:
        """Adds the agent, after all those beneath it that belong in this module."""
        for child in _children_in_module(agent):
            self.add_agents(child)
        self._add_definitions_for(agent)
        self._statements.append(agent_statement(agent, self._use))

    def add_prompts(self, team: ir.TeamModule) -> None:
        shared = team.shared_text
        if shared:
            code = f"{shared.constant} = {block(shared.text)}"
            self._statements.append(assignment(code))
        for prompt in team.prompts:
            if shared and shared.constant and shared.text in prompt.text:
                literal = block_quoting(prompt.text, shared.constant, shared.text)
            else:
                literal = block(prompt.text)
            self._statements.append(assignment(f"{prompt.constant} = {literal}"))

    def finished(self, header: str) -> ModuleText:
        head = statement("header.py", docstring=header, sections=self._use.sections())
        pieces = [head]
        for code in self._statements:
            pieces += [_gap_between(pieces[-1], code), code]
        return ModuleText(self._name, "".join(pieces), self._use)

    def _add_definitions_for(self, agent: ir.Agent) -> None:
        """Adds what has to be in place before the agent is constructed."""
        if isinstance(agent, ir.Graph) and len(agent.children) > _MANY_NODES:
            call = f"{self._use('raise_recursion_limit')}(nodes={len(agent.children)})"
            comment = "ADK checks a Workflow by recursion, so a large one needs a deeper stack."
            self._statements.append(assignment(call, comment))
        for base in ir.bases_of(agent):
            self._define_once(base.variable, partial(base_statement, base))
        if isinstance(agent, ir.Llm):
            self._statements += self._schemas.new_classes(agent.schema)
            for tool in agent.tools:
                if isinstance(tool, ir.AgentTool):
                    self._statements += self._schemas.new_classes(tool.parameters)
        for server, _, _ in ir.server_tools_of(agent):
            self._define_once(server.variable, partial(server_statement, server))

    def _define_once(self, variable: str, write: Callable[[Imports], str]) -> None:
        """Adds a variable's definition, or imports it from the module that has one."""
        if variable not in self._defining_modules:
            self._defining_modules[variable] = self._name
            self._statements.append(write(self._use))
        elif self._defining_modules[variable] != self._name:
            self._use.from_package(f".{self._defining_modules[variable]}", variable)


def _children_in_module(agent: ir.Agent) -> tuple[ir.Agent, ...]:
    is_team = isinstance(agent, ir.Subflow) and agent.team
    return () if is_team else ir.inner_agents(agent)


def _usual_turn_gates(root: ir.Agent) -> tuple[ir.Agent, ...]:
    """Returns the root's first and last nodes if `rt.turn` can make them, or else nothing.

    It cannot for a subflow, or if a drawn node has taken one of their names.
    """
    if not isinstance(root, ir.Graph):
        return ()
    first, last = root.children[0], root.children[-1]
    for gate, kind in ((first, "Begin"), (last, "Finish")):
        has_usual_names = {gate.names.agent, gate.names.variable} == {kind.lower()}
        if not (isinstance(gate, ir.Gate) and gate.kind == kind and has_usual_names):
            return ()
    return first, last


def _turn_fields(module: ir.Module, use: Imports) -> list[str]:
    fields = []
    if module.inputs:
        pairs = (
            f"{string(key)}: {_input(declared, use)}"
            for key, declared in module.inputs.items()
        )
        fields.append(bracketed("inputs={", pairs, "}"))
    if module.resets:
        fields.append(bracketed("resets=[", map(string, module.resets), "]"))
    if module.output:
        fields += lambdas(use, output=module.output.expression)
    if module.open_work:
        opening = f"check_is_ready={use.from_shim('core.open_work', 'OpenWork')}("
        fields.append(bracketed(opening, map(string, module.open_work), ")"))
    return fields


def _input(declared: interface.Input, use: Imports) -> str:
    arguments = given(type=declared.type)
    if declared.has_default:
        arguments.append(f"default={data(declared.default)}")
    arguments += given(description=declared.description, enum=list(declared.enum))
    arguments += given(max_length=declared.max_length)
    if declared.type in ("file", "files"):
        return f"{use.from_shim('files.inputs', 'FileInput')}({', '.join(arguments)})"
    return f"{use('Input')}({', '.join(arguments)})"


def _header(
    title: str, description: str, canvas_file: str, timestamp: str | None
) -> str:
    lines = [title]
    if description:
        lines += f"Description: {description}".split("\n")
    if timestamp:
        lines.append(f"Generated at: {timestamp}")
    notice = (
        f"Written by canvasc. To change it, edit {canvas_file} and run `canvasc build`."
    )
    wrapped = [_wrapped(line) for line in (*lines, "", notice)]
    return docstring("\n".join(["", *wrapped, ""]))


def _wrapped(line: str) -> str:
    if len(line) <= WIDTH:
        return line
    return textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False)


def _gap_between(before: str, after: str) -> str:
    """Black wants two blank lines on each side of a class or a function."""
    if _is_definition(before) or _is_definition(after):
        return "\n\n"
    return "\n"


def _is_definition(code: str) -> bool:
    if code.startswith("#"):
        code = code.partition("\n")[2]
    return code.startswith(("class ", "@"))
