"""Converts a parameter extractor into a model whose schema has its parameters as fields."""

from ...result import Json
from ..fields import as_flag, as_list, as_objects, as_text
from ..texts import Piece
from ..values import Output, Value, item_type, type_named
from .asking import NO_USAGE, StructuredQuestion
from .assigner import constant_of

_TASK = (
    "Extract these parameters from the user's last message. Do not answer it. "
    "Reply with a JSON object that has them as its fields:\n"
)


class Extractor(StructuredQuestion):
    def outputs(self) -> dict[str, Output]:
        self._parameters = {
            name: parameter
            for parameter in as_objects(self.data.get("parameters"))
            if (name := as_text(parameter.get("name")))
        }
        self._key, self._fault_key = self.new_key(), self.new_key("fault")
        outputs = {
            name: Output(self._key, _type_of(parameter), (name,))
            for name, parameter in self._parameters.items()
        }
        self._outputs = outputs
        return outputs | {
            "__is_success": Output(
                self._fault_key, "number", formula="0 if {0} else 1"
            ),
            "__reason": Output(self._fault_key, "string", nullable=True),
            "__usage": NO_USAGE,
        }

    def draw(self) -> None:
        if not self._parameters:
            self.note("not carried over", "it has no parameters, so no model is called")
            self.add("custom", {"assign": {self._fault_key: "'it has no parameters'"}})
            return
        if self.is_read("__reason"):
            self.note("differs", "`__reason` has canvasc's words")
        task: list[Piece] = [_TASK]
        for name, parameter in self._parameters.items():
            task.append(
                f"\n- {name} ({_type_of(parameter)}): {as_text(parameter.get('description'))}".rstrip(
                    ": "
                )
            )
            if options := _options_of(parameter):
                task.append(f" (one of: {', '.join(options)})")
        parameters = self._parameters.items()
        schema = {
            "type": "object",
            "properties": {
                name: _field_schema(parameter) for name, parameter in parameters
            },
            "required": [
                name
                for name, parameter in parameters
                if as_flag(parameter.get("required"))
            ],
            # In Dify too, a reply with a field that was not asked for is no success.
            "additionalProperties": False,
        }
        config = {
            "outputSchema": schema,
            "outputDefaults": {
                name: constant_of(None, _type_of(parameter))
                for name, parameter in parameters
            },
            "invalidKey": self._fault_key,
            "outputKey": self._key,
        }
        self.ask(task, self.data.get("query"), config)
        if self.is_read("__is_success") or self.is_read("__reason"):
            self._check_options()

    def _check_options(self) -> None:
        """As in Dify, a text that is none of the options is kept, and counts as a fault."""
        fault = self._fault_key
        for name, parameter in self._parameters.items():
            if options := _options_of(parameter):
                read = Value((), self._outputs[name], "string", False).plain
                cause = f"{name}: it is none of the options"
                fault = f"{cause!r} if exact({read}) not in {options!r} else {fault}"
        if fault != self._fault_key:
            self.add(
                "custom",
                {"assign": {self._fault_key: fault}},
                f"Options of {self.node.title}",
            )


def _type_of(parameter: Json) -> str:
    type_ = type_named(parameter.get("type"))
    return "string" if type_ in ("any", "file") else type_


def _options_of(parameter: Json) -> list[str]:
    options = (
        as_list(parameter.get("options")) if _type_of(parameter) == "string" else []
    )
    return list(dict.fromkeys(map(as_text, options)))


def _field_schema(parameter: Json) -> Json:
    if options := _options_of(parameter):
        return {"anyOf": [{"type": "string", "enum": options}, {"type": "string"}]}
    return _schema_of(_type_of(parameter))


def _schema_of(type_: str) -> Json:
    if type_.startswith("array"):
        return {"type": "array", "items": _schema_of(item_type(type_))}
    if type_ == "number":
        # A plain `number` would turn 3 into 3.0.
        return {"anyOf": [{"type": "integer"}, {"type": "number"}]}
    return {"type": type_ if type_ in ("boolean", "object") else "string"}
