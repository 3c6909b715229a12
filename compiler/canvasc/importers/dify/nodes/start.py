"""Converts the start node, whose variables become the canvas's inputs."""

from ..converter import Converter
from ..fields import as_objects, as_text
from ..values import Output

_TYPES = {
    "number": "number",
    "checkbox": "boolean",
    "json_object": "object",
    "file": "file",
    "file-list": "array[file]",
}


class Start(Converter):
    def outputs(self) -> dict[str, Output]:
        outputs = {}
        for variable in as_objects(self.data.get("variables")):
            name = as_text(variable.get("variable"))
            type_ = _TYPES.get(as_text(variable.get("type")), "string")
            written = "files" if type_ == "array[file]" else type_
            required = bool(variable.get("required"))
            self.builder.add_input(name, type=written, required=required)
            outputs[name] = Output(name, type_, nullable=not required)
        return outputs

    def draw(self) -> None:
        self.add("start")


class BodyStart(Converter):
    def draw(self) -> None:
        self.add("start", label="Start")
