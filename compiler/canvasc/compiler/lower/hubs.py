"""Lowers a `hub` to a loop whose messages only its members can see.

A node that may be absent gets a gate before it, with a route that goes round it.
"""

from collections.abc import Callable

from ..cfg.hub_members import HubMembers, members_of
from ..cfg.regions import Group, Region
from ..ir import module as ir
from . import calls
from .graph_builder import Port
from .joins import Exits
from .prompts import lower_prompt
from .workflow_nodes import NodeLowering

# Such a function lays something out after some ports, and returns the ports that lead on.
_LayInside = Callable[[list[Port]], list[Port]]


class HubLowering:
    def __init__(self, nodes: NodeLowering) -> None:
        self._nodes, self._builder, self._leaves = nodes, nodes.builder, nodes.leaves
        self._namer = nodes.leaves.namer
        self._open_hubs: list[HubMembers] = []

    def lay(
        self, hub: Group, ports: list[Port], exits: Exits, lay_rounds: _LayInside
    ) -> list[Port]:
        assert hub.node
        node, builder, members = hub.node, self._builder, members_of(hub)
        fields = self._leaves.analysis.fields[node]
        why = "The hub opens here. Only its members see what is said in it from now on."
        opener = self._namer.undrawn(f"{node.label} opens", why)
        absent = [id_ for id_, is_in in members.starts_inside.items() if not is_in]
        outer_endings, first = exits.pop("workflow", []), len(builder.nodes)
        speakers: dict[str, str] = {}
        with builder.conversation_scope(opener):
            ports = [Port(builder.gate("Membership", opener, ports, remove=absent))]
            if announcement := fields.templates.get("announcement"):
                why = "The hub's announcement is made once, before its first round."
                names = self._namer.undrawn(f"{node.label} announcement", why)
                message = lower_prompt(announcement, self._leaves.values_of(hub))
                ports = self._nodes.part(calls.broadcast(names, message), ports, exits)
                speakers[names.agent] = node.label
            self._open_hubs.append(members)
            ports = lay_rounds(ports)
            self._open_hubs.pop()
        speakers |= self._labels_of_speakers(builder.nodes[first:])
        settings = {"scope": opener.agent, "speakers": speakers}

        why = "A run that ends inside the hub still needs its transcript as the output."
        name, endings = f"{node.label} ends run", exits.get("workflow", [])
        endings = builder.through("HubTranscript", name, why, endings, **settings)
        exits["workflow"] = outer_endings + endings
        output = self._leaves.expression(hub, fields.expressions.get("output"))
        transcript = ir.Gate(
            self._namer.names_of(node),
            "HubTranscript",
            settings | {"output_key": fields.output_key and fields.output_key.name},
            {"output": output},
        )
        return self._nodes.output_part(hub, transcript, ports, exits) if ports else []

    def if_present(
        self, region: Region, ports: list[Port], lay_region: _LayInside
    ) -> list[Port]:
        """Lays the region out, behind a gate if it is a member that may be absent."""
        member = self._open_hubs[-1].ids.get(region) if self._open_hubs else None
        if not member:
            return lay_region(ports)
        label = self._leaves.analysis.topology.nodes[member].label
        with self._builder.as_member(member):
            why = (
                "The next member can leave the hub, and is skipped while it is absent."
            )
            gate = self._namer.undrawn(f"{label} present", why)
            self._builder.gate("IfPresent", gate, ports)
            return [*lay_region([Port(gate, "present")]), Port(gate, "absent")]

    def _labels_of_speakers(self, agents: list[ir.Agent]) -> dict[str, str]:
        """Returns the label of each agent that speaks and is not named as its node is."""
        nodes = self._leaves.analysis.topology.nodes
        labels: dict[str, str] = {}
        for agent in agents:
            if isinstance(agent, ir.Attempts):
                (agent,) = agent.children
            node = nodes.get(agent.names.node_id or "")
            if not node or node.label == agent.names.agent:
                continue
            is_gate = isinstance(agent, ir.Gate) and agent.kind != "HubTranscript"
            only_steers = is_gate or isinstance(agent, ir.Choice)
            if (node.spec.output or node.type == "broadcast") and not only_steers:
                labels[agent.names.agent] = node.label
        return labels
