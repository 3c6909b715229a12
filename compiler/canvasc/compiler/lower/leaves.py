"""Lowering the nodes that hold no others."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..analysis import Analysis
from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, Leaf, Region, exit_scope
from ..dataflow.coercion import coerce
from ..dataflow.read_status import values_at
from ..dataflow.types import UNKNOWN
from ..ir import module as ir
from ..ir.expressions import Expression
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
from .calls import lower_call
from .coverage_probes import CoverageProbes
from .handoffs import Handoffs
from .isolated_scopes import keys_used_in
from .names import Namer
from .prompts import ValuesOf, lower_prompt
from .reply_nodes import reply_nodes
from .schema_classes import schema_classes
from .subflows import Subflows
from .tools import ToolLowering

# Takes the place, and the name of the agent that runs it.
LowerBody = Callable[["LeafLowering", IsolatedScope, str, ModelChoice], ir.Graph]


class LeafLowering:
    """One for each module. To what is around them, maps are leaves too."""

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
        self._aliases: dict[tuple[str, str], ir.PythonName] = {}
        self.parts: dict[str, str] = {}
        self.forks = CoverageProbes()
        self.handoffs = Handoffs(analysis)
        self.reply_nodes = reply_nodes(analysis)
        self._classes: dict[Node, tuple[ir.SchemaClass, ...]] = {}

    def lower(self, leaf: Leaf, names: ir.Names, model: ModelChoice) -> ir.Agent:
        node, contents = leaf.node, self.analysis.fields[leaf.node]
        if node.type in ("exit", "end") and (scope := exit_scope(leaf)):
            self.forks.of_tests(names, leaf, contents)
            when = self.expression(leaf, contents.conditions.get("when"))
            return ir.Exit(names, "loop" if scope == "loop" else "workflow", when)
        if node.spec.runs:
            return lower_call(node, contents, names, partial(self._argument, leaf))
        if node.type == "llm":
            return self._llm(leaf, names, model, is_helper=False)
        if node.type == "subflow":
            return self._subflow(leaf, names, model.under(node.config.llm))
        if node.type == "custom":
            return self._own_agent(leaf, names)
        raise no_lowering_for(node)

    def map(self, place: IsolatedScope, names: ir.Names, model: ModelChoice) -> ir.Map:
        node, config = place.owner, place.owner.config
        over = self.analysis.fields[node].expressions["over"]
        expression = self.expression(place, over)
        assert isinstance(config, MapConfig) and expression
        return ir.Map(
            names,
            self._lower_body(self, place, names.agent, model.under(config.llm)),
            expression,
            over.text.strip(),
            config.item,
            config.max_concurrency,
            keys_used_in(place, self.analysis),
            self._output_key(node),
        )

    def expression(
        self, place: Region | None, condition: Condition | None
    ) -> Expression | None:
        if not condition:
            return None
        meaning = self.analysis.typed_condition(place, condition)
        return (meaning or coerce(condition, lambda key: [UNKNOWN])).expression

    def symbol(self, ref: Ref | None) -> ir.Symbol:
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
    ) -> ir.Symbol:
        if (module, name) not in self._aliases:
            self._aliases[module, name] = self.namer.alias(name)
        return ir.Symbol(module, name, self._aliases[module, name], attributes)

    def keys_read(self, node: Node) -> tuple[str, ...] | None:
        """None for a function that is given the whole state."""
        reads = self.analysis.fields[node].reads
        return tuple(dict.fromkeys(read.key for read in reads)) or None

    def _output_key(self, node: Node) -> str | None:
        key = self.analysis.fields[node].output_key
        return key.name if key else None

    def _llm(
        self, leaf: Leaf, names: ir.Names, around: ModelChoice, is_helper: bool
    ) -> ir.Llm:
        node, config = leaf.node, leaf.node.config
        assert isinstance(config, LlmConfig)
        contents, values_of = self.analysis.fields[node], self.values_of(leaf)
        if contents.schema and node not in self._classes:
            self._classes[node] = schema_classes(
                contents.schema, names.agent, self.namer
            )
        functions = {
            role: tuple(map(self.symbol, refs))
            for role, refs in contents.functions.items()
        }
        helpers = [self._helper(helper, around) for helper in leaf.agent_tools]
        tools = (
            # ADK declares its own tool for transfers first.
            *filter(None, [self.handoffs.tool_of(leaf)]),
            *functions.pop("tool", ()),
            *map(ir.AgentTool, helpers),
            *self._tools.of(node, is_helper),
        )
        model, message = around.under(config.llm), contents.templates.get("input")
        return ir.Llm(
            names,
            model.endpoint,
            model.sampling,
            lower_prompt(
                contents.templates.get("instruction") or _made_instruction(node),
                values_of,
            ),
            config.context,
            lower_prompt(message, values_of) if message else None,
            self._classes.get(node, ()),
            self._output_key(node),
            tools,
            functions,
            gives_reply=is_helper or leaf in self.reply_nodes,
            visible=config.visible,
            confirm=tuple(self._confirmed(node, n, helpers) for n in config.confirm),
            family=self.handoffs.family_of(leaf),
            timeout=model.timeout,
        )

    def _confirmed(
        self, node: Node, name: str, helpers: list[ir.Llm | ir.Subflow]
    ) -> ir.Symbol | McpTools | str:
        contents = self.analysis.fields[node]
        if not (tool := find_tool(name, contents.tools)):
            # It is one of a server's tools, or of a toolset's.
            return name.rpartition("/")[2]
        match tool.kind:
            case "function":
                refs = contents.functions["tool"]
                return self.symbol(next(ref for ref in refs if ref.path == tool.path))
            case "agent":
                return next(
                    h.names.agent for h in helpers if h.names.node_id == tool.name
                )
            case "mcp" if not tool.only:
                return McpTools(self._tools.server(tool.name), (), leaves_open=False)
        return tool.short_name

    def _helper(
        self, place: Leaf | IsolatedScope, model: ModelChoice
    ) -> ir.Llm | ir.Subflow:
        if isinstance(place, Leaf):
            return self._llm(
                place, self.namer.names_of(place.node), model, is_helper=True
            )
        names = self.namer.names_of(place.owner)
        with self.namer.standing_for(place.owner):
            body = self._lower_body(self, place, names.agent, model)
        return ir.Subflow(names, body, {}, keys_used_in(place, self.analysis), None)

    def _subflow(self, leaf: Leaf, names: ir.Names, model: ModelChoice) -> ir.Subflow:
        module = self._subflows.name_of(self.analysis.source.subflows[leaf.node], model)
        given = sorted(self.analysis.fields[leaf.node].parsed.get("inputs", {}).items())
        inputs = {k: value for k, one in given if (value := self.expression(leaf, one))}
        body = self.imported(".", module, ("root_agent",))
        return ir.Subflow(names, body, inputs, (), self._output_key(leaf.node))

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

    def _own_agent(self, leaf: Leaf, names: ir.Names) -> ir.AdkNode | ir.Checked:
        node, config = leaf.node, leaf.node.config
        assert isinstance(config, CustomConfig)
        contents = self.analysis.fields[node]
        symbol, gives_reply = self.symbol(contents.ref), leaf in self.reply_nodes
        if config.adk_node:
            return ir.AdkNode(
                names,
                symbol,
                config.args or {},
                config.node_name or None,
                self._output_key(node),
                config.route_key or None,
                gives_reply,
            )
        # The wrapper takes the node's place, and so its variable if that is the root.
        name = self.namer.agent(f"{names.agent}_checked")
        wrapper = ir.Names(names.variable, name, None)
        inner = names._replace(variable=self.namer.variable(f"{names.agent}_agent"))
        agent = ir.OwnAgent(inner, symbol, config.args or {})
        outputs = tuple(key.name for key in contents.writes)
        return ir.Checked(wrapper, (agent,), outputs, gives_reply)

    def values_of(self, place: Region) -> ValuesOf:
        flow = self.analysis.flow
        if flow and (point := flow.points.get((place, ()))):
            return partial(values_at, point, graph=flow.graph)
        return lambda key: [UNKNOWN]


def no_lowering_for(node: Node | None) -> AssertionError:
    """The checks refuse unknown types, so one that gets this far is the compiler's bug."""
    assert node
    return AssertionError(
        f"internal error: the type `{node.type}` of {node.title} cannot be lowered"
    )


def _made_instruction(node: Node) -> Template:
    made = f"Carry out this step of the workflow: {node.label}"
    return Template((literal(node.config.description or made),))
