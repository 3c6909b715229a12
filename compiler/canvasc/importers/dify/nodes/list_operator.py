"""Converts a list operator, which filters, picks from, sorts and cuts a list, in that order."""

from ...result import Json
from ..conditions import (
    NUMBER_OPERATORS,
    Conditions,
    file_type_test,
    joined,
    operator_of,
)
from ..converter import Converter
from ..fields import as_flag, as_list, as_number, as_object, as_objects, as_text
from ..helpers.lists import sorted_by
from ..values import Output, item_type, type_named
from .iteration import list_in

# In these, `{0}` is an item and `{1}` is the filter's value.
_TEXT_FILTERS = {
    "contains": "{1} in {0}",
    "not contains": "{1} not in {0}",
    "start with": "{0}.startswith({1})",
    "end with": "{0}.endswith({1})",
    "is": "{0} == {1}",
    "is not": "{0} != {1}",
    "in": "{0} in {1}",
    "not in": "{0} not in {1}",
    "empty": "not {0}",
    "not empty": "{0}",
}
_RECORDS = {"first_record": 0, "last_record": -1}


class ListOperator(Converter):
    def outputs(self) -> dict[str, Output]:
        self._source = self.read(self.data.get("variable"))
        self._type = item_type(self._source.type)
        if self._type == "any":
            self._type = item_type(type_named(self.data.get("var_type")))
        self._outputs = {"result": Output(self.new_key(), f"array[{self._type}]")}
        for name in filter(self.is_read, _RECORDS):
            self._outputs[name] = Output(self.new_key(name), self._type, nullable=True)
        return self._outputs

    def draw(self) -> None:
        self._conditions = Conditions(self)
        self._item = self._conditions.variable(
            "file" if self._type == "file" else "item"
        )
        items = self._sorted(self._picked(self._filtered(list_in(self._source))))
        if limit := self._enabled("limit"):
            size = as_number(limit.get("size"))
            items = f"{items}[:{-1 if size is None else int(size)}]"
        values: Json = {}
        for name, output in self._outputs.items():
            if name in _RECORDS:
                values[output.key] = f"first({items}[{_RECORDS[name]}], None)"
            elif self.is_read(name) or len(self._outputs) == 1:
                values[output.key] = items
        self.add("custom", {"assign": values})

    def _enabled(self, name: str) -> Json:
        settings = as_object(self.data.get(name))
        return settings if as_flag(settings.get("enabled")) else {}

    def _filtered(self, items: str) -> str:
        tests = [
            self._test(test)
            for test in as_objects(self._enabled("filter_by").get("conditions"))
        ]
        if not tests:
            return items
        return f"[{self._item} for {self._item} in {items} if {joined(tests, is_any=False)}]"

    def _test(self, test: Json) -> str:
        operator, written = operator_of(test) or "contains", test.get("value")
        left, type_ = self._item, self._type
        if type_ == "file":
            name = as_text(test.get("key"))
            if name == "type":
                return file_type_test(left, operator, written)
            left = self._conditions.file_attribute(left, name).plain
            type_ = "number" if name == "size" else type_
        elif type_ == "boolean":
            return f"{left} == {as_flag(written) != (operator == 'is not')}"
        if operator in NUMBER_OPERATORS:
            return f"{left} {NUMBER_OPERATORS[operator]} {self._conditions.number(written)}"
        if operator not in _TEXT_FILTERS or type_ == "number":
            self.note(
                "not carried over", "a filter whose operator does not suit its items"
            )
            return "True"
        if type_ != "file":
            # A canvas compares loosely what a model may have written.
            left = f"exact({left})"
        if as_list(written) and operator in ("in", "not in"):
            right = repr([as_text(item) for item in as_list(written)])
        else:
            right = self._conditions.text(written)
        return _TEXT_FILTERS[operator].format(left, right)

    def _picked(self, items: str) -> str:
        """An empty list gives an empty result, but a position that is not in any other fails."""
        if not (settings := self._enabled("extract_by")):
            return items
        written = settings.get("serial", 1)
        serial = as_number(written)
        if serial is not None and serial >= 1:
            item = f"{items}[{int(serial) - 1}]"
        else:
            position = f"int({self._conditions.number(written)})"
            # The slice keeps a position below 1 from counting from the end.
            item = f"{items}[:max({position}, 0)][{position} - 1]"
        return f"([{item}] if {self._source.required} else [])"

    def _sorted(self, items: str) -> str:
        settings = self._enabled("order_by")
        if not settings or self._enabled("extract_by"):
            return items
        descending = settings.get("value") == "desc"
        if self._type != "file":
            return f"sorted(exact({items}){', reverse=True' if descending else ''})"
        attribute = self._conditions.file_attribute(
            "each", as_text(settings.get("key"))
        )
        arguments = {
            "items": items,
            "values": f"[{attribute.plain} for each in {items}]",
            "descending": descending,
        }
        key = self.new_key("sorted")
        step = {
            "function": self.steps.helper(sorted_by),
            "arguments": arguments,
            "outputKey": key,
        }
        self.add("custom", step, f"Sort for {self.node.title}")
        return key
