"""Path conditions: boolean formulas that say in which runs a part of a graph is reached.

Each choice brings new variables, which encode the route that it takes. What the choice
tests plays no part. After an if/else with the variable `x`, the branches have the
conditions `x` and `not x`. They exclude each other because `x and not x` is NEVER, and
the vertex where they meet has the condition `x or not x`, which is ALWAYS.

A formula is a reduced, ordered binary decision diagram, and is passed around as the
number of its top node. Equivalent formulas therefore have the same number. NEVER is 0, so
a condition is truthy exactly if some run may satisfy it.

Some formulas have no small diagram. A fresh variable can then stand in for one. Whatever
is proved with it still holds, because every real run gives that variable some value, but
two paths that exclude each other may no longer be known to.
"""

from heapq import heappop, heappush

from ..limits import MAX_PATH_CONDITION_STEPS

NEVER, ALWAYS = 0, 1
# An operation that is allowed to approximate does so after this many steps.
_APPROXIMATE_AFTER = 48


class TooTangled(Exception):
    """This is raised if a graph takes more work to analyse than its size allows."""


class PathConditions:
    """This holds the diagrams of one graph's conditions, and computes with them."""

    def __init__(self, may_approximate: bool = False) -> None:
        self.may_approximate = may_approximate
        # TooTangled is raised once all operations together have taken more steps.
        self.max_steps = MAX_PATH_CONDITION_STEPS
        # A node is `(variable, low, high)`: the formula's latest variable, and what is
        # left of the formula if that is false and if it is true.
        self._nodes = [(-1, NEVER, NEVER), (-1, ALWAYS, ALWAYS)]
        self._node_numbers: dict[tuple[int, int, int], int] = {}
        self._cache: dict[tuple[str, int, int], int] = {}
        # A choice is numbered by its first variable. This gives each variable's choice.
        self._choice_of: list[int] = []

    @property
    def steps(self) -> int:
        return len(self._cache)

    def latest_choice(self, condition: int) -> int:
        """Returns the number of the last choice that it depends on, or -1 if none."""
        if condition in (NEVER, ALWAYS):
            return -1
        variable, _, _ = self._nodes[condition]
        return self._choice_of[variable]

    def split(self, condition: int, count: int) -> list[int]:
        """Returns the conditions of the `count` routes of a new choice.

        They exclude each other and add up to `condition`. The choice's variables spell
        the route's number in binary, and the last route also takes all higher numbers.
        """
        if count < 2:
            return [condition] * count
        first_variable, bits = len(self._choice_of), (count - 1).bit_length()
        self._choice_of += [first_variable] * bits
        parts = []
        for number in range(count):
            if_higher = condition if number == count - 1 else NEVER
            part = condition
            for bit in range(bits):
                if (number >> bit) & 1:
                    part = self._node(first_variable + bit, NEVER, part)
                else:
                    part = self._node(first_variable + bit, part, if_higher)
            parts.append(part)
        return parts

    def unknown_part_of(self, condition: int) -> int:
        """Returns a condition of which nothing is known but that it implies this one."""
        return self.split(condition, 2)[1]

    def both(self, left: int, right: int) -> int:
        exact = self._apply("and", left, right, self.may_approximate)
        return self.unknown_part_of(left) if exact is None else exact

    def either(self, left: int, right: int, may_approximate: bool = False) -> int:
        exact = self._apply("or", left, right, may_approximate or self.may_approximate)
        if exact is None:
            return self.unknown_part_of(self._implied_by_each(left, right))
        return exact

    def without(self, left: int, right: int, may_approximate: bool = False) -> int:
        """Returns `left and not right`, which is NEVER if `left` implies `right`."""
        may_give_up = may_approximate or self.may_approximate
        exact = self._apply("and not", left, right, may_give_up)
        return self.unknown_part_of(left) if exact is None else exact

    def _implied_by_each(self, left: int, right: int) -> int:
        """Returns a node near the top that all paths of both diagrams pass, or ALWAYS."""
        # A node is made after its children, so the topmost has the greatest number. The
        # numbers are negated to make the heap give that one first.
        frontier, seen = sorted([-left, -right]), {left, right, NEVER}
        while len(frontier) > 1 and len(seen) < _APPROXIMATE_AFTER * 8:
            _, low, high = self._nodes[-heappop(frontier)]
            for child in (low, high):
                if child not in seen:
                    seen.add(child)
                    heappush(frontier, -child)
        return ALWAYS if len(frontier) > 1 else -frontier[0]

    def _apply(
        self, operator: str, left: int, right: int, may_give_up: bool
    ) -> int | None:
        """Combines two diagrams by Bryant's algorithm, or returns None if it gives up.

        It keeps its own stack, because a condition may depend on thousands of choices.
        """
        stack, steps_before = [(left, right)], self.steps
        while (result := self._known_result(operator, left, right)) is None:
            spent = len(stack) + self.steps - steps_before
            if may_give_up and spent > _APPROXIMATE_AFTER:
                return None
            first, second = stack[-1]
            variable = max(self._nodes[first][0], self._nodes[second][0])
            first_low, first_high = self._cofactors(first, variable)
            second_low, second_high = self._cofactors(second, variable)
            low = self._known_result(operator, first_low, second_low)
            if low is None:
                stack.append((first_low, second_low))
                continue
            high = self._known_result(operator, first_high, second_high)
            if high is None:
                stack.append((first_high, second_high))
                continue
            stack.pop()
            self._cache[operator, first, second] = self._node(variable, low, high)
            if self.steps > self.max_steps:
                raise TooTangled
        return result

    def _known_result(self, operator: str, left: int, right: int) -> int | None:
        """Returns the result if it is trivial or cached, and None if it needs work."""
        if operator == "and not":
            if left in (NEVER, right) or right == ALWAYS:
                return NEVER
            if right == NEVER:
                return left
        else:
            neutral, absorbing = (
                (ALWAYS, NEVER) if operator == "and" else (NEVER, ALWAYS)
            )
            if absorbing in (left, right):
                return absorbing
            if left == neutral:
                return right
            if right in (neutral, left):
                return left
        return self._cache.get((operator, left, right))

    def _cofactors(self, condition: int, variable: int) -> tuple[int, int]:
        """Returns what is left of it if the variable is false, and if it is true."""
        top, low, high = self._nodes[condition]
        return (low, high) if top == variable else (condition, condition)

    def _node(self, variable: int, low: int, high: int) -> int:
        """Returns the number of a node, and makes the node only if it is new."""
        if low == high:
            return low
        node = (variable, low, high)
        if node not in self._node_numbers:
            self._node_numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._node_numbers[node]
