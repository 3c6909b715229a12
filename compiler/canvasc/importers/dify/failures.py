"""Applies a node's retries and its error strategy, whatever the node's type."""

from .converter import Converter, Exits
from .values import Output


class Failures:
    """The drawing calls these methods in place of the converter's own."""

    def __init__(self, converter: Converter) -> None:
        self._converter = converter

    def handles(self) -> list[str]:
        return self._converter.handles()

    def outputs(self) -> dict[str, Output]:
        return self._converter.outputs()

    def draw(self) -> Exits | None:
        return self._converter.draw()
