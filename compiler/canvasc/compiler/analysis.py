"""All that is known about a canvas: what the rules check and what is lowered."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from .canvas.model import Canvas, Edge, LocatedName, Node
from .canvas.sizes import Sizes
from .cfg.branches import Branching, read_branching, read_loop_test
from .cfg.builder import build_region_tree, too_tangled
from .cfg.edge_conflicts import find_edge_conflicts
from .cfg.path_conditions import TooTangled
from .cfg.regions import (
    EdgeConflict,
    Graph,
    Group,
    IsolatedScope,
    Leaf,
    Region,
    RegionTree,
    catches_failures,
    is_own_region,
    regions_in,
)
from .cfg.topology import Topology
from .dataflow.builder import build_flow
from .dataflow.coercion import TypedCondition, coerce
from .dataflow.fields import NodeFields, parse_fields, read_scripts
from .dataflow.points import Flow
from .dataflow.reaching_definitions import Point
from .dataflow.read_status import (
    Finding,
    ReadStatus,
    classify_reads,
    values_in_expression,
)
from .dataflow.types import Value
from .diagnostics import (
    Code,
    Diagnostic,
    Label,
    Location,
    Report,
    SpellChecker,
    code_span,
)
from .ir.schemas import NULL
from .limits import MAX_WRITES
from .syntax.conditions import Condition, parse_condition
from .syntax.reads import Read
from .user_code.modules import UserCode


class Source(NamedTuple):
    text: str
    # From the folder of the canvas that is being built.
    path: str
    is_subflow: bool
    user_code: UserCode
    # Those that have no errors.
    subflows: Mapping[Node, "Analysis"]


@dataclass(frozen=True, eq=False)
class Analysis:
    source: Source
    canvas: Canvas
    topology: Topology
    # Each script that an MCP server's `args` name, with its path among the copies.
    scripts: dict[str, str]
    fields: dict[Node, NodeFields]
    branchings: dict[Node, Branching]
    output: Condition | None
    # The target that the command line or the canvas asks for.
    wanted_target: str | None
    # These are None or empty if there is no root, or if a limit is exceeded.
    region_tree: RegionTree | None
    regions: list[Region]
    edge_conflicts: dict[Edge, EdgeConflict]
    flow: Flow | None

    @cached_property
    def written(self) -> dict[str, LocatedName]:
        """The first write of each key in the file, whether or not it can ever run."""
        writes = [key for fields in self.fields.values() for key in fields.all_writes]
        return {key.name: key for key in reversed(writes)}

    @cached_property
    def implicit_inputs(self) -> dict[str, Read]:
        """The keys that nothing writes, each with a required read if it has one."""
        reads: dict[str, Read] = {}
        for _, read, _, _ in self.findings(ReadStatus.NEVER_WRITTEN):
            if reads.setdefault(read.key, read).optional and not read.optional:
                reads[read.key] = read
        return {key: read for key, read in reads.items() if not self.key_meant_by(key)}

    @property
    def required_inputs(self) -> list[str]:
        declared = (
            key for key, spec in self.canvas.inputs.items() if not spec.has_default
        )
        implicit = (
            key for key, read in self.implicit_inputs.items() if not read.optional
        )
        return [
            key
            for key in (*declared, *implicit)
            if not key.startswith(("user:", "app:"))
        ]

    @cached_property
    def nodes_in_tree(self) -> set[Node | None]:
        return {region.node for region in self.regions}

    @cached_property
    def typed_conditions(self) -> dict[Point, TypedCondition]:
        """The meaning of each condition, in each place where it is tested."""
        points = self.flow.graph.points if self.flow else []
        return {
            point: coerce(point.condition, partial(self._values_tested_at, point))
            for point in points
            if point.condition
        }

    def _values_tested_at(self, point: Point, key: str) -> list[Value]:
        assert self.flow
        values = values_in_expression(point, key, self.flow.graph)
        return [*values, Value(NULL)] if self._is_nullable_input(key) else values

    def _is_nullable_input(self, key: str) -> bool:
        """A subflow's input that has no type may be given a key that is not set."""
        spec = self.canvas.inputs.get(key)
        if not spec:
            return self.source.is_subflow and key in self.implicit_inputs
        if spec.has_default:
            return spec.default is None
        return self.source.is_subflow and not spec.type

    @cached_property
    def needs_workflow(self) -> list[Label]:
        """What the target `agents` cannot express, each with where it is."""
        edges = (
            p.free_edge for p in self.regions if isinstance(p, Graph) and p.free_edge
        )
        reasons = [Label(e.location, f"{e.title} makes it a free graph") for e in edges]
        for node in filter(catches_failures, self.fields):
            given = {"retry": node.config.retry > 1, "timeout": node.config.timeout}
            field = next((name for name, value in given.items() if value), "errorKey")
            reasons.append(
                Label(Location(node.field(field)), f"{node.title} has `{field}`")
            )
        for region in self.regions:
            if isinstance(region, IsolatedScope) and not region.node:
                text = f"{region.owner.title} is a tool, and more than one model"
                reasons.append(Label(region.owner.location, text))
        reasons += self.waiting_tools(is_certain=True).values()
        kinds = (node for node in self.fields if node.spec.needs_workflow)
        return reasons + [
            Label(n.location, f"{n.title} is a `{n.type}` node") for n in kinds
        ]

    @cached_property
    def size(self) -> int:
        """Its nodes, each once for each place, with those of its subflows."""
        subflows = (self.source.subflows.get(p.node) for p in self.regions if p.node)
        own = sum(isinstance(p, Leaf | Group) and bool(p.node) for p in self.regions)
        return own + sum(subflow.size for subflow in subflows if subflow)

    @cached_property
    def isolated_keys(self) -> dict[str, IsolatedScope]:
        """The keys that are written only inside a map or a tool, each with one such."""
        maps = [region for region in self.regions if isinstance(region, IsolatedScope)]
        keys = {
            key.name: sealed
            for sealed in maps
            for region in regions_in(sealed)
            if region.node
            for key in self.fields[region.node].all_writes
        }
        nested = {
            p for sealed in maps for child in sealed.children for p in regions_in(child)
        }
        for region in self.regions if keys else ():
            if region.node and region not in nested:
                fields = self.fields[region.node]
                for key in (key for key in fields.all_writes if key is not fields.item):
                    keys.pop(key.name, None)
        return keys

    def waiting_tools(self, is_certain: bool) -> dict[Node, Label]:
        """The models with a tool that waits for a person, or with one that only may."""
        return {
            node: Label(Location(path), f"a tool of {node.title} {wait.cause}")
            for node, fields in self.fields.items()
            for path, wait in reversed(fields.waits)
            if wait.is_certain == is_certain
        }

    @cached_property
    def reasons_for_workflow(self) -> list[Label]:
        return [*self.needs_workflow, *self.waiting_tools(is_certain=False).values()]

    @property
    def target(self) -> str:
        chosen = "workflow" if self.reasons_for_workflow else "agents"
        return self.wanted_target or chosen

    def findings(self, *verdicts: ReadStatus) -> list[Finding]:
        return [finding for finding in self._findings if finding.status in verdicts]

    def typed_condition(
        self, region: Region | None, condition: Condition
    ) -> TypedCondition | None:
        """None if no run comes to this place."""
        point = self.flow.points.get((region, condition.path)) if self.flow else None
        return self.typed_conditions[point] if point else None

    def key_meant_by(self, key: str) -> str | None:
        """A prefixed key is shared with other workflows, so only its own kind is near."""
        if key not in self._meant:
            self._meant[key] = self._keys.closest(key)
        meant = self._meant[key]
        return meant if meant and (":" in meant) == (":" in key) else None

    def hint_for_id(self, id_: str) -> str:
        """What to say about an id that no node has."""
        if node := self._by_label.get(id_):
            return f"that is a label: did you mean its node's id, {code_span(node.id)}?"
        if meant := self._ids.closest(id_):
            return f"did you mean {self.topology.nodes[meant].title}?"
        return "give the `id` of one of `nodes`"

    def listing_of(self, id_: str) -> tuple[Label, ...]:
        """Where a container gives this node its place, if one does."""
        node = self.topology.nodes[id_]
        return tuple(
            Label(
                Location(child.mention.path), f"{container.title} gives it this place"
            )
            for container in self.topology.containers_of(node)[:1]
            for child in self.topology.children(container)
            if child.node is node
        )[:1]

    @cached_property
    def _keys(self) -> SpellChecker:
        return SpellChecker([*self.written, *self.canvas.inputs, "user_input"])

    @cached_property
    def _meant(self) -> dict[str, str | None]:
        return {}

    @cached_property
    def _ids(self) -> SpellChecker:
        return SpellChecker(self.topology.nodes)

    @cached_property
    def _by_label(self) -> dict[str, Node]:
        return {node.label: node for node in self.fields}

    @cached_property
    def _findings(self) -> list[Finding]:
        if not self.flow:
            return []
        given = {"user_input", *self.canvas.inputs}
        findings = classify_reads(self.flow.graph, self.written, given)
        # A writer that was left out is reported as that, and not at each of its readers.
        left_out = {
            key.name
            for node, fields in self.fields.items()
            if node not in self.nodes_in_tree
            for key in fields.writes
        }
        is_cut_short = self.edge_conflicts or any(
            b.refused for b in self.branchings.values()
        )
        unsure = (ReadStatus.MAYBE_UNSET, ReadStatus.NEVER_REACHED)
        if {EdgeConflict.ENTERS_CYCLE, EdgeConflict.LEAVES_ROUND} & set(
            self.edge_conflicts.values()
        ):
            # The paths of a shape with no clear meaning prove nothing.
            left_out = set(self.written)
        return [
            finding
            for finding in findings
            if finding.status not in unsure
            or not (finding.read.key in left_out and is_cut_short)
        ]


def _excess_of_copies(regions: list[Region], topology: Topology) -> Report:
    """The file's own text has been measured, but each place of a node gets a copy of it."""
    nodes = [region.node for region in regions if region.node and is_own_region(region)]
    if len(nodes) == len(set(nodes)):
        return []
    edges = [edge for node in nodes for edge in topology.outgoing(node)]
    return Sizes().excess_with([*nodes, *edges])


def analyse(
    canvas: Canvas, source: Source, target: str | None, report: Report
) -> Analysis:
    """Reports only what it cannot parse or place. All other faults are the rules'."""
    topology, folder = Topology(canvas), posixpath.dirname(source.path)
    fields = parse_fields(canvas, topology, source.user_code, folder, report)
    branchings = {
        node: branching
        for node in fields
        if (branching := read_branching(node, topology, report))
    }
    output = None
    if canvas.settings.output:
        output = parse_condition(canvas.settings.output, ("output",), report, "value")
    regions, edge_conflicts, flow = [], {}, None
    loop_tests = {
        edge: test
        for edge in topology.edges
        if edge.type == "loop" and (test := read_loop_test(edge, topology, report))
    }
    if region_tree := build_region_tree(topology, branchings, loop_tests, report):
        regions = list(regions_in(region_tree.root))
        report.extend(_excess_of_copies(regions, topology))
        edge_conflicts = find_edge_conflicts(region_tree, topology, branchings)
        writes = sum(len(fields[p.node].writes) for p in regions if isinstance(p, Leaf))
        reads = {read.key for one in fields.values() for read in one.reads}
        if max(writes + len(canvas.inputs), len(reads) - 1) <= MAX_WRITES:
            try:
                flow = build_flow(canvas, region_tree.root, fields, output)
            except TooTangled:
                report.extend(map(too_tangled, filter(None, [topology.root])))
        else:
            message = (
                f"the workflow has more than {MAX_WRITES:,} inputs and writes of keys"
            )
            hint = "keep related values in one object"
            report.append(Diagnostic(Code.LIMIT_EXCEEDED, message, Location(()), hint))
    return Analysis(
        source,
        canvas,
        topology,
        read_scripts(canvas, source.user_code, folder, report),
        fields,
        branchings,
        output,
        target or canvas.settings.target,
        region_tree,
        regions,
        edge_conflicts,
        flow,
    )
