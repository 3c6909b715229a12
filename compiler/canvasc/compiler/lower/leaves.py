"""Lowers the nodes that hold no others, in the same way for both targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import (
    IsolatedScope,
    Leaf,
    Region,
    exit_scope,
    only_step_of,
    regions_in,
)
from ..dataflow.coercion import coerce
from ..dataflow.types import UNKNOWN
from ..ir import module as ir
from ..ir.expressions import Conditional, Constant, Expression, Items, Key, Operation
from ..ir.names import AgentName, Names, PythonName, Symbol
from ..ir.tools import McpTools
from ..nodes.containers import MapConfig
from ..nodes.custom import CustomConfig
from ..nodes.llm import LlmConfig
from ..providers import ModelChoice
from ..syntax.conditions import Condition
from ..syntax.refs import Ref
from ..syntax.templates import Template, literal
from ..syntax.tools import find_tool
from ..user_code.modules import module_name
from .answers import Answers
from .calls import lower_call
from .coverage_probes import CoverageProbes
from .deciders import Deciders
from .handoffs import Handoffs
from .isolated_scopes import keys_used_in
from .key_types import FieldOrigins, KeyTypes
from .knowledge import KnowledgeLowering
from .names import Namer
from .prompts import lower_prompt
from .reply_nodes import reply_nodes
from .schema_classes import schema_classes
from .subflows import Subflows
from .tools import ToolLowering

# Such a function lowers a scope to a Workflow. It is told the name of the agent that runs it,
# and the keys that it has to return beside its output.
LowerBody = Callable[
    ["LeafLowering", IsolatedScope, str, ModelChoice, list[str]], ir.Graph
]


class LeafLowering:
    """Holds what the leaves of one canvas share. To what is around it, a map is a leaf too."""

    def __init__(
        self,
        analysis: Analysis,
        namer: Namer,
        subflows: Subflows,
        lower_body: LowerBody,
    ) -> None:
        self.analysis, self.namer = analysis, namer
        self._subflows, self._lower_body = subflows, lower_body
        self._tools = ToolLowering(analysis, namer)
        self.knowledge = KnowledgeLowering(analysis, namer, self.symbol)
        self._aliases: dict[tuple[str, str], PythonName] = {}
        # This maps the id of each part of a team to the id of the team's node.
        self.parts: dict[str, str] = {}
        self.probes = CoverageProbes()
        self.deciders = Deciders(analysis)
        self.handoffs = Handoffs(analysis)
        self.answers = Answers(analysis)
        self._origins = FieldOrigins(analysis)
        self.reply_nodes = reply_nodes(analysis, self.answers)
        self._first_uses: dict[Node, ir.AgentTool] = {}
        self._classes: dict[Node, tuple[ir.SchemaClass, ...]] = {}

    def lower(self, leaf: Leaf, names: Names, model: ModelChoice) -> ir.Agent:
        node, fields = leaf.node, self.analysis.fields[leaf.node]
        if node.type in ("exit", "end") and (scope := exit_scope(leaf)):
            self.probes.add_conditions(names, leaf, fields)
            self.deciders.add_conditions(names, leaf)
            when = self.expression(leaf, fields.conditions.get("when"))
            return ir.Exit(names, "loop" if scope == "loop" else "workflow", when)
        if leaf in self.answers.streamed:
            return replace(self._call(leaf, names), agent_class="StreamedAnswerAgent")
        if node.spec.runs:
            return self._call(leaf, names)
        if node.type == "llm":
            return self._llm(leaf, names, model, is_agent_tool=False)
        if node.type == "subflow":
            return self._subflow(leaf, names, model.under(node.config.llm))
        if node.type == "custom":
            return self._own_agent(leaf, names)
        raise no_lowering_for(node)

    def map(self, region: IsolatedScope, names: Names, model: ModelChoice) -> ir.Map:
        node, config = region.owner, region.owner.config
        over = self.analysis.fields[node].expressions["over"]
        expression = self.expression(region, over)
        assert isinstance(config, MapConfig) and expression
        flow = self.analysis.flow
        point = flow.points.get((region, over.path)) if flow else None
        if isinstance(expression, Key) and self.analysis.may_be_left_out(
            expression.name, point
        ):
            # An optional list that was left out has no elements.
            is_left_out = Operation("is", (expression, Constant(None)))
            expression = Conditional(is_left_out, Items(()), expression)
        return ir.Map(
            names,
            self._lower_body(self, region, names.agent, model.under(config.llm), []),
            expression,
            over.text.strip(),
            config.item,
            1 if config.carry else config.max_concurrency,
            keys_used_in(region, self.analysis),
            self._output_key(node),
            index=config.index,
            flatten=config.flatten,
            carry=config.carry,
            on_error=config.on_error,
            has_answers=self.answers.count_in(region) > 0,
        )

    def expression(
        self, region: Region | None, condition: Condition | None
    ) -> Expression | None:
        if not condition:
            return None
        typed = self.analysis.typed_condition(region, condition)
        return (typed or coerce(condition, lambda key: [UNKNOWN])).expression

    def symbol(self, ref: Ref | None) -> Symbol:
        assert ref
        if ref.is_file:
            top = self.analysis.source.user_code.layout.top
            *packages, name = *top.split("/"), *module_name(ref.source)
            module, attributes = "." + ".".join(packages), ref.names
        else:
            module, name, attributes = ref.source, ref.names[0], ref.names[1:]
        return self.imported(module, name, attributes)

    def imported(
        self, module: str, name: str, attributes: tuple[str, ...] = ()
    ) -> Symbol:
        if (module, name) not in self._aliases:
            self._aliases[module, name] = self.namer.alias(name)
        return Symbol(module, name, self._aliases[module, name], attributes)

    def keys_read(self, node: Node) -> tuple[str, ...] | None:
        """Returns the keys that a function is given, or None if it gets the whole state."""
        return self.analysis.fields[node].keys_given

    def _output_key(self, node: Node) -> str | None:
        key = self.analysis.fields[node].output_key
        return key.name if key else None

    def _call(self, leaf: Leaf, names: Names) -> ir.Call:
        fields = self.analysis.fields[leaf.node]
        call = lower_call(leaf.node, fields, names, partial(self._argument, leaf))
        call = self._tools.with_server_tool(call, leaf.node)
        return self.knowledge.with_bases(call, leaf.node)

    def _llm(
        self, leaf: Leaf, names: Names, around: ModelChoice, is_agent_tool: bool
    ) -> ir.Llm:
        node, config = leaf.node, leaf.node.config
        assert isinstance(config, LlmConfig)
        fields, values_of = self.analysis.fields[node], self.values_of(leaf)
        if fields.schema and node not in self._classes:
            self._classes[node] = schema_classes(fields.schema, names.agent, self.namer)
        functions = {
            role: tuple(map(self.symbol, refs))
            for role, refs in fields.functions.items()
        }
        agent_tools = [
            self._agent_tool(tool, around, config.outputs) for tool in leaf.agent_tools
        ]
        long_running = [
            self._tool_named(node, name, agent_tools) for name in config.long_running
        ]
        tools = (
            # ADK declares its own tool for transfers first.
            *filter(None, [self.handoffs.tool_of(leaf)]),
            *(
                ir.LongRunningTool(symbol) if symbol in long_running else symbol
                for symbol in functions.pop("tool", ())
            ),
            *agent_tools,
            *self._tools.of(node, is_agent_tool),
            *self.knowledge.tools_of(node),
        )
        model, message = around.under(config.llm), fields.templates.get("input")
        instruction = fields.templates.get("instruction")
        instruction_from = next(iter(functions.pop("instruction", ())), None)
        if not (instruction or instruction_from or config.messages):
            instruction = _default_instruction(node)
        messages = (
            (
                entry.role,
                lower_prompt(fields.templates[f"messages.{index}.content"], values_of),
            )
            for index, entry in enumerate(config.messages)
        )
        conversation = next(
            (entry for entry in config.messages if entry.role == "conversation"), None
        )
        attach = self._argument(leaf, fields.parsed.get("attach"))
        return ir.Llm(
            names,
            model.endpoint,
            model.sampling,
            lower_prompt(instruction, values_of) if instruction else ir.Prompt(""),
            config.context,
            lower_prompt(message, values_of) if message else None,
            self._classes.get(node, ()),
            self._output_key(node),
            tools,
            functions,
            gives_reply=is_agent_tool or leaf in self.reply_nodes,
            visible=config.visible,
            allow_empty=config.allow_empty,
            confirm=tuple(
                self._tool_named(node, name, agent_tools) for name in config.confirm
            ),
            return_direct=tuple(
                self._tool_named(node, name, agent_tools)
                for name in config.return_direct
            ),
            attach=None if attach is None else tuple(attach),
            family=self.handoffs.family_of(leaf),
            timeout=model.timeout,
            fallbacks=model.fallbacks,
            messages=tuple(messages),
            history=config.history,
            max_tool_rounds=config.max_tool_rounds,
            instruction_from=instruction_from,
            defaults=config.output_defaults,
            invalid_key=config.invalid_key,
            replies=dict(conversation.replies) if conversation else {},
            last_messages=conversation.last if conversation else None,
        )

    def _tool_named(
        self, node: Node, name: str, agent_tools: list[ir.AgentTool]
    ) -> Symbol | McpTools | str:
        """Returns what the shim knows a tool by, for a name in a field such as `confirm`."""
        fields = self.analysis.fields[node]
        if not (tool := find_tool(name, fields.tools)):
            # It is one of a server's tools, or of a toolset's.
            return name.rpartition("/")[2]
        match tool.kind:
            case "function":
                refs = fields.functions["tool"]
                return self.symbol(next(ref for ref in refs if ref.path == tool.path))
            case "agent":
                return next(
                    used.name
                    for used in agent_tools
                    if used.agent.names.node_id == tool.name
                )
            case "mcp" if not tool.only:
                return McpTools(self._tools.server(tool.name), (), leaves_open=False)
        return tool.short_name

    def _agent_tool(
        self, region: Leaf | IsolatedScope, model: ModelChoice, outputs: Sequence[str]
    ) -> ir.AgentTool:
        """Lowers a node that is a tool of a model with these `outputs`."""
        node = region.node if isinstance(region, Leaf) else region.owner
        agent = self._agent_of_tool(region, model, outputs)
        name = AgentName(node.config.tool_name or agent.names.agent)
        if not (parameters := self.analysis.fields[node].parameters):
            return ir.AgentTool(agent, name)
        if node not in self._first_uses:
            classes = schema_classes(parameters.record, name, self.namer, "arguments")
            self._first_uses[node] = ir.AgentTool(agent, name, classes)
        # Each model has a copy of the agent, but all of them know the tool by one name.
        return self._first_uses[node]._replace(agent=agent)

    def _agent_of_tool(
        self, region: Leaf | IsolatedScope, model: ModelChoice, outputs: Sequence[str]
    ) -> ir.Llm | ir.Subflow | ir.Call:
        if isinstance(region, Leaf):
            return self._llm(
                region, self.namer.names_of(region.node), model, is_agent_tool=True
            )
        names = self.namer.names_of(region.owner)
        if step := only_step_of(region):
            return self._call(step, names)
        nodes = (inner.node for inner in regions_in(region) if inner.node)
        written = {
            key.name for node in nodes for key in self.analysis.fields[node].writes
        }
        exports = {key: key for key in outputs if key in written}
        with self.namer.standing_for(region.owner):
            body = self._lower_body(self, region, names.agent, model, list(exports))
        reads = keys_used_in(region, self.analysis)
        return ir.Subflow(names, body, {}, reads, None, exports=exports)

    def _subflow(self, leaf: Leaf, names: Names, model: ModelChoice) -> ir.Subflow:
        module = self._subflows.name_of(self.analysis.source.subflows[leaf.node], model)
        given = sorted(self.analysis.fields[leaf.node].parsed.get("inputs", {}).items())
        inputs = {}
        for key, condition in given:
            if expression := self.expression(leaf, condition):
                inputs[key] = expression
        body = self.imported(".", module, ("root_agent",))
        return ir.Subflow(
            names,
            body,
            inputs,
            (),
            self._output_key(leaf.node),
            has_answers=self.answers.count_in(leaf) > 0,
        )

    def _argument(self, leaf: Leaf, parsed: Any, is_nested: bool = False) -> Any:
        """Lowers a parsed field. Inside data, text with nothing to fill in stays a string."""
        match parsed:
            case Template():
                prompt = lower_prompt(parsed, self.values_of(leaf))
                is_constant = prompt.suits_adk and len(parsed.parts) == 1
                return prompt.text if is_nested and is_constant else prompt
            case Condition():
                return self.expression(leaf, parsed)
            case Ref():
                return self.symbol(parsed)
            case dict():
                return {
                    key: self._argument(leaf, item, is_nested=True)
                    for key, item in parsed.items()
                }
            case list():
                return [self._argument(leaf, item, is_nested=True) for item in parsed]
        return parsed

    def _own_agent(self, leaf: Leaf, names: Names) -> ir.AdkNode | ir.Checked:
        node, config = leaf.node, leaf.node.config
        assert isinstance(config, CustomConfig)
        fields = self.analysis.fields[node]
        symbol, gives_reply = self.symbol(fields.ref), leaf in self.reply_nodes
        if config.adk_node:
            return ir.AdkNode(
                names,
                symbol,
                config.args or {},
                config.node_name or None,
                self._output_key(node),
                config.route_key or None,
                gives_reply or config.visible,
                config.question_key or None,
                None if config.context == "conversation" else config.context,
            )
        # The wrapper takes the node's place, and so its variable if that is the root.
        name = self.namer.agent(f"{names.agent}_checked")
        why = "The canvas was checked on the keys that this agent lists, so it is held to them."
        wrapper = Names(names.variable, name, None, comment=why)
        inner = names._replace(variable=self.namer.variable(f"{names.agent}_agent"))
        agent = ir.OwnAgent(inner, symbol, config.args or {})
        outputs = tuple(key.name for key in fields.writes)
        return ir.Checked(wrapper, (agent,), outputs, gives_reply)

    def values_of(self, region: Region) -> KeyTypes:
        """Returns a function that gives the values which a key may have at the region."""
        flow = self.analysis.flow
        return KeyTypes(self._origins, flow.points.get((region, ())) if flow else None)


def no_lowering_for(node: Node | None) -> AssertionError:
    """The checks refuse unknown types, so one that gets this far is the compiler's bug."""
    assert node
    return AssertionError(
        f"internal error: the type `{node.type}` of {node.title} cannot be lowered"
    )


def _default_instruction(node: Node) -> Template:
    text = f"Carry out this step of the workflow: {node.label}"
    return Template((literal(node.config.description or text),))
