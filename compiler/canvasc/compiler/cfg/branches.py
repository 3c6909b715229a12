"""Reads the branches that leave a node into one list, however the choice is written.

A canvas has four ways to write a choice: conditions on edges, or a condition node with a
`condition` (if/else), a `switch` or a `router`. Later stages see only a `Branching`. A
faulty choice is reported here and still gives a Branching, so that checking can go on.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...shim.core.expressions import as_exact_case
from ...shim.core.loose import as_case
from ..canvas.model import Edge, LocatedName, Node
from ..diagnostics import (
    Code,
    Diagnostic,
    Hint,
    Label,
    Location,
    Report,
    code_span,
    listed,
)
from ..ir.expressions import Operation, is_exact
from ..nodes.control_flow import ConditionConfig
from ..syntax.conditions import Condition, parse_condition
from .topology import Topology

# These words mark an edge as the true or the false branch of an if/else.
_MARKS = {"true": True, "yes": True, "false": False, "no": False}


class Branch(NamedTuple):
    # This is None if the branch runs nothing, and the workflow simply goes on.
    target: Node | None
    # This is None if no edge is drawn, as for a node in the condition's `children`.
    edge: Edge | None
    location: Location
    test: Condition | None = None
    # This is a switch's case, or an answer that a router may give for the target's id.
    label: LocatedName | None = None
    # These are more edges of the same branch, whose targets run in parallel with its own.
    also: tuple["Branch", ...] = ()


class Branching(NamedTuple):
    """These are the branches of one choice, in the order in which they are tried.

    Conditions on edges and an if/else both have the form "tests". In "tests" and
    "switch", a last branch that has no test or label is the default.
    """

    form: Literal["tests", "switch", "router"]
    branches: list[Branch]
    # A switch compares this expression with its cases.
    subject: Condition | None = None
    # These edges have been reported, so no rule is to blame them again.
    refused: tuple[Edge, ...] = ()

    @property
    def is_exact(self) -> bool:
        """Says whether it is a switch that matches its cases character for character."""
        subject = self.subject.expression if self.subject else None
        return bool(subject and is_exact(subject))

    def as_case(self, value: object) -> str:
        """Returns the form in which a switch compares a value with its cases."""
        return as_exact_case(value) if self.is_exact else as_case(value)

    @property
    def edges(self) -> set[Edge]:
        """Returns the edges that its branches were read from."""
        return {
            parallel.edge
            for branch in self.branches
            for parallel in (branch, *branch.also)
            if parallel.edge
        }


def read_branching(node: Node, topology: Topology, report: Report) -> Branching | None:
    """Returns the branches that leave the node, or None if it makes no choice."""
    edges = [edge for edge in topology.outgoing(node) if edge.type != "loop"]
    if node.type != "condition":
        if not any(edge.condition or edge.type == "conditional" for edge in edges):
            return None
        # A plain edge from a container to a node inside it is no branch.
        edges = [
            edge
            for edge in edges
            if edge.condition or not topology.holds(node, topology.nodes[edge.target])
        ]
    faults_before = len(report)
    branching = _BranchReader(node, topology, report).read(edges)
    if len(report) == faults_before:
        return branching
    kept = branching.edges
    return branching._replace(refused=tuple(edge for edge in edges if edge not in kept))


def read_loop_test(edge: Edge, topology: Topology, report: Report) -> Condition | None:
    """Returns the condition under which a loop edge goes back, if it has one.

    That is the edge's own condition. If the edge is instead marked as a branch of an
    if/else, it is that node's condition, which is negated for the false branch.
    """
    node = topology.nodes[edge.source]
    text = node.config.condition if isinstance(node.config, ConditionConfig) else ""
    if edge.condition and not (text and as_case(edge.condition) in _MARKS):
        path = (*edge.path, "data", "condition")
        return parse_condition(edge.condition, path, report)
    if not text:
        return None
    mark = _BranchReader(node, topology, report).mark_of(edge)
    if mark is None:
        return None
    test = parse_condition(text, node.field("condition"), report)
    if mark or not test.expression:
        return test
    negated = Operation("not", (test.expression,), span=test.expression.span)
    return test._replace(expression=negated)


class _BranchReader:
    def __init__(self, node: Node, topology: Topology, report: Report) -> None:
        self._node, self._topology, self._report = node, topology, report

    def read(self, edges: list[Edge]) -> Branching:
        node, config, topology = self._node, self._node.config, self._topology
        branches = [
            Branch(topology.nodes[edge.target], edge, edge.location) for edge in edges
        ]
        if not isinstance(config, ConditionConfig):
            return self._conditional_edges(branches)
        edge_targets = {branch.target for branch in branches}
        branches += [
            Branch(child.node, None, Location(child.mention.path))
            for child in topology.children(node)
            if child.node not in edge_targets
        ]
        forms = [
            form for form in ("condition", "switch", "router") if getattr(config, form)
        ]
        if len(forms) > 1:
            message = f"a condition has one form, but this has {listed(forms)}"
            second = Location(node.field(forms[1]), on_name=True)
            self._error(message, second, "keep one")
        if not (branches or node.children or topology.outgoing(node)):
            hint = Hint(
                "draw an edge from it for each branch, or list them in `children`",
                in_forms="drag from each of its handles to the node that follows",
            )
            self._error(f"{node.title} has no branches", node.location, hint)
        if not forms:
            return self._conditional_edges(branches)
        form = forms[0]
        self._forbid_edge_conditions(edges, form)
        if form == "router":
            return self._router(branches)
        path = node.field(form)
        if form == "switch":
            subject = parse_condition(config.switch, path, self._report, "switch")
            return self._switch(subject, branches)
        test = parse_condition(config.condition, path, self._report)
        return self._if_else(test, branches)

    def mark_of(self, edge: Edge) -> bool | None:
        """Returns which branch of an if/else the edge is marked as, if it is marked."""
        label = edge.label.name if edge.label else ""
        texts = (edge.handle, label, edge.caption, edge.condition)
        marks = [_MARKS[case] for case in map(as_case, texts) if case in _MARKS]
        if len(set(marks)) > 1:
            message = f"{edge.title} is marked both `true` and `false`"
            self._error(message, edge.location, "make its handle and its label agree")
        return marks[0] if marks else None

    def _conditional_edges(self, branches: list[Branch]) -> Branching:
        tested, untested = [], []
        for branch in branches:
            edge = branch.edge
            if edge and edge.condition:
                path = (*edge.path, "data", "condition")
                test = parse_condition(edge.condition, path, self._report)
                tested.append(branch._replace(test=test))
            else:
                untested.append(branch)
        if untested and not tested:
            message = f"nothing says which branch of {self._node.title} to take"
            hint = "give the edges a `data.condition`"
            if self._node.type == "condition":
                hint += ", or the node a `condition`, a `switch` or a `router`"
            self._error(message, untested[0].location, hint)
            # A router may take any branch, so this form causes no further errors.
            return Branching("router", untested)
        default = self._default(untested, "give each edge but one a `data.condition`")
        return Branching("tests", [*tested, default or self._empty_branch()])

    def _if_else(self, test: Condition, branches: list[Branch]) -> Branching:
        # Unless an edge says otherwise, the first child is true and the second is false.
        children = [child.node for child in self._topology.children(self._node)]
        mark_by_position = dict(zip(children, (True, False), strict=False))
        by_mark: dict[bool | None, list[Branch]] = {True: [], False: [], None: []}
        for branch in branches:
            mark = self.mark_of(branch.edge) if branch.edge else None
            if mark is None and branch.target:
                mark = mark_by_position.get(branch.target)
            by_mark[mark].append(branch)
        unmarked = by_mark[None]
        hint = Hint(
            "mark one edge `true` and one `false`, by `sourceHandle` or label",
            in_forms="select each of its edges, and choose `true` or `false` as its Branch",
        )
        if unmarked and not (by_mark[True] or by_mark[False]):
            message = f"no branch of {self._node.title} is marked `true` or `false`"
            self._error(message, unmarked[0].location, hint)
            return Branching("router", branches, test)
        if_true = self._as_one_branch(by_mark[True]) or self._empty_branch()
        marked_false = self._as_one_branch(by_mark[False])
        explicit = [marked_false] if marked_false else []
        if_false = self._default(explicit + unmarked, hint, explicit)
        return Branching(
            "tests", [if_true._replace(test=test), if_false or self._empty_branch()]
        )

    def _as_one_branch(self, same_mark: list[Branch]) -> Branch | None:
        """Merges the edges that have one mark into a branch with parallel targets."""
        if not same_mark:
            return None
        first, others = same_mark[0], _to_other_targets(same_mark)
        for other in others:
            if not other.edge:
                message = f"an edge of {self._node.title} has taken this child's branch"
                hint = "keep one, or draw an edge to both"
                drawn = Label(first.location, "this edge")
                self._error(message, other.location, hint, drawn)
        return first._replace(also=others)

    def _switch(self, subject: Condition, branches: list[Branch]) -> Branching:
        switch = Branching("switch", [], subject)
        cases: dict[str, Branch] = {}
        defaults: list[Branch] = []
        unlabelled: list[Branch] = []
        for branch in branches:
            label = branch.edge.label if branch.edge else None
            if not branch.edge:
                message = "this child of a switch has no case"
                hint = "draw an edge to it from the switch, with the case as its label"
                self._error(message, branch.location, hint)
            elif not label:
                unlabelled.append(branch)
            elif as_case(label.name) == "default":
                defaults.append(branch)
            else:
                branch = branch._replace(label=label, location=Location(label.path))
                first = cases.setdefault(switch.as_case(label.name), branch)
                self._check_same_target(first, branch, "case")
        if unlabelled and not (cases or defaults):
            message = f"no edge of the switch {self._node.title} has a case"
            hint = "give each its case as its `label`"
            self._error(message, unlabelled[0].location, hint)
            return switch._replace(branches=unlabelled)
        in_order = list(cases.values())
        hint = "label each edge but one"
        if default := self._default(defaults + unlabelled, hint, defaults):
            in_order.append(default)
        return switch._replace(branches=in_order)

    def _router(self, branches: list[Branch]) -> Branching:
        answers = {branch.target.id: branch for branch in branches if branch.target}
        labelled = []
        for branch in branches:
            label = branch.edge.label if branch.edge else None
            if label:
                branch = branch._replace(label=label, location=Location(label.path))
                first = answers.setdefault(label.name, branch)
                self._check_same_target(first, branch, "answer")
            labelled.append(branch)
        return Branching("router", labelled)

    def _default(
        self, candidates: list[Branch], hint: str, explicit: Sequence[Branch] = ()
    ) -> Branch | None:
        """Returns the branch that is taken if no other is.

        The `explicit` candidates are marked `false` or `default`. A condition node may
        have only one default, but any other node runs all of its defaults in parallel.
        """
        if not candidates:
            return None
        defaults = [
            branch
            for branch in candidates
            if branch in explicit or not self._may_only_show_order(branch)
        ]
        defaults = defaults or candidates
        first, others = defaults[0], _to_other_targets(defaults)
        if self._node.type != "condition":
            return first._replace(also=others)
        for extra in others:
            message = f"{self._node.title} has more than one branch for all other cases"
            related = Label(first.location, "the first is here")
            self._error(message, extra.location, hint, related)
        return first

    def _may_only_show_order(self, branch: Branch) -> bool:
        """Returns whether it is a plain edge to a node that a container runs anyway."""
        if not (branch.edge and branch.target) or branch.edge.type == "conditional":
            return False
        return bool(self._topology.containers_of(branch.target))

    def _forbid_edge_conditions(self, edges: list[Edge], form: str) -> None:
        for edge in edges:
            is_mark = form == "condition" and as_case(edge.condition) in _MARKS
            if edge.condition and not is_mark:
                message = f"this edge has a condition, and its node has a `{form}`"
                other = Label(Location(self._node.field(form)), "this decides already")
                location = Location((*edge.path, "data", "condition"))
                self._error(message, location, "keep one of the two", other)

    def _check_same_target(self, first: Branch, branch: Branch, noun: str) -> None:
        if first.target is not branch.target and branch.label:
            message = f"the {noun} {code_span(branch.label.name)} leads to two nodes"
            other = Label(first.location, "also used here")
            self._error(message, branch.location, f"give each its own {noun}", other)

    def _empty_branch(self) -> Branch:
        return Branch(None, None, self._node.location)

    def _error(
        self, message: str, location: Location, hint: str, *related: Label
    ) -> None:
        fault = Diagnostic(
            Code.INVALID_BRANCH, message, location, hint, related=related
        )
        self._report.append(fault._replace(node_id=self._node.id))


def _to_other_targets(branches: list[Branch]) -> tuple[Branch, ...]:
    """Returns the branches that lead to another node than the first branch does."""
    return tuple(other for other in branches if other.target is not branches[0].target)
