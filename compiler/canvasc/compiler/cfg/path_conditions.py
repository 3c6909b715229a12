"""When a node of a graph runs, as a formula over the routes that choices take.

Formulas are binary decision diagrams, so two that mean the same are the same number. That
is how a meeting of parallel paths is told from one of exclusive paths.

Some formulas have no small diagram. A new variable can then stand in for one. All that is
proved with it still holds, since every real run gives that variable some value, but paths
that exclude each other may no longer be known to.
"""

from heapq import heappop, heappush

from ..limits import MAX_GUARD_STEPS

NEVER, ALWAYS = 0, 1
# An operation that may be approximate is given up after this many steps.
_FEW_STEPS = 48


class TooTangled(Exception):
    pass


class PathConditions:
    def __init__(self, may_approximate: bool = False) -> None:
        self.may_approximate = may_approximate
        # The steps of all operations together, beyond which one raises TooTangled.
        self.most_steps = MAX_GUARD_STEPS
        # For each formula: its latest variable, and what is left if that is false or true.
        self._parts = [(-1, NEVER, NEVER), (-1, ALWAYS, ALWAYS)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._known: dict[tuple[str, int, int], int] = {}
        # For each variable: the number of the choice that it belongs to.
        self._choices: list[int] = []

    @property
    def steps(self) -> int:
        return len(self._known)

    def latest_choice(self, guard: int) -> int:
        """The number of the last choice that the guard depends on, or -1 if none."""
        return self._choices[self._parts[guard][0]] if guard > ALWAYS else -1

    def split(self, guard: int, ways: int) -> list[int]:
        """The guard of each of the routes that a new choice may take."""
        if ways < 2:
            return [guard] * ways
        first, bits = len(self._choices), (ways - 1).bit_length()
        self._choices += [first] * bits
        routes = []
        for way in range(ways):
            route = guard
            # The last route takes the codes that are left over too.
            for bit in range(bits):
                rest = guard if way == ways - 1 else NEVER
                low, high = (NEVER, route) if way >> bit & 1 else (route, rest)
                route = self._formula(first + bit, low, high)
            routes.append(route)
        return routes

    def part_of(self, guard: int) -> int:
        """A guard of which it is only known that it implies this one."""
        return self.split(guard, 2)[1]

    def both(self, one: int, other: int) -> int:
        exact = self._apply("and", one, other, self.may_approximate)
        return self.part_of(one) if exact is None else exact

    def either(self, one: int, other: int, may_approximate: bool = False) -> int:
        exact = self._apply("or", one, other, may_approximate or self.may_approximate)
        return self.part_of(self._implied_by(one, other)) if exact is None else exact

    def without(self, one: int, other: int, may_approximate: bool = False) -> int:
        may_give_up = may_approximate or self.may_approximate
        exact = self._apply("and not", one, other, may_give_up)
        return self.part_of(one) if exact is None else exact

    def _implied_by(self, one: int, other: int) -> int:
        """The formula that all paths of both diagrams pass, if one is near their tops."""
        # A formula is made after its halves, so the greatest number is the topmost.
        frontier, seen = sorted([-one, -other]), {one, other, NEVER}
        while frontier[1:] and len(seen) < _FEW_STEPS * 8:
            for half in self._parts[-heappop(frontier)][1:]:
                if half not in seen:
                    seen.add(half)
                    heappush(frontier, -half)
        return ALWAYS if frontier[1:] else -frontier[0]

    def _apply(
        self, operator: str, one: int, other: int, may_give_up: bool
    ) -> int | None:
        """It does not recurse, as a guard may hang on thousands of choices."""
        waiting, steps_before = [(one, other)], self.steps
        while (answer := self._answer(operator, one, other)) is None:
            if may_give_up and len(waiting) + self.steps - steps_before > _FEW_STEPS:
                return None
            left, right = waiting[-1]
            variable = max(self._parts[left][0], self._parts[right][0])
            left_low, left_high = self._halves(left, variable)
            right_low, right_high = self._halves(right, variable)
            if (low := self._answer(operator, left_low, right_low)) is None:
                waiting.append((left_low, right_low))
            elif (high := self._answer(operator, left_high, right_high)) is None:
                waiting.append((left_high, right_high))
            else:
                self._known[operator, *waiting.pop()] = self._formula(
                    variable, low, high
                )
                if self.steps > self.most_steps:
                    raise TooTangled
        return answer

    def _answer(self, operator: str, one: int, other: int) -> int | None:
        if operator == "and not":
            if one in (NEVER, other) or other == ALWAYS:
                return NEVER
            return one if other == NEVER else self._known.get((operator, one, other))
        decisive = NEVER if operator == "and" else ALWAYS
        if decisive in (one, other):
            return decisive
        if one == other or min(one, other) <= ALWAYS:
            return max(one, other) if max(one, other) > ALWAYS else one
        return self._known.get((operator, one, other))

    def _halves(self, guard: int, variable: int) -> tuple[int, int]:
        own, low, high = self._parts[guard]
        return (low, high) if own == variable else (guard, guard)

    def _formula(self, variable: int, low: int, high: int) -> int:
        if low == high:
            return low
        if (parts := (variable, low, high)) not in self._numbers:
            self._numbers[parts] = len(self._parts)
            self._parts.append(parts)
        return self._numbers[parts]
