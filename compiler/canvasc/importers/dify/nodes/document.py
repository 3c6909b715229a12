"""Converts a document extractor to a `document` node."""

from ..converter import Converter
from ..fields import as_flag
from ..values import Output


class DocumentExtractor(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        file = self.read(self.data.get("variable_selector"))
        is_list = file.type.startswith("array[")
        if not is_list and file.type != "file":
            is_list = as_flag(self.data.get("is_array_file"))
        type_ = "array[string]" if is_list else "string"
        return {"text": Output(self._key, type_)}

    def draw(self) -> None:
        file = self.read(self.data.get("variable_selector"))
        expression = file.required
        if file.nullable and file.type.startswith("array["):
            expression = f"first({expression}, [])"
        self.add("document", {"file": expression, "outputKey": self._key})
        text = "a document's text is laid out in our way, and one with no text fails the node"
        self.note("differs", text)
