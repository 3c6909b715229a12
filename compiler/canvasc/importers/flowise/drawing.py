"""Draws a flow: each node by its converter, then the state's updates, the output and the edges."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from ..canvas.graph import CanvasNode
from ..result import ImportResult, Json
from .called_flows import CalledFlows
from .control_nodes import ControlNodes
from .conversion import Branch, Conversion
from .export import Flow, Node
from .functions import Functions
from .memory import Memory
from .model_nodes import ModelNodes
from .order import Order, limit_of
from .planning import plan
from .state_updates import StateUpdates
from .texts import Texts
from .tools import Tools
from .variables import Variables


def draw_flow(flow: Flow, callers: tuple[Conversion, ...] = ()) -> ImportResult:
    conversion = Conversion(flow, callers)
    plan(conversion)
    root = _Drawing(conversion).draw()
    # The last sweep then finds a secret even in an input that no converter has cleaned.
    for node in flow.nodes.values():
        conversion.steps.vault.remember_all(node.inputs, node.origin())
    conversion.steps.finish()
    return conversion.steps.vault.sweep_result(conversion.builder.finish(root))


class _Drawing:
    def __init__(self, conversion: Conversion) -> None:
        self._conversion, self._builder = conversion, conversion.builder
        self._chains = conversion.chains
        # These are the nodes that were added at the start and the end of an iteration's body.
        self._ends: dict[Order, list[CanvasNode]] = {}
        texts = Texts(conversion)
        self._variables = variables = Variables(conversion, texts)
        parts = conversion, texts, variables, Memory(conversion, texts, variables)
        self._control, self._updates = ControlNodes(*parts), StateUpdates(*parts)
        self._models, self._tools = ModelNodes(*parts), Tools(*parts)
        self._converters: dict[str, Callable[[Node], None]] = {
            "start": self._control.start,
            "condition": self._control.condition,
            "loop": self._control.loop,
            "iteration": self._control.iteration,
            "directReply": self._control.direct_reply,
            "llm": self._models.llm,
            "agent": self._agent,
            "conditionAgent": self._models.condition_agent,
            "humanInput": self._models.human_input,
            "http": self._tools.http,
            "tool": self._tools.tool_node,
            "retriever": self._tools.retriever,
            "customFunction": Functions(*parts).custom_function,
            "executeFlow": partial(CalledFlows(*parts).execute_flow, draw=draw_flow),
        }

    def draw(self) -> str:
        """Returns the id of the canvas's root."""
        conversion = self._conversion
        for node in self._chains:
            self._converters.get(node.kind, self._unknown)(node)
        self._choose_output()
        for id_, order in conversion.orders.items():
            if id_ and order.nodes:
                self._enclose(conversion.flow.nodes[id_], order)
        self._updates.add_all()
        for node, key in conversion.keys.items():
            chain = self._chains[node]
            (chain.result or chain.main).config["outputKey"] = key
        for order in conversion.orders.values():
            self._draw_edges(order)
        self._share_model()
        return self._chains[conversion.start].nodes[0].id

    def _agent(self, node: Node) -> None:
        self._models.llm(node)
        self._tools.add_to_agent(node)

    def _unknown(self, node: Node) -> None:
        to_do = f"do what the node of the unknown type {node.kind or '(none)'} did"
        step = self._conversion.steps.open_work(
            node.label, to_do, returns={"type": "string"}
        )
        self._conversion.define(node, "custom", step.config({}))

    def _choose_output(self) -> None:
        """In Flowise it is the result of the node that runs last, and every last node is shown."""
        order, is_called = self._conversion.orders[""], bool(self._conversion.callers)
        ends = order.last_nodes
        is_parallel = order.has_parallel_ends()
        is_plain = not is_parallel and not any(map(self._may_end_silently, order.nodes))
        for index, node in enumerate(ends if not is_called else ()):
            main = self._chains[node].main
            is_early = any(order.are_parallel(node, later) for later in ends[index:])
            if node.kind == "directReply" and (is_plain or is_early):
                main.type, main.config["text"] = "answer", main.config.pop("template")
            elif main.type == "llm" and is_early:
                main.config["visible"] = True
        if not is_plain:
            self._builder.settings["output"] = self._last_result(order)

    def _may_end_silently(self, node: Node) -> bool:
        targets = self._conversion.order_of(node).targets[node]
        if branches := self._chains[node].branches:
            return any(output not in targets for output in range(len(branches)))
        return not targets and node.kind in ("start", "http")

    def _last_result(self, order: Order) -> str:
        results = [
            self._variables.result_of(node).expression
            for node in reversed(order.last_nodes)
            if not self._may_end_silently(node)
            and self._chains[node].main.type != "answer"
        ]
        is_sure = len(results) == len(order.last_nodes) == 1
        if is_sure and not any(map(self._may_end_silently, order.nodes)):
            return results[0]
        return f"first({', '.join(results)}, '')" if results else "''"

    def _enclose(self, node: Node, order: Order) -> None:
        """Gives an iteration's body one first node, and a loop's body one last node too."""
        ends = self._control.end_iteration(node, self._last_result(order))
        if not ends and len(order.roots) > 1:
            parent = self._chains[node].main.id
            ends = [self._builder.add_node("Each item", "noop", parent=parent)]
        self._ends[order] = ends

    def _draw_edges(self, order: Order) -> None:
        edge, chains = self._builder.add_edge, self._chains
        ends = self._ends.get(order, [])
        for root in order.roots if ends else ():
            edge(ends[0].id, chains[root].nodes[0].id)
        for node in order.nodes:
            chain = chains[node]
            for source, target in pairwise(chain.nodes):
                edge(source.id, target.id)
            last = chain.nodes[-1]
            if node.kind == "loop":
                last = self._draw_loop(node, last)
            later = [other for earlier, other in order.added_edges if earlier is node]
            branches: list[Branch | None] = [*chain.branches] or [None]
            for output, branch in enumerate(branches):
                targets = [*order.targets[node].get(output, ()), *later]
                entries = [chains[target].nodes[0] for target in targets] or ends[1:]
                self._connect(node, last, branch, entries)

    def _connect(
        self,
        node: Node,
        source: CanvasNode,
        branch: Branch | None,
        targets: list[CanvasNode],
    ) -> None:
        """A branch is one edge, so one with several targets or none leads to a `noop`."""
        if branch and len(self._chains[node].branches) > 1:
            if len(targets) == 1:
                entry, targets = targets[0], []
            else:
                label = "All at once" if targets else "Nothing"
                entry = self._conversion.add_beside(node, label, "noop", {})
            self._builder.add_edge(
                source.id, entry.id, label=branch.label, condition=branch.condition
            )
            source = entry
        for target in targets:
            self._builder.add_edge(source.id, target.id)

    def _draw_loop(self, node: Node, last: CanvasNode) -> CanvasNode:
        """Draws the edge that goes back, and returns the node that runs at the limit."""
        limit = limit_of(node)
        if target := self._conversion.order_of(node).loop_targets.get(node):
            counter = self._variables.counters.get(node)
            self._builder.add_loop_edge(
                last.id,
                self._chains[target].nodes[0].id,
                condition=f"{counter} < {limit}" if counter else "",
                max_iterations=limit,
            )
        at_limit = self._chains[node].result
        assert at_limit
        self._builder.add_edge(last.id, at_limit.id)
        return at_limit

    def _share_model(self) -> None:
        """Makes a model that all nodes have the canvas's default."""
        configs = [n.config for n in self._builder.nodes.values() if n.type == "llm"]
        models: list[Json] = [config["modelConfig"] for config in configs]
        if len(models) > 1 and all(model == models[0] for model in models):
            self._builder.settings["defaults"] = {"modelConfig": models[0]}
            for config in configs:
                del config["modelConfig"]
