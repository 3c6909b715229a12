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
        module = lower(analysis)
        self.analysis, self.package = analysis, emit_package(module)
        # A probe says which answer of which agent means that a branch was taken.
        self.coverage_probes = module.coverage_probes
        leaves = [
            region.node for region in analysis.regions if isinstance(region, Leaf)
        ]

        # Coverage counts these two.
        self.leaves = list(dict.fromkeys(node.id for node in leaves))
        branches = [BranchId(*probe.branch_id) for probe in self.coverage_probes]
        for node in leaves:
            if isinstance(node.config, LlmConfig) and "exit_loop" in node.config.tools:
                branches.append(exit_loop_id(node.id))
        self.branches = list(dict.fromkeys(branches))
        self.leaves_of = _leaves_by_node(analysis)

        agents = list(ir.children_first(module.root))
        subflow_agents = [
            agent
            for subflow in module.subflows
            for agent in ir.children_first(subflow.root)
        ]
        # This has the id of each agent's node, by the agent's name.
        self.node_of: dict[str, str] = {
            agent.names.agent: agent.names.node_id
            for agent in agents
            if agent.names.node_id
        }
        # A subflow's nodes are not this canvas's, even if they have the same ids.
        self.subflow_nodes = {agent.names.node_id for agent in subflow_agents}
        # This has the team of each node that is a part of one.
        self.teams = self.package.manifest.parts

        # A scenario may name these keys, and script these nodes.
        self.keys = {
            *analysis.written,
            *analysis.canvas.inputs,
            *analysis.implicit_inputs,
        }
        self.steps = _scriptable_in(analysis)
        self.waiting_nodes = [
            node.id
            for node, fields in analysis.fields.items()
            if node.spec.effect == "person" or fields.tools
        ]
        agents += subflow_agents
        models = {
            agent.names.node_id
            for agent in agents
            if isinstance(agent, ir.Llm) and agent.names.node_id
        }
        self.model_nodes = sorted(models | set(self.teams.values()))
        # Hand-written agents may hold models of any name.
        self.has_own_agents = any(
            isinstance(agent, ir.OwnAgent | ir.AdkNode) for agent in agents
        )


def _leaves_by_node(analysis: Analysis) -> dict[str, set[str]]:
    """Returns the leaves that each node is or contains. A condition has none."""
    leaves: dict[str, set[str]] = {}
    for region in analysis.regions:
        if not region.node:
            continue
        own = leaves.setdefault(region.node.id, set())
        if isinstance(region, Leaf):
            own.add(region.node.id)
        elif not isinstance(region, Choice):
            inside = regions_in(region)
            own.update(leaf.node.id for leaf in inside if isinstance(leaf, Leaf))
    return leaves


def _scriptable_in(analysis: Analysis) -> set[str]:
    """Returns the ids of the nodes that are no models, and whose results can be scripted."""
    effects = ("external", "local", "python", "agent", "nested")
    ids = {
        node.id
        for node, fields in analysis.fields.items()
        if node in analysis.nodes_in_tree
        and (node.spec.effect in effects or fields.ref)
    }
    return ids.union(*map(_scriptable_in, analysis.source.subflows.values()))
