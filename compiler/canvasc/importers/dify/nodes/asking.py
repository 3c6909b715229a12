"""The base of the converters whose model fills in an object: classifiers and extractors."""

from typing import Any

from ...result import Json
from ..converter import Converter
from ..fields import as_text
from ..models import model_config
from ..texts import Jinja, Piece
from ..values import Output
from .llm import attachments, history_of

# A canvas has no place for a single call's usage.
NO_USAGE = Output("", "object", nullable=True, formula="None")


class StructuredQuestion(Converter):
    def ask(self, task: list[Piece], query: Any, config: Json) -> None:
        """Draws a model that is given the task and the node's instruction, and then the query."""
        if as_text(self.data.get("instruction")).strip():
            task = [
                *task,
                "\n\nInstructions:\n",
                *self.pieces(self.data["instruction"]),
            ]
        messages = [
            {"role": "system", "content": self.in_file_if_long(self.template_of(task))}
        ]
        if content := self.template_of(self._query(query)):
            messages.append({"role": "user", "content": content})
        for name in filter(self.is_read, ("usage", "__usage")):
            self.note("not carried over", f"its output `{name}` is null")
        model, origin = self.data.get("model"), self.node.origin("model")
        usual = {
            "modelConfig": model_config(self.builder, origin, model, has_schema=True),
            "messages": messages,
            "history": history_of(self.data.get("memory")) or None,
            "attach": attachments(self),
        }
        self.add("llm", usual | config)

    def _query(self, selector: Any) -> list[Piece]:
        """A query that is missing is an empty text."""
        value = self.read(selector)
        if value.presence == "never":
            return []
        if not value.may_be_missing:
            return [value]
        if value.type == "string":
            return [Jinja(f"{{{{ {value.jinja_or_null} or '' }}}}")]
        return [Jinja(f"{{% if {value.jinja_exists} %}}"), value, Jinja("{% endif %}")]
