"""A `hub`: a loop in a room, where a node that may be absent has a way round it."""

from collections.abc import Callable

from ..cfg.hub_members import HubMembers, members_of
from ..cfg.regions import Group, Region
from ..ir import module as ir
from . import calls
from .graph_builder import Port
from .joins import Exits
from .prompts import lower_prompt
from .workflow_nodes import NodeLowering

# Lays something out after these ports, and gives those that lead on.
_Inside = Callable[[list[Port]], list[Port]]


class HubLowering:
    def __init__(self, work: NodeLowering) -> None:
        self._work, self._builder, self._leaves = work, work.builder, work.leaves
        self._open: list[HubMembers] = []

    def lay(
        self, hub: Group, ports: list[Port], exits: Exits, rounds: _Inside
    ) -> list[Port]:
        assert hub.node
        node, builder, roster = hub.node, self._builder, members_of(hub)
        contents, room = (
            self._leaves.analysis.fields[node],
            builder.names(f"{node.label} opens"),
        )
        late = [id_ for id_, is_in in roster.starts_inside.items() if not is_in]
        outer, first, speakers = exits.pop("workflow", []), len(builder.nodes), {}
        with builder.room(room):
            ports = builder.then("Membership", room, ports, remove=late)
            if announcement := contents.templates.get("announcement"):
                names = builder.names(f"{node.label} announcement")
                message = lower_prompt(announcement, self._leaves.values_of(hub))
                ports = self._work.part(calls.broadcast(names, message), ports, exits)
                speakers[names.agent] = node.label
            self._open.append(roster)
            ports = rounds(ports)
            self._open.pop()
        settings = {
            "room": room.agent,
            "speakers": speakers | self._labels(builder.nodes[first:]),
        }

        # A run that ends in here still has the transcript for its output.
        ending = builder.then(
            "HubTranscript",
            f"{node.label} ends run",
            exits.get("workflow", []),
            **settings,
        )
        exits["workflow"] = outer + ending
        minutes = ir.Gate(
            self._leaves.namer.names_of(node),
            "HubTranscript",
            settings | {"output_key": contents.output_key and contents.output_key.name},
            {
                "output": self._leaves.expression(
                    hub, contents.expressions.get("output")
                )
            },
        )
        return self._work.speaker(hub, minutes, ports, exits) if ports else []

    def seated(self, place: Region, ports: list[Port], inside: _Inside) -> list[Port]:
        if not (member := self._open and self._open[-1].ids.get(place)):
            return inside(ports)
        label = self._leaves.analysis.topology.nodes[member].label
        with self._builder.seat(member):
            asking = self._builder.gate("IfPresent", f"{label} present", ports)
            return [*inside([Port(asking, "present")]), Port(asking, "absent")]

    def _labels(self, agents: list[ir.Agent]) -> dict[str, str]:
        """Of the agents that are not named as their nodes are."""
        nodes = self._leaves.analysis.topology.nodes
        speakers = (
            agent.children[0] if isinstance(agent, ir.Attempts) else agent
            for agent in agents
        )
        return {
            agent.names.agent: node.label
            for agent in speakers
            if (node := nodes.get(agent.names.node_id or ""))
            and node.label != agent.names.agent
            and (node.spec.output or node.type == "broadcast")
            and not isinstance(agent, ir.Choice)
            and not (isinstance(agent, ir.Gate) and agent.kind != "HubTranscript")
        }
