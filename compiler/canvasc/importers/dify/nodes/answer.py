"""Converts an answer node."""

from ..converter import Converter


class Answer(Converter):
    def draw(self) -> None:
        self.add("answer", {"text": self.template(self.data.get("answer"), "answer")})
