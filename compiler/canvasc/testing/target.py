"""The canvas under test: its package, and what scenarios can name and cover in it."""

from ..compiler.analysis import Analysis
from ..compiler.cfg.branch_ids import BranchId, exit_loop_id
from ..compiler.cfg.regions import Choice, Leaf, regions_in
from ..compiler.emit.package import emit_package
from ..compiler.ir import module as ir
from ..compiler.lower.module import lower
from ..compiler.nodes.llm import LlmConfig


class Target:
    def __init__(self, analysis: Analysis) -> None:
        workflow = lower(analysis)
        self.analysis, self.package, self.forks = (
            analysis,
            emit_package(workflow),
            workflow.forks,
        )
        nodes = [place.node for place in analysis.regions if isinstance(place, Leaf)]
        self.leaves = list(dict.fromkeys(node.id for node in nodes))
        self.askers = [
            node.id
            for node, contents in analysis.fields.items()
            if node.spec.effect == "person" or contents.tools
        ]
        self.keys = {
            *analysis.written,
            *analysis.canvas.inputs,
            *analysis.implicit_inputs,
        }
        # For each node: the leaves that it is or holds. A condition has only its ways.
        self.leaves_of: dict[str, set[str]] = {}
        for place in analysis.regions:
            if place.node:
                inside = (
                    ()
                    if isinstance(place, Choice)
                    else [place]
                    if isinstance(place, Leaf)
                    else regions_in(place)
                )
                ids = self.leaves_of.setdefault(place.node.id, set())
                ids.update(leaf.node.id for leaf in inside if isinstance(leaf, Leaf))
        exiting = (
            n
            for n in nodes
            if isinstance(n.config, LlmConfig) and "exit_loop" in n.config.tools
        )
        ways = [
            *(BranchId(*fork.way) for fork in self.forks),
            *(exit_loop_id(n.id) for n in exiting),
        ]
        self.branches = list(dict.fromkeys(ways))

        own, *others = (
            list(ir.children_first(flow.root))
            for flow in (workflow, *workflow.subflows)
        )
        # Node ids by agent name. A subflow's nodes are not this canvas's, even if named alike.
        self.node_of: dict[str, str] = {
            a.names.agent: a.names.node_id for a in own if a.names.node_id
        }
        self.foreign = {a.names.node_id for agents in others for a in agents}
        models = (
            a for agents in (own, *others) for a in agents if isinstance(a, ir.Llm)
        )
        callers = {a.names.node_id for a in models if a.names.node_id}
        # Hand-written agents may hold models of any name.
        self.has_own_agents = any(
            isinstance(a, ir.OwnAgent | ir.AdkNode)
            for agents in (own, *others)
            for a in agents
        )
        # The nodes that a scenario can give results.
        self.steps = _scriptable_in(analysis)
        self.teams = self.package.manifest.parts
        self.callers = sorted(callers | set(self.teams.values()))


def _scriptable_in(analysis: Analysis) -> set[str]:
    """Returns the ids of the nodes that are no models, and whose results can be scripted."""
    effects = ("external", "python", "agent", "nested")
    ids = {
        node.id
        for node, fields in analysis.fields.items()
        if node in analysis.nodes_in_tree
        and (node.spec.effect in effects or fields.ref)
    }
    return ids.union(*map(_scriptable_in, analysis.source.subflows.values()))
