"""Converts an iteration into a map."""

from ...result import Json
from ..app import Node
from ..converter import Converter
from ..fields import as_flag, as_number, as_text
from ..helpers.lists import flattened
from ..values import Output, Value, item_type, type_named
from .assigner import targets_of

_ON_ERROR = {"continue-on-error": "null", "remove-abnormal-output": "skip"}
_USUAL_CONCURRENCY = 10


def list_in(value: Value) -> str:
    """Returns an expression for a list, in which null has no elements."""
    return f"first({value.required}, [])" if value.nullable else value.required


def nodes_inside(converter: Converter) -> list[Node]:
    """Returns the nodes of a container's body that can run, at any depth."""
    schedule = converter.context.schedule
    return [
        node
        for node in schedule.nodes
        if converter.node in schedule.start_of(node).inside
    ]


class Iteration(Converter):
    def outputs(self) -> dict[str, Output]:
        self._list = self.read(self.data.get("iterator_selector"))
        type_ = self._list.type
        if not type_.startswith("array[") or type_ == "array[any]":
            type_ = type_named(self.data.get("iterator_input_type"))
        type_ = item_type(type_)
        self._item, self._index = self.new_key("item"), self.new_key("index")
        return {
            "item": Output(
                self._item, type_, nullable=type_ == "any", is_for_body=True
            ),
            "index": Output(self._index, "number", is_for_body=True),
        }

    def late_outputs(self) -> dict[str, Output]:
        self._result = self.read(self.data.get("output_selector"), after_body=True)
        self._key, type_ = self.new_key(), self._result.type
        self._on_error = _ON_ERROR.get(as_text(self.data.get("error_handle_mode")), "")
        self._has_gaps = self._result.may_be_missing or self._on_error == "null"
        may_be_list = type_ == "any" or type_.startswith("array")
        self._flattens = may_be_list and as_flag(
            self.data.get("flatten_output"), default=True
        )
        if self._flattens:
            type_ = item_type(type_)
        if self._has_gaps and type_ != "file":
            type_ = "any"
        return {"output": Output(self._key, f"array[{type_}]")}

    def draw(self) -> None:
        config: Json = {"over": list_in(self._list), "as": self._item}
        if self.is_read("index"):
            config["index"] = self._index
        config |= self._pace() | {"onError": self._on_error}
        config |= {"output": self._result.or_null, "outputKey": self._key}
        # Dify flattens all outputs or none, which only a step can tell where types do not.
        needs_step = self._flattens and (self._has_gaps or self._result.type == "any")
        if self._flattens and not needs_step:
            config |= {"output": list_in(self._result), "flatten": True}
        each = self.add("map", config)
        # The edges inside lead on from the one child.
        each.children = [self.context.draw_body(self.node, each.id).entry]
        if needs_step and self.is_read("output"):
            step = {
                "function": self.steps.helper(flattened),
                "arguments": {"outputs": self._key},
                "outputKey": self._key,
            }
            self.add("custom", step, f"Flatten {self.node.title}")

    def _pace(self) -> Json:
        """Returns how many elements run at once, or what each passes on to the next."""
        is_parallel = as_flag(self.data.get("is_parallel"))
        if carried := self._assigned_outside():
            self.note(
                "differs",
                "its elements run in order, and each passes on the variables that it assigns. Some versions of Dify lose them",
            )
            return {"carry": carried}
        at_once = int(as_number(self.data.get("parallel_nums")) or _USUAL_CONCURRENCY)
        return {"maxConcurrency": max(at_once, 1) if is_parallel else 1}

    def _assigned_outside(self) -> list[str]:
        """Returns the keys of the variables from outside that the body assigns."""
        inside, variables = nodes_inside(self), self.context.variables
        own = {self.node.id, "sys", *(node.id for node in inside)}
        moment = self.context.schedule.start_of(self.node)
        targets = (
            target
            for node in inside
            for target in targets_of(node)
            if target[0] not in own
        )
        values = (variables.look_up(target, moment) for target in targets)
        return list(
            dict.fromkeys(
                v.key for v in values if v.plain == v.key and not v.may_be_missing
            )
        )
