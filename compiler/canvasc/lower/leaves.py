"""Lowering the nodes that hold no others."""

from functools import partial

from ..analysis import Analysis
from ..canvas.configs import CustomConfig, LlmConfig
from ..canvas.model import Node
from ..flow.loose_text import interpret
from ..flow.values import UNKNOWN
from ..flow.verdicts import values_at
from ..ir import workflow as ir
from ..ir.expressions import Expression
from ..structure.outline import Leaf, Place, exit_scope
from ..syntax.conditions import Condition
from ..syntax.templates import Template, as_literal
from ..user_code.modules import FOLDER, module_name
from .models import ModelChoice
from .names import Namer
from .prompts import ValuesOf, lower_data, lower_prompt
from .schema_classes import schema_classes


class LeafLowering:
    def __init__(self, analysis: Analysis, namer: Namer) -> None:
        self._analysis, self._namer = analysis, namer
        self._aliases: dict[tuple[str, str], ir.PythonName] = {}
        self._classes: dict[Node, tuple[ir.SchemaClass, ...]] = {}

    def lower(self, leaf: Leaf, names: ir.Names, model: ModelChoice) -> ir.Agent:
        node, contents = leaf.node, self._analysis.contents[leaf.node]
        if isinstance(node.config, LlmConfig):
            return self._llm(leaf, node.config, names, model.under(node.config.llm))
        if isinstance(node.config, CustomConfig):
            return self._custom(leaf, node.config, names)
        if scope := exit_scope(leaf):
            when = self.expression(leaf, contents.conditions.get("when"))
            return ir.Exit(names, "loop" if scope == "loop" else "workflow", when)
        return ir.Noop(names)

    def expression(
        self, place: Place | None, condition: Condition | None
    ) -> Expression | None:
        if not condition:
            return None
        meaning = self._analysis.meaning_of(place, condition)
        return (meaning or interpret(condition, lambda key: [UNKNOWN])).expression

    def symbol(self, node: Node) -> ir.Symbol:
        ref = self._analysis.contents[node].ref
        assert ref
        if ref.is_file:
            *packages, name = FOLDER, *module_name(ref.source)
            module, attributes = "." + ".".join(packages), ref.names
        else:
            module, name, attributes = ref.source, ref.names[0], ref.names[1:]
        if (module, name) not in self._aliases:
            self._aliases[module, name] = self._namer.alias(name)
        return ir.Symbol(module, name, self._aliases[module, name], attributes)

    def keys_read(self, node: Node) -> tuple[str, ...] | None:
        """None for a function that is given the whole state."""
        reads = self._analysis.contents[node].reads
        return tuple(dict.fromkeys(read.key for read in reads)) or None

    def _llm(
        self, leaf: Leaf, config: LlmConfig, names: ir.Names, model: ModelChoice
    ) -> ir.Llm:
        node, contents = leaf.node, self._analysis.contents[leaf.node]
        values_of = self._values_of(leaf)
        if contents.schema and node not in self._classes:
            self._classes[node] = schema_classes(
                contents.schema, names.agent, self._namer
            )
        return ir.Llm(
            names,
            model.endpoint,
            model.sampling,
            lower_prompt(contents.instruction or _made_instruction(node), values_of),
            config.context,
            lower_prompt(contents.message, values_of) if contents.message else None,
            self._classes.get(node, ()),
            contents.output_key.name if contents.output_key else None,
            can_exit_loop="exit_loop" in config.tools,
        )

    def _custom(self, leaf: Leaf, config: CustomConfig, names: ir.Names) -> ir.Agent:
        node, contents = leaf.node, self._analysis.contents[leaf.node]
        if config.function:
            key = contents.output_key.name if contents.output_key else None
            outputs = tuple(dict.fromkeys(config.outputs))
            return ir.Step(names, self.symbol(node), self.keys_read(node), outputs, key)
        if config.agent_class:
            name = self._namer.agent(f"{names.agent}_checked")
            # The wrapper takes the node's place, and so its variable if that is the root.
            wrapper = ir.Names(names.variable, name, None)
            inner = names._replace(
                variable=self._namer.variable(f"{names.agent}_agent")
            )
            agent = ir.OwnAgent(inner, self.symbol(node), config.args or {})
            return ir.Checked(
                wrapper, (agent,), tuple(key.name for key in contents.writes)
            )
        return ir.Assign(names, lower_data(contents.assignments, self._values_of(leaf)))

    def _values_of(self, leaf: Leaf) -> ValuesOf:
        flow = self._analysis.flow
        if flow and (point := flow.points.get((leaf, ()))):
            return partial(values_at, point, graph=flow.graph)
        return lambda key: [UNKNOWN]


def _made_instruction(node: Node) -> Template:
    made = f"Carry out this step of the workflow: {node.label}"
    return as_literal(node.config.description or made)
