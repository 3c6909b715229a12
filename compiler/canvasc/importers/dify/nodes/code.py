"""Converts a code node to a function of the steps file."""

from typing import Any

from ...canvas.spelling import object_expression
from ...foreign_code.javascript import add_javascript
from ...foreign_code.python import add_python
from ...result import Json
from ..converter import Converter
from ..fields import as_object, as_objects, as_text
from ..values import Output, Value, item_type, type_named
from ..variables import FILE_FORMULAS

# These are the fields of a file as Dify gives it to code, computed from one of ours.
_FILE = object_expression(
    {"filename": "{0}.name", "mime_type": "{0}.mimeType", "size": "{0}.size"}
    | FILE_FORMULAS
)


class Code(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        self._schema = _schema_of_fields(self.data.get("outputs"))
        return {
            name: Output(
                self._key,
                type_named(as_object(declared).get("type")),
                (name,),
                nullable=True,
                schema=self._schema["properties"][name],
            )
            for name, declared in _declared(self.data.get("outputs")).items()
        }

    def draw(self) -> None:
        values = {
            name: self.read(variable.get("value_selector"))
            for variable in as_objects(self.data.get("variables"))
            if (name := as_text(variable.get("variable")))
        }
        is_javascript = self.data.get("code_language") in ("javascript", "nodejs")
        step = (add_javascript if is_javascript else add_python)(
            self.steps,
            self.node.title,
            as_text(self.data.get("code")),
            self.node.origin("code"),
            list(values),
            self._schema,
            {name: value.secret for name, value in values.items() if value.secret},
        )
        arguments = {name: self._argument(values[name]) for name in step.keywords}
        self.add("custom", step.config(arguments) | {"outputKey": self._key})

    def _argument(self, value: Value) -> str:
        if value.type not in ("file", "array[file]"):
            return value.or_null
        text = "the code gets a file's name, type and size, but no URL or id of Dify's"
        self.note("differs", text)
        if value.type == "file":
            converted = _FILE.replace("{0}", value.plain)
        else:
            item = "file" if value.key != "file" else "item"
            converted = f"[{_FILE.replace('{0}', item)} for {item} in {value.plain}]"
        # Dify gives null for an empty list of files too.
        return f"{converted} if {value.or_null} else None"


def _declared(outputs: Any) -> Json:
    return {as_text(name): output for name, output in as_object(outputs).items()}


def _schema_of_fields(outputs: Any) -> Json:
    properties = {}
    for name, declared in _declared(outputs).items():
        output = as_object(declared)
        properties[name] = _schema(
            type_named(output.get("type")), output.get("children")
        )
    return {"type": "object", "properties": properties}


def _schema(type_: str, children: Any) -> Json:
    if type_.startswith("array["):
        return {"type": "array", "items": _schema(item_type(type_), children)}
    if type_ == "object" and as_object(children):
        return _schema_of_fields(children)
    return {} if type_ in ("any", "file") else {"type": type_}
