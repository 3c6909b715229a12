"""Converts a template-transform node."""

from ..converter import Converter
from ..fields import as_text
from ..jinja_texts import jinja_template
from ..texts import EMPTY
from ..values import Output


class TemplateTransform(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        return {"output": Output(self._key, "string")}

    def draw(self) -> None:
        source, variables = (
            as_text(self.data.get("template")),
            self.data.get("variables"),
        )
        template = jinja_template(self, source, variables, missing="null")
        template = self.in_file_if_long(template, exact=True) or EMPTY
        self.add("template", {"template": template, "outputKey": self._key})
