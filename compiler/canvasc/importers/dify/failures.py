"""Applies a node's retries and its error strategy, whatever the node's type.

Both strategies catch the failure in an `errorKey`. With `fail-branch`, the edges out of the
node test that key. With `default-value`, a step after it chooses each output or its default.
"""

import json
from dataclasses import replace
from typing import Any

from ..canvas.graph import CanvasNode
from ..result import Json
from .app import SOURCE
from .converter import Converter, Exit, Exits
from .fields import as_flag, as_number, as_object, as_objects, as_text
from .values import Output, Value, type_named

FAIL_BRANCH, DEFAULT_VALUE = "fail-branch", "default-value"
# A node of these types waits for another service, so another attempt may go better.
_WORKING_TYPES = ("llm", "http", "retrieve", "document", "subflow", "map")
# These choose their handle on a node of the canvas that cannot also lead a failure on.
_NEVER_CAUGHT = ("if-else", "human-input", "start", "end", "loop-end")
# Dify names the class of its exception. These are the usual ones.
_ERROR_TYPES = {
    "code": "'CodeExecutionError'",
    "tool": "'ToolInvokeError'",
    "llm": "'InvokeError'",
    "question-classifier": "'InvokeError'",
    "http-request": "'HTTPResponseCodeError' if 'status' in {0} else 'HttpRequestNodeError'",
}


def strategy_of(data: Json) -> str:
    """Returns a node's error strategy, or "" if its failure ends the run."""
    written = as_text(data.get("error_strategy"))
    return written if written in (FAIL_BRANCH, DEFAULT_VALUE) else ""


class Failures:
    """The drawing calls these methods in place of the converter's own."""

    def __init__(self, converter: Converter) -> None:
        self._converter, self._type = converter, converter.node.type
        self._strategy = (
            "" if self._type in _NEVER_CAUGHT else strategy_of(converter.data)
        )
        self._error_key = ""
        # By the key that holds an output or its default, this is the expression for it.
        self._defaulted: dict[str, str] = {}

    def handles(self) -> list[str]:
        handles = self._converter.handles()
        if self._strategy == FAIL_BRANCH:
            return [*handles, FAIL_BRANCH]
        # A branching node that falls back on its defaults takes none of its own handles.
        return list(dict.fromkeys([*handles, SOURCE])) if self._strategy else handles

    def outputs(self) -> dict[str, Output]:
        outputs = self._converter.outputs()
        if not self._strategy:
            return outputs
        key = self._error_key = self._converter.new_key("error")
        message = Output(key, "string", handle=FAIL_BRANCH)
        if self._strategy == DEFAULT_VALUE:
            message = Output(key, "string", may_be_missing=True)
        error_type = replace(message, formula=_ERROR_TYPES.get(self._type, "''"))
        return self._caught(outputs) | {
            "error_message": message,
            "error_type": error_type,
        }

    def late_outputs(self) -> dict[str, Output]:
        outputs = self._converter.late_outputs()
        return self._caught(outputs) if self._strategy else outputs

    def draw(self) -> Exits | None:
        converter = self._converter
        exits = converter.draw()
        self._add_retries()
        if not self._strategy:
            if strategy_of(converter.data):
                converter.note(
                    "not carried over", "its error strategy: a failure ends the run"
                )
            return exits
        if converter.is_read("error_message") or converter.is_read("error_type"):
            converter.note(
                "differs",
                "`error_message` has canvasc's words, and `error_type` is the usual one for the type of node",
            )
        exits = {SOURCE: converter.open_exits} if exits is None else exits
        catcher = self._catcher()
        catcher.config["errorKey"] = self._error_key
        failed = Exit(catcher.id, label="failed", condition=self._error_key)
        if list(exits) != [SOURCE]:
            # The tests on the edges out of a node are tried in order, so the failure is first.
            moved = {
                handle: [way._replace(source=catcher.id) for way in ways]
                for handle, ways in exits.items()
            }
            return {
                FAIL_BRANCH if self._strategy == FAIL_BRANCH else SOURCE: [failed],
                **moved,
            }
        if self._strategy == FAIL_BRANCH:
            return {
                FAIL_BRANCH: [failed],
                SOURCE: [Exit(catcher.id, label="succeeded")],
            }
        converter.open_exits = [Exit(catcher.id)]
        if self._defaulted:
            converter.add(
                "custom",
                {"assign": self._defaulted},
                f"Defaults for {converter.node.title}",
            )
        return None

    def _caught(self, outputs: dict[str, Output]) -> dict[str, Output]:
        """Returns the outputs as they are when the node may have failed."""
        return {name: self._if_failed(name, output) for name, output in outputs.items()}

    def _if_failed(self, name: str, output: Output) -> Output:
        converter = self._converter
        if output.is_for_body or self._type == "loop":
            return output
        is_branching = converter.handles() != [SOURCE]
        if self._strategy == FAIL_BRANCH and not is_branching:
            # A loop unsets the key in each round, and `check` takes that null for a value.
            around = converter.context.schedule.start_of(converter.node).inside
            is_in_loop = any(container.type == "loop" for container in around)
            may_be_missing = output.may_be_missing or (is_in_loop and bool(output.key))
            return replace(output, handle=SOURCE, may_be_missing=may_be_missing)
        entries = as_objects(converter.data.get("default_value"))
        entry = next((entry for entry in entries if entry.get("key") == name), None)
        if is_branching or not entry or not converter.is_read(name):
            return replace(output, may_be_missing=True) if output.key else output
        key, default = converter.new_key(f"{name} or default"), _default_of(entry)
        read = Value((), output, output.type, output.nullable).plain
        self._defaulted[key] = f"{default!r} if {self._error_key} else {read}"
        # A default object need not have the fields that the output's schema requires.
        schema = output.schema and output.schema | {"required": []}
        return Output(
            key, output.type, nullable=output.nullable or default is None, schema=schema
        )

    def _add_retries(self) -> None:
        settings = as_object(self._converter.data.get("retry_config"))
        retries = int(as_number(settings.get("max_retries")) or 0)
        if not as_flag(settings.get("retry_enabled")) or retries < 1:
            return
        delay = max(as_number(settings.get("retry_interval")) or 0, 0) / 1000
        for node in self._converter.drawn:
            if node.type in _WORKING_TYPES or "function" in node.config:
                node.config |= {"retry": retries + 1, "retryDelay": delay}
            elif node.type == "loop":
                node.config["retry"] = retries + 1

    def _catcher(self) -> CanvasNode:
        """Returns the one node that was drawn, or else a new container around all of them."""
        converter = self._converter
        nodes = [node for node in converter.drawn if node.parent == converter.parent]
        if len(nodes) == 1:
            return nodes[0]
        container = converter.builder.add_node(
            converter.node.title, "sequential", parent=converter.parent
        )
        for node in nodes:
            node.parent = container.id
        container.children = [nodes[0].id]
        converter.drawn.insert(0, container)
        return container


def _default_of(entry: Json) -> Any:
    """Numbers, objects and lists may be given as text."""
    value, type_ = entry.get("value"), type_named(entry.get("type"))
    if type_ == "number" and isinstance(value, str):
        return float(as_number(value) or 0)
    if type_ == "string" or not isinstance(value, str):
        return value
    try:
        return json.loads(value, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
