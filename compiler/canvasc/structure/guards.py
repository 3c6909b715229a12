"""When a node of a graph runs, as a formula over the routes that choices take.

Formulas are binary decision diagrams, so two that mean the same are the same number. That
is how a meeting of parallel paths is told from one of exclusive paths.
"""

NEVER, ALWAYS = 0, 1
_MOST_PARTS = 2_000_000


class TooTangled(Exception):
    pass


class Guards:
    def __init__(self) -> None:
        # For each formula: its latest variable, and what is left if that is false or true.
        self._parts = [(-1, NEVER, NEVER), (-1, ALWAYS, ALWAYS)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._known: dict[tuple[str, int, int], int] = {}
        self._variables = 0

    def split(self, guard: int, ways: int) -> list[int]:
        """The guard of each of the routes that a new choice may take."""
        if ways < 2:
            return [guard] * ways
        first, bits = self._variables, (ways - 1).bit_length()
        self._variables += bits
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

    def both(self, one: int, other: int) -> int:
        return self._apply("and", one, other)

    def either(self, one: int, other: int) -> int:
        return self._apply("or", one, other)

    def without(self, one: int, other: int) -> int:
        return self._apply("and not", one, other)

    def _apply(self, operator: str, one: int, other: int) -> int:
        """Without recursion, as a guard may hang on thousands of choices."""
        waiting = [(one, other)]
        while (answer := self._answer(operator, one, other)) is None:
            left, right = waiting[-1]
            variable = max(self._parts[left][0], self._parts[right][0])
            halves = list(
                zip(
                    self._halves(left, variable),
                    self._halves(right, variable),
                    strict=True,
                )
            )
            low, high = (self._answer(operator, *half) for half in halves)
            if low is None or high is None:
                waiting.append(halves[low is not None])
            else:
                self._known[operator, *waiting.pop()] = self._formula(
                    variable, low, high
                )
                if len(self._known) > _MOST_PARTS:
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
