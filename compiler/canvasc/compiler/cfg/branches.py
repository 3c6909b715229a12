"""The four ways to write a choice, read into one list of branches."""

from typing import Literal, NamedTuple

from ...shim.core.loose import as_case
from ..canvas.model import Edge, LocatedName, Node
from ..diagnostics import Code, Diagnostic, Label, Location, Report, code_span, listed
from ..ir.expressions import Operation
from ..nodes.control_flow import ConditionConfig
from ..syntax.conditions import Condition, Role, parse_condition
from .topology import Topology

_MARKS = {"true": True, "yes": True, "false": False, "no": False}


class Branch(NamedTuple):
    # None where the choice just goes on.
    target: Node | None
    # None for a node that is listed in the condition's `children`.
    edge: Edge | None
    location: Location
    test: Condition | None = None
    # A switch's case, or what a router may answer besides the target's id.
    label: LocatedName | None = None
    # Further edges of this branch, whose targets run in parallel with its own.
    also: tuple["Branch", ...] = ()


class Branching(NamedTuple):
    """In "tests" and "switch", a last branch with no test or label takes the rest."""

    form: Literal["tests", "switch", "router"]
    branches: list[Branch]
    subject: Condition | None = None
    # The edges that were refused, so that no other rule blames them again.
    refused: tuple[Edge, ...] = ()


def read_branching(node: Node, topology: Topology, report: Report) -> Branching | None:
    edges = [edge for edge in topology.outgoing(node) if edge.type != "loop"]
    if node.type != "condition":
        if not any(edge.condition or edge.type == "conditional" for edge in edges):
            return None
        edges = [
            edge
            for edge in edges
            if edge.condition or not topology.holds(node, topology.nodes[edge.target])
        ]
    faults_before = len(report)
    branching = _Reader(node, topology, report).read(edges)
    if len(report) == faults_before:
        return branching
    kept = {one.edge for branch in branching.branches for one in (branch, *branch.also)}
    return branching._replace(refused=tuple(edge for edge in edges if edge not in kept))


def read_loop_test(edge: Edge, topology: Topology, report: Report) -> Condition | None:
    """The edge's own condition, or that of the if/else whose mark it carries."""
    node = topology.nodes[edge.source]
    text = node.config.condition if isinstance(node.config, ConditionConfig) else ""
    is_own = edge.condition and not (text and as_case(edge.condition) in _MARKS)
    if is_own:
        return parse_condition(
            edge.condition, (*edge.path, "data", "condition"), report
        )
    if not text or (mark := _Reader(node, topology, report).mark(edge)) is None:
        return None
    test = parse_condition(text, node.field("condition"), report)
    if mark or not test.expression:
        return test
    negated = Operation("not", (test.expression,), span=test.expression.span)
    return test._replace(expression=negated)


class _Reader:
    def __init__(self, node: Node, topology: Topology, report: Report) -> None:
        self._node, self._topology, self._report = node, topology, report

    def read(self, edges: list[Edge]) -> Branching:
        node, config = self._node, self._node.config
        branches = [
            Branch(self._topology.nodes[e.target], e, e.location) for e in edges
        ]
        if not isinstance(config, ConditionConfig):
            return self._guards(branches)
        drawn_to = {branch.target for branch in branches}
        branches += [
            Branch(child.node, None, Location(child.mention.path))
            for child in self._topology.children(node)
            if child.node not in drawn_to
        ]
        forms = [f for f in ("condition", "switch", "router") if getattr(config, f)]
        if forms[1:]:
            message = f"a condition has one form, but this has {listed(forms)}"
            self._refuse(
                message, Location(node.field(forms[1]), on_name=True), "keep one"
            )
        if not (branches or node.children or self._topology.outgoing(node)):
            hint = "draw an edge from it for each branch, or list them in `children`"
            self._refuse(f"{node.title} has no branches", node.location, hint)
        if not forms:
            return self._guards(branches)
        self._refuse_guards(edges, forms[0])
        if forms[0] == "router":
            return self._router(branches)
        text = getattr(config, forms[0])
        role: Role = "switch" if forms[0] == "switch" else "test"
        condition = parse_condition(text, node.field(forms[0]), self._report, role)
        if forms[0] == "switch":
            return self._switch(condition, branches)
        return self._if_else(condition, branches)

    def _guards(self, branches: list[Branch]) -> Branching:
        guarded, rest = [], []
        for branch in branches:
            if (edge := branch.edge) and edge.condition:
                path = (*edge.path, "data", "condition")
                test = parse_condition(edge.condition, path, self._report)
                guarded.append(branch._replace(test=test))
            else:
                rest.append(branch)
        if rest and not guarded:
            message = f"nothing says which branch of {self._node.title} to take"
            hint = "give the edges a `data.condition`"
            if self._node.type == "condition":
                hint += ", or the node a `condition`, a `switch` or a `router`"
            self._refuse(message, rest[0].location, hint)
            return Branching("router", rest)
        hint = "give each edge but one a `data.condition`"
        return Branching(
            "tests", [*guarded, self._else(rest, hint) or self._going_on()]
        )

    def _if_else(self, test: Condition, branches: list[Branch]) -> Branching:
        children = [child.node for child in self._topology.children(self._node)]
        by_place = dict(zip(children, (True, False), strict=False))
        marked: dict[bool | None, list[Branch]] = {True: [], False: [], None: []}
        for branch in branches:
            mark = self.mark(branch.edge) if branch.edge else None
            if mark is None and branch.target:
                mark = by_place.get(branch.target)
            marked[mark].append(branch)
        hint = "mark one edge `true` and one `false`, by `sourceHandle` or label"
        if marked[None] and not (marked[True] or marked[False]):
            message = f"no branch of {self._node.title} is marked `true` or `false`"
            self._refuse(message, marked[None][0].location, hint)
            return Branching("router", branches, test)
        for same in (marked[True], marked[False]):
            for child in (one for one in self._others(same) if not one.edge):
                message = f"an edge of {self._node.title} has taken this child's branch"
                drawn = Label(same[0].location, "this edge")
                self._refuse(
                    message, child.location, "keep one, or draw an edge to both", drawn
                )
            same[:1] = [
                first._replace(also=(*self._others(same),)) for first in same[:1]
            ]
        otherwise = self._else(marked[False][:1] + marked[None], hint, marked[False])
        then = marked[True][0] if marked[True] else self._going_on()
        branches = [then._replace(test=test), otherwise or self._going_on()]
        return Branching("tests", branches)

    def _switch(self, subject: Condition, branches: list[Branch]) -> Branching:
        cases: dict[str, Branch] = {}
        defaults, unlabelled = list[Branch](), list[Branch]()
        for branch in branches:
            label = branch.edge.label if branch.edge else None
            if not branch.edge:
                hint = "draw an edge to it from the switch, with the case as its label"
                self._refuse(
                    "this child of a switch has no case", branch.location, hint
                )
            elif not label:
                unlabelled.append(branch)
            elif (case := as_case(label.name)) == "default":
                defaults.append(branch)
            else:
                branch = branch._replace(label=label, location=Location(label.path))
                self._check_same(cases.setdefault(case, branch), branch, "case")
        if unlabelled and not (cases or defaults):
            message = f"no edge of the switch {self._node.title} has a case"
            self._refuse(
                message, unlabelled[0].location, "give each its case as its `label`"
            )
            return Branching("switch", unlabelled, subject)
        default = self._else(defaults + unlabelled, "label each edge but one", defaults)
        return Branching("switch", [*cases.values(), *filter(None, [default])], subject)

    def _router(self, branches: list[Branch]) -> Branching:
        answers = {branch.target.id: branch for branch in branches if branch.target}
        for index, branch in enumerate(branches):
            if label := branch.edge and branch.edge.label:
                branch = branch._replace(label=label, location=Location(label.path))
                self._check_same(
                    answers.setdefault(label.name, branch), branch, "answer"
                )
                branches[index] = branch
        return Branching("router", branches)

    def _else(
        self, candidates: list[Branch], hint: str, marked: list[Branch] | None = None
    ) -> Branch | None:
        """Beside a real else, a bare edge to a container's child only draws its order."""
        real = [
            branch
            for branch in candidates
            if branch in (marked or ())
            or not (branch.edge and branch.target)
            or branch.edge.type == "conditional"
            or not self._topology.containers_of(branch.target)
        ]
        real = real or candidates
        if real and self._node.type != "condition":
            return real[0]._replace(also=(*self._others(real),))
        for extra in self._others(real):
            message = f"{self._node.title} has more than one branch for all other cases"
            first = Label(real[0].location, "the first is here")
            self._refuse(message, extra.location, hint, first)
        return real[0] if real else None

    def mark(self, edge: Edge) -> bool | None:
        texts = (
            edge.handle,
            edge.label.name if edge.label else "",
            edge.caption,
            edge.condition,
        )
        marks = [_MARKS[case] for case in map(as_case, texts) if case in _MARKS]
        if len(set(marks)) > 1:
            message = f"{edge.title} is marked both `true` and `false`"
            self._refuse(message, edge.location, "make its handle and its label agree")
        return marks[0] if marks else None

    def _refuse_guards(self, edges: list[Edge], form: str) -> None:
        for edge in edges:
            is_mark = form == "condition" and as_case(edge.condition) in _MARKS
            if edge.condition and not is_mark:
                message = f"this edge has a condition, and its node has a `{form}`"
                other = Label(Location(self._node.field(form)), "this decides already")
                location = Location((*edge.path, "data", "condition"))
                self._refuse(message, location, "keep one of the two", other)

    def _check_same(self, first: Branch, branch: Branch, what: str) -> None:
        if first.target is not branch.target and branch.label:
            message = f"the {what} {code_span(branch.label.name)} leads to two nodes"
            other = Label(first.location, "also used here")
            self._refuse(message, branch.location, f"give each its own {what}", other)

    def _others(self, branches: list[Branch]) -> list[Branch]:
        return [other for other in branches if other.target is not branches[0].target]

    def _going_on(self) -> Branch:
        return Branch(None, None, self._node.location)

    def _refuse(
        self, message: str, location: Location, hint: str, *others: Label
    ) -> None:
        fault = Diagnostic(Code.INVALID_BRANCH, message, location, hint, related=others)
        self._report.append(fault._replace(node_id=self._node.id))
