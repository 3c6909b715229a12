"""Converts an if-else node, whose first true case chooses the handle."""

from ...result import Json
from ..conditions import Conditions, is_any_of
from ..converter import Converter, Exit, Exits
from ..fields import as_objects, as_text

_ELSE = "false"


class IfElse(Converter):
    def handles(self) -> list[str]:
        return [*map(_handle_of, self._cases), _ELSE]

    def draw(self) -> Exits:
        conditions = Conditions(self)
        tests = [
            (
                _handle_of(case),
                conditions.group(as_objects(case.get("conditions")), is_any_of(case)),
            )
            for case in self._cases
        ]
        exits: Exits = {}
        if len(tests) == 1:
            ((handle, test),) = tests
            node = self.add("condition", {"condition": test})
            exits[handle] = [Exit(node.id, handle="true")]
            exits.setdefault(_ELSE, []).append(Exit(node.id, handle="false"))
            return exits
        node = self.add("condition" if tests else "noop")
        for handle, test in tests:
            exits.setdefault(handle, []).append(Exit(node.id, condition=test))
        exits.setdefault(_ELSE, []).append(Exit(node.id, label="else" if tests else ""))
        return exits

    @property
    def _cases(self) -> list[Json]:
        return as_objects(self.data.get("cases"))


def _handle_of(case: Json) -> str:
    written = case.get("case_id", case.get("id"))
    # YAML reads `true` without quotes as a boolean.
    return (
        as_text(written).lower()
        if isinstance(written, bool)
        else as_text(written) or _ELSE
    )
