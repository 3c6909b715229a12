"""Converts a document extractor to a `document` node."""

from ..converter import Converter
from ..fields import as_flag
from ..values import Output
from ..variables import selectors_in


class DocumentExtractor(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        file = self.read(self.data.get("variable_selector"))
        is_list = file.type.startswith("array[")
        if not is_list and file.type != "file":
            is_list = as_flag(self.data.get("is_array_file"))
        if is_list:
            return {"text": Output(self._key, "array[string]")}
        if file.nullable and self._is_read_as_data():
            # For a file that was left out, Dify gives an empty list. In a text that is nothing.
            return {
                "text": Output(self._key, "any", formula="{0} if {0} != '' else []")
            }
        return {"text": Output(self._key, "string")}

    def _is_read_as_data(self) -> bool:
        return any(
            (self.node.id, "text") in selectors_in(node.data)
            for node in self.context.schedule.nodes
            if node.type in ("code", "end")
        )

    def draw(self) -> None:
        file = self.read(self.data.get("variable_selector"))
        expression = file.required
        if file.nullable and file.type.startswith("array["):
            expression = f"first({expression}, [])"
        self.add("document", {"file": expression, "outputKey": self._key})
        text = "a document's text is laid out in our way, and one with no text fails the node"
        self.note("differs", text)
