"""Converts a node of a type that the importer does not know."""

from ..converter import Converter


class Unknown(Converter):
    def draw(self) -> None:
        self.note(
            "to do",
            f"its type `{self.node.type}` is not known, so put a step in its place",
        )
        self.add("noop")
