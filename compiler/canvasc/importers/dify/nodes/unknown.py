"""Converts a node of a type that the importer does not know."""

from ..converter import Converter


class Unknown(Converter):
    def draw(self) -> None:
        self.note("not carried over", f"its type `{self.node.type}` is not known")
        self.add("noop")
