"""Converts a tool node."""

from ..converter import Converter
from ..tools.calls import call_for
from ..tools.uses import uses_in
from ..values import Output


class Tool(Converter):
    def outputs(self) -> dict[str, Output]:
        (use,) = uses_in(self.node)
        self._call = call_for(self, use)
        return self._call.outputs()

    def draw(self) -> None:
        for node in self._call.nodes(dict(self._call.use.given)):
            self.add(*node)
