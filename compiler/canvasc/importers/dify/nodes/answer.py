"""Converts an answer node."""

from ..converter import Converter
from ..texts import EMPTY
from ..values import Output


class Answer(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key() if self.is_read("answer") else ""
        return {"answer": Output(self._key, "string")}

    def draw(self) -> None:
        template = self.template(self.data.get("answer"), "answer")
        text = self.in_file_if_long(template, exact=True) or EMPTY
        if self._key:
            # Our answer writes no key, so the text is rendered before it is said.
            config = {"template": text, "outputKey": self._key}
            self.add("template", config, f"Text for {self.node.title}")
            text = f"{{{self._key}}}"
        self.add("answer", {"text": text})
