"""Converts the start node, whose variables become the canvas's inputs."""

import json
from contextlib import suppress
from typing import Any

from ...canvas.builder import RESERVED_KEYS
from ...result import Json
from ..converter import Converter
from ..fields import as_flag, as_list, as_number, as_objects, as_text
from ..helpers.inputs import check_input
from ..scopes import draw_scopes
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
        variables = self._variables()
        specs = {name: self._input(variable) for name, variable in variables.items()}
        inputs = {name: self._input_name(name, specs) for name in specs}
        for name, spec in specs.items():
            self.builder.add_input(inputs[name], **spec)
        # A template cannot read an input whose name is reserved, so it reads a copy.
        self._copies: Json = {}
        outputs = {}
        for name, spec in specs.items():
            key = inputs[name]
            if key in RESERVED_KEYS or not key.isidentifier() or key.startswith("__"):
                key = self.builder.new_key(name)
                self._copies[key] = f"state[{inputs[name]!r}]"
            type_ = (
                "array[file]"
                if spec.get("type") == "files"
                else spec.get("type", "any")
            )
            nullable = spec.get("required") is False
            if nullable and type_ == "array[file]":
                # Ours is an empty list if it is left out.
                outputs[name] = Output(key, type_, nullable=True, formula="{0} or None")
            else:
                outputs[name] = Output(
                    key, type_, nullable=nullable, is_optional_input=nullable
                )
        return outputs

    def draw(self) -> None:
        self.add("start")
        draw_scopes(self, self._copies)
        for name, variable in self._variables().items():
            schema = _as_type(variable.get("json_schema"), "object")
            if schema and variable.get("type") == "json_object":
                self._draw_check(name, schema)

    def _draw_check(self, name: str, schema: Json) -> None:
        """An input of a canvas has no schema, so a step checks it."""
        value = self.context.variables.outputs_of(self.node.id)[name].key
        config = {
            "function": self.steps.helper(check_input),
            "arguments": {"name": repr(name), "value": value, "schema": schema},
        }
        self.add("custom", config, f"Check {name}")

    def _variables(self) -> dict[str, Json]:
        return {
            name: variable
            for variable in as_objects(self.data.get("variables"))
            if (name := as_text(variable.get("variable")))
        }

    def _input_name(self, name: str, taken: Json) -> str:
        if name not in ("user_input", "user_files"):
            return name
        renamed = f"{name}_value"
        while renamed in taken:
            renamed += "_"
        self.note(
            "differs",
            f"the input `{name}` is called `{renamed}`, as its name is reserved",
        )
        return renamed

    def _input(self, variable: Json) -> Json:
        kind = as_text(variable.get("type"))
        type_ = _TYPES.get(kind, "string")
        spec: Json = {"type": "files" if type_ == "array[file]" else type_}
        label = " ".join(as_text(variable.get("label")).split())
        if label and label != variable.get("variable"):
            spec["description"] = label
        options = [as_text(option) for option in as_list(variable.get("options"))]
        if kind == "select" and options:
            spec["enum"] = list(dict.fromkeys(options))
        longest = as_number(variable.get("max_length")) or 0
        if kind in ("text-input", "paragraph") and longest >= 1:
            spec["maxLength"] = int(longest)
        if as_flag(variable.get("required")):
            return spec
        default = _as_type(variable.get("default"), type_)
        if default is not None and default in spec.get("enum", [default]):
            return spec | {"default": default}
        return spec | {"required": False}


def _as_type(written: Any, type_: str) -> Any:
    """Returns a field, which may have been saved as text, as a value of this type or as None."""
    if written is None:
        return None
    if type_ == "string":
        return as_text(written)
    if type_ == "number":
        return as_number(written)
    if type_ == "boolean":
        return as_flag(written)
    if isinstance(written, str):
        with suppress(ValueError, RecursionError):
            written = json.loads(written)
    return written if type_ == "object" and isinstance(written, dict) else None


class Trigger(Start):
    """The values that a trigger would give become optional inputs, of any type."""

    def _variables(self) -> dict[str, Json]:
        return {name: {} for name in self.context.variables.names_read(self.node.id)}

    def _input(self, variable: Json) -> Json:
        return {"required": False}

    def draw(self) -> None:
        self.note(
            "not carried over",
            "nothing triggers a run, and the trigger's values are inputs",
        )
        super().draw()


class BodyStart(Converter):
    """A body needs a node to start at only if it does not begin with exactly one."""

    def draw(self) -> None:
        if len(self.context.schedule.targets(self.node, "source")) != 1:
            self.add("start", label="Start")
