"""Converts an answer node."""

from ..converter import Converter
from ..texts import EMPTY


class Answer(Converter):
    def draw(self) -> None:
        text = self.template(self.data.get("answer"), "answer")
        self.add("answer", {"text": self.in_file_if_long(text, exact=True) or EMPTY})
