"""Collects a description of each agent that chooses a run's way: see `ir.deciders`."""

from collections.abc import Sequence
from itertools import takewhile

from ..analysis import Analysis
from ..canvas.model import Edge
from ..cfg.regions import Choice, Group, Region, Repeat, regions_in, rounds_of
from ..ir.deciders import Arm, Decider, Test
from ..ir.expressions import Constant, Expression, FunctionCall, parts_of
from ..ir.names import AgentName, Names
from ..nodes.config import RepeatingConfig
from ..syntax.conditions import Condition
from .coverage_probes import ATTRIBUTES


class Deciders:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.by_agent: dict[AgentName, Decider] = {}

    def add_choice(
        self, names: Names, choice: Choice, answers: Sequence[str | None]
    ) -> None:
        branching, arms, tests = choice.branching, [], []
        if branching.subject:
            subject = self._test(choice, branching.subject)
            tests.append(subject._replace(is_loose=not branching.is_exact))
        for (branch, _), answer in zip(choice.arms, answers, strict=True):
            if branch.test:
                tests.append(self._test(choice, branch.test))
            parallel = branch, *branch.also
            targets = tuple(each.target.id for each in parallel if each.target)
            edges = tuple(_index_of(each.edge) for each in parallel if each.edge)
            arms.append(Arm(answer, branch.label and branch.label.name, targets, edges))
        self.by_agent[names.agent] = Decider(
            choice.node.id, branching.form, tuple(tests), tuple(arms)
        )

    def add_conditions(self, names: Names, region: Region) -> None:
        """Adds a loop or an exit."""
        assert region.node
        conditions = self._analysis.fields[region.node].conditions
        tests = tuple(
            self._test(region, condition, ATTRIBUTES[field])
            for field, condition in conditions.items()
        )
        node, config = region.node.id, region.node.config
        if isinstance(config, RepeatingConfig):
            limit, members = rounds_of(config), _members_of(region)
            self.by_agent[names.agent] = Decider(
                node, "loop", tests, (), limit, members
            )
        elif tests:
            self.by_agent[names.agent] = Decider(node, "exit", tests)

    def add_loop_edge(self, names: Names, edge: Repeat) -> None:
        tests = (self._test(edge, edge.test, "repeat_while"),) if edge.test else ()
        back = Arm("again", None, (edge.edge.target,), (_index_of(edge.edge),))
        members = _members_of(edge.cycle) if edge.cycle else ()
        self.by_agent[names.agent] = Decider(
            edge.source.id, "edge", tests, (back,), edge.rounds, members
        )

    def add_attempts(self, names: Names, group: Group) -> None:
        assert group.node
        self.by_agent[names.agent] = Decider(
            group.node.id, "retry", (), (), group.node.config.retry, _members_of(group)
        )

    def _test(self, region: Region, condition: Condition, field: str = "") -> Test:
        reads = (
            (read.key, *map(str, takewhile(bool, read.fields)))
            for read in condition.reads
        )
        typed = self._analysis.typed_condition(region, condition)
        is_loose = bool(typed and _is_loose(typed.expression))
        text = condition.text.strip()
        # A loop edge may go back on the false branch of an if/else.
        if _is_negated(condition):
            text = f"not ({text})"
        return Test(field, text, tuple(dict.fromkeys(reads)), is_loose)


def _is_negated(condition: Condition) -> bool:
    """The `not` that the compiler adds has the same span as its operand."""
    whole = condition.expression
    parts = parts_of(whole) if whole else ()
    is_not = getattr(whole, "operator", "") == "not"
    return bool(whole and is_not and parts[0].span == whole.span)


def _is_loose(expression: Expression) -> bool:
    match expression:
        case FunctionCall("same_text" | "among"):
            return True
        case FunctionCall("compare" | "is_in", (*_, Constant(True))):
            return True
    return any(map(_is_loose, parts_of(expression)))


def _index_of(edge: Edge) -> int:
    return int(edge.path[1])


def _members_of(region: Region) -> tuple[str, ...]:
    nodes = (inner.node for inner in regions_in(region) if inner is not region)
    return tuple(dict.fromkeys(node.id for node in nodes if node))
