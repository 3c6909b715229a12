"""Runs the analyses of one canvas, and holds their results.

`analyse` indexes the canvas, parses its fields and branches, builds the region tree
(`cfg`) and solves the data flow (`dataflow`). The result is all that the rules check and
all that the lowering reads. It exists for a faulty canvas too, as far as the faults
allow, so that one run reports as many of them as it can.
"""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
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
    only_step_of,
    regions_in,
)
from .cfg.topology import Topology
from .dataflow.builder import build_flow
from .dataflow.coercion import TypedCondition, coerce
from .dataflow.fields import (
    MESSAGE_KEYS,
    SHARED_PREFIXES,
    NodeFields,
    parse_fields,
    read_scripts,
)
from .dataflow.knowledge import Knowledge, read_knowledge
from .dataflow.left_out import OptionalKeys, optional_fields_of
from .dataflow.point_builder import Flow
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
    Hint,
    Label,
    Location,
    Report,
    SpellChecker,
    code_span,
)
from .ir.schemas import NULL
from .limits import MAX_WRITES
from .nodes.field_types import TemplateObject, TextOf
from .syntax.conditions import Condition, parse_condition
from .syntax.reads import Read
from .syntax.refs import Ref
from .user_code.modules import UserCode


class Source(NamedTuple):
    """This is the file that a canvas was read from, with the files that it refers to."""

    text: str
    # This is relative to the folder of the canvas that is being built.
    path: str
    is_subflow: bool
    user_code: UserCode
    # This has the analysis for each `subflow` node whose canvas has no errors.
    subflows: Mapping[Node, "Analysis"]

    def text_of(self, template: TemplateObject) -> str:
        return self.user_code.templates.text_of(template, posixpath.dirname(self.path))


@dataclass(frozen=True, eq=False)
class Analysis:
    """This is what is known about one canvas. Derived facts are computed on first use."""

    source: Source
    canvas: Canvas
    topology: Topology
    # This gives the path of the copy of each script that an MCP server's `args` name.
    scripts: dict[str, str]
    knowledge: dict[str, Knowledge]
    fields: dict[Node, NodeFields]
    branchings: dict[Node, Branching]
    # This is the canvas's `output` expression.
    output: Condition | None
    # This is the target that the command line or the canvas asks for.
    wanted_target: str | None
    # The next four are None or empty if there is no root, or if a limit is exceeded.
    region_tree: RegionTree | None
    # These are all the regions of the tree, parents first.
    regions: list[Region]
    edge_conflicts: dict[Edge, EdgeConflict]
    flow: Flow | None
    _closest_keys: dict[str, str | None] = field(default_factory=dict, init=False)

    @cached_property
    def nodes_in_tree(self) -> set[Node | None]:
        return {region.node for region in self.regions}

    @cached_property
    def size(self) -> int:
        """Counts its nodes and its subflows' nodes, once for each region of a node."""
        size = 0
        for region in self.regions:
            if isinstance(region, Leaf | Group) and region.node:
                subflow = self.source.subflows.get(region.node)
                size += 1 + (subflow.size if subflow else 0)
        return size

    @property
    def refs(self) -> list[Ref]:
        """Returns every usable reference to the user's Python."""
        refs = [base.retriever for base in self.knowledge.values()]
        for fields in self.fields.values():
            refs += [fields.ref, *chain(*fields.functions.values())]
        return [ref for ref in refs if ref]

    # Keys

    @cached_property
    def written(self) -> dict[str, LocatedName]:
        """Returns the first write of each key in the file, even if it can never run."""
        writes = [key for fields in self.fields.values() for key in fields.all_writes]
        return {key.name: key for key in reversed(writes)}

    @cached_property
    def implicit_inputs(self) -> dict[str, Read]:
        """Returns the keys that are read but never written or declared, apart from typos.

        Each comes with one of its reads, which is a required read if it has any.
        """
        reads: dict[str, Read] = {}
        for finding in self.findings(ReadStatus.NEVER_WRITTEN):
            read = finding.read
            earlier = reads.get(read.key)
            if not earlier or (earlier.optional and not read.optional):
                reads[read.key] = read
        return {key: read for key, read in reads.items() if not self.key_meant_by(key)}

    @property
    def required_inputs(self) -> list[str]:
        """Returns the keys that the caller of the workflow has to give."""
        keys = [key for key, spec in self.canvas.inputs.items() if not spec.is_optional]
        keys += (key for key, read in self.implicit_inputs.items() if not read.optional)
        return [key for key in keys if not key.startswith(SHARED_PREFIXES)]

    @cached_property
    def reads_user_files(self) -> bool:
        """Says whether the canvas or one of its subflows reads that key."""
        points = self.flow.graph.points if self.flow else []
        if any(read.key == "user_files" for point in points for read in point.reads):
            return True
        return any(inner.reads_user_files for inner in self.source.subflows.values())

    @cached_property
    def isolated_keys(self) -> dict[str, IsolatedScope]:
        """Returns each key that only isolated scopes write, with one such scope."""
        scope_of: dict[str, IsolatedScope] = {}
        isolated: set[Region] = set()
        for scope in self.regions:
            if not isinstance(scope, IsolatedScope):
                continue
            for region in regions_in(scope):
                if region is not scope:
                    isolated.add(region)
                if region.node:
                    for key in self.fields[region.node].all_writes:
                        scope_of[key.name] = scope
        for region in self.regions:
            if region.node and region not in isolated:
                fields = self.fields[region.node]
                for key in fields.all_writes:
                    if key not in fields.local_keys:
                        scope_of.pop(key.name, None)
        return scope_of

    def may_be_left_out(self, key: str, point: Point | None) -> bool:
        """Says whether the key may be an input or a parameter that was not given."""
        if not (self.flow and point):
            return False
        return self._optional_keys.may_be_left_out(key, point, self.flow.graph)

    @cached_property
    def _optional_keys(self) -> OptionalKeys:
        return OptionalKeys(self.canvas.inputs, self.fields)

    @cached_property
    def optional_fields(self) -> dict[Node, set[str]]:
        """Returns the fields that each node's schemas, or its subflow's, may leave out."""
        names = {node: optional_fields_of(own) for node, own in self.fields.items()}
        for node, subflow in self.source.subflows.items():
            names[node].update(*subflow.optional_fields.values())
        return names

    def findings(self, *statuses: ReadStatus) -> list[Finding]:
        """Returns the unsafe reads that have one of these statuses."""
        return [finding for finding in self._findings if finding.status in statuses]

    @cached_property
    def _findings(self) -> list[Finding]:
        if not self.flow:
            return []
        given = {*MESSAGE_KEYS, *self.canvas.inputs}
        findings = classify_reads(self.flow.graph, self.written, given)
        unreliable = self._keys_with_unreliable_paths()
        about_paths = (ReadStatus.MAYBE_UNSET, ReadStatus.NEVER_REACHED)
        return [
            finding
            for finding in findings
            if not (finding.status in about_paths and finding.read.key in unreliable)
        ]

    def _keys_with_unreliable_paths(self) -> set[str]:
        """Returns the keys that may only look unset because of a faulty edge.

        The edge is reported, and reporting each read of these keys would only add noise.
        """
        conflicts = set(self.edge_conflicts.values())
        if conflicts & {EdgeConflict.ENTERS_CYCLE, EdgeConflict.LEAVES_ROUND}:
            # A graph that has no clear meaning proves nothing about any key.
            return set(self.written)
        has_refused = any(branching.refused for branching in self.branchings.values())
        if not (conflicts or has_refused):
            return set()
        return {
            key.name
            for node, fields in self.fields.items()
            if node not in self.nodes_in_tree
            for key in fields.writes
        }

    # Conditions

    @cached_property
    def typed_conditions(self) -> dict[Point, TypedCondition]:
        """Returns each condition after coercion, by the point at which it is evaluated."""
        points = self.flow.graph.points if self.flow else []
        return {
            point: coerce(point.condition, partial(self._values_tested_at, point))
            for point in points
            if point.condition
        }

    def typed_condition(
        self, region: Region | None, condition: Condition
    ) -> TypedCondition | None:
        """Returns a region's condition after coercion, or None if no run gets to it."""
        point = self.flow.points.get((region, condition.path)) if self.flow else None
        return self.typed_conditions[point] if point else None

    def _values_tested_at(self, point: Point, key: str) -> list[Value]:
        assert self.flow
        values = values_in_expression(point, key, self.flow.graph)
        return [*values, Value(NULL)] if self._is_nullable_input(key) else values

    def _is_nullable_input(self, key: str) -> bool:
        # A caller may pass an unset key to any input of a subflow that has no type.
        spec = self.canvas.inputs.get(key)
        if not spec:
            return self.source.is_subflow and key in self.implicit_inputs
        if spec.is_optional:
            return spec.value_if_left_out is None
        return self.source.is_subflow and not spec.type

    # The target

    @property
    def target(self) -> str:
        """Returns the target that is asked for, or else `agents` wherever that will do."""
        if self.wanted_target:
            return self.wanted_target
        return "workflow" if self.reasons_for_workflow else "agents"

    @cached_property
    def reasons_for_workflow(self) -> list[Label]:
        """Returns all that makes `workflow` the default, including tools that may wait."""
        return [*self.needs_workflow, *self.waiting_tools(is_certain=False).values()]

    @cached_property
    def needs_workflow(self) -> list[Label]:
        """Returns a label for each thing that the target `agents` cannot express."""
        return list(self._beyond_agents_target())

    def _beyond_agents_target(self) -> Iterator[Label]:
        for region in self.regions:
            if isinstance(region, Graph) and (edge := region.free_edge):
                yield Label(edge.location, f"{edge.title} makes it a free graph")
        for node in filter(catches_failures, self.fields):
            name = "errorKey"
            if node.config.retry > 1:
                name = "retry"
            elif node.config.timeout:
                name = "timeout"
            yield Label(Location(node.field(name)), f"{node.title} has `{name}`")
        for region in self.regions:
            if isinstance(region, IsolatedScope) and not (
                region.node or only_step_of(region)
            ):
                text = f"{region.owner.title} is a tool, and more than one model"
                yield Label(region.owner.location, text)
        yield from self.waiting_tools(is_certain=True).values()
        for node in self.fields:
            if node.spec.needs_workflow:
                yield Label(node.location, f"{node.title} is a `{node.type}` node")

    def waiting_tools(self, is_certain: bool) -> dict[Node, Label]:
        """Returns each model's first tool that surely waits, or that only may."""
        labels = {}
        for node, fields in self.fields.items():
            for path, wait in fields.waits:
                if wait.is_certain == is_certain:
                    text = f"a tool of {node.title} {wait.cause}"
                    labels[node] = Label(Location(path), text)
                    break
        return labels

    # Hints for messages

    def key_meant_by(self, key: str) -> str | None:
        """Returns the known key of which this one is probably a misspelling."""
        if key not in self._closest_keys:
            self._closest_keys[key] = self._key_speller.closest(key)
        closest = self._closest_keys[key]
        # A prefix changes what a key means, so adding or dropping one is no typo.
        return closest if closest and (":" in closest) == (":" in key) else None

    def hint_for_id(self, id_: str) -> str:
        """Returns the hint for a message about an id that no node has."""
        if node := self._node_by_label.get(id_):
            return Hint(
                f"that is a label: did you mean its node's id, {code_span(node.id)}?",
                in_forms=f"did you mean {node.title}? Choose it again",
            )
        if closest := self._id_speller.closest(id_):
            return f"did you mean {self.topology.nodes[closest].title}?"
        return Hint(
            "give the `id` of one of `nodes`",
            in_forms="choose a node of this canvas, or remove it",
        )

    def listing_of(self, id_: str) -> tuple[Label, ...]:
        """Returns a label for where a container first lists this node, if any does."""
        node = self.topology.nodes[id_]
        for container in self.topology.containers_of(node):
            for child in self.topology.children(container):
                if child.node is node:
                    text = f"{container.title} lists it here"
                    return (Label(Location(child.mention.path), text),)
        return ()

    @cached_property
    def _key_speller(self) -> SpellChecker:
        return SpellChecker([*self.written, *self.canvas.inputs, "user_input"])

    @cached_property
    def _id_speller(self) -> SpellChecker:
        return SpellChecker(self.topology.nodes)

    @cached_property
    def _node_by_label(self) -> dict[str, Node]:
        return {node.label: node for node in self.fields}


def analyse(
    canvas: Canvas, source: Source, target: str | None, report: Report
) -> Analysis:
    """Analyses a canvas. It reports only what it cannot parse, and exceeded limits."""
    topology, folder = Topology(canvas), posixpath.dirname(source.path)
    fields = parse_fields(canvas, topology, source.user_code, folder, report)
    branchings = {}
    for node in fields:
        if branching := read_branching(node, topology, report):
            branchings[node] = branching
    output = None
    if canvas.settings.output:
        output = parse_condition(canvas.settings.output, ("output",), report, "value")
    loop_tests = {}
    for edge in topology.edges:
        if edge.type == "loop" and (test := read_loop_test(edge, topology, report)):
            loop_tests[edge] = test

    tree = build_region_tree(topology, branchings, loop_tests, report)
    regions, edge_conflicts, flow = [], {}, None
    if tree:
        regions = list(regions_in(tree.root))
        report.extend(_check_size_of_copies(regions, topology, source.text_of))
        edge_conflicts = find_edge_conflicts(tree, topology, branchings)
        if too_many := _check_key_count(canvas, regions, fields):
            report.append(too_many)
        else:
            try:
                flow = build_flow(canvas, tree.root, fields, output)
            except TooTangled:
                assert topology.root
                report.append(too_tangled(topology.root))
    return Analysis(
        source=source,
        canvas=canvas,
        topology=topology,
        scripts=read_scripts(canvas, source.user_code, folder, report),
        knowledge=read_knowledge(canvas, source.user_code, folder, report),
        fields=fields,
        branchings=branchings,
        output=output,
        wanted_target=target or canvas.settings.target,
        region_tree=tree,
        regions=regions,
        edge_conflicts=edge_conflicts,
        flow=flow,
    )


def _check_size_of_copies(
    regions: list[Region], topology: Topology, text_of: TextOf
) -> Report:
    """Measures the text again if a node has several regions, as each copies it."""
    nodes = [region.node for region in regions if region.node and is_own_region(region)]
    if len(nodes) == len(set(nodes)):
        return []
    edges = [edge for node in nodes for edge in topology.outgoing(node)]
    return Sizes().excess_with([*nodes, *edges], text_of)


def _check_key_count(
    canvas: Canvas, regions: list[Region], fields: Mapping[Node, NodeFields]
) -> Diagnostic | None:
    """Bounds the cost of the data-flow analysis, which needs a bit for every write."""
    leaves = (region for region in regions if isinstance(region, Leaf))
    writes = len(canvas.inputs) + sum(len(fields[leaf.node].writes) for leaf in leaves)
    # Each key that is read may be an implicit input, apart from `user_input`.
    keys_read = {read.key for parsed in fields.values() for read in parsed.reads}
    if max(writes, len(keys_read) - 1) <= MAX_WRITES:
        return None
    message = f"the workflow has more than {MAX_WRITES:,} inputs and writes of keys"
    hint = "keep related values in one object"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, Location(()), hint)
