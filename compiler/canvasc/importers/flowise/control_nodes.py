"""Converts the nodes that steer a run: Start, Condition, Loop, Iteration and Direct Reply."""

import re
from typing import Any

from ..canvas.graph import CanvasNode
from ..reading.fields import as_number, as_text
from ..result import Json
from . import helpers
from .conversion import Branch, Text, Value
from .converter import Converter
from .export import Node, decoded, is_on, pairs, rows
from .memory import reads_chat
from .order import limit_of
from .rich_text import as_markdown, is_html
from .schemas import part_of, reply_schema
from .texts import constant, sole_value
from .variables import OUTPUT_FIELD, VARIABLE, path_of

_MAX_ELEMENTS = 100
_NUMBER_TESTS = {
    "equal": "==",
    "notEqual": "!=",
    "larger": ">",
    "largerEqual": ">=",
    "smaller": "<",
    "smallerEqual": "<=",
}
_TEXT_TESTS = {
    "equal": "exact({a}) == {b}",
    "notEqual": "exact({a}) != {b}",
    "contains": "{b} in exact({a})",
    "notContains": "{b} not in exact({a})",
    "startsWith": "exact({a}).startswith({b})",
    "endsWith": "exact({a}).endswith({b})",
    "isEmpty": "len({a}) == 0",
    "notEmpty": "len({a}) > 0",
}
_JOINED_RESULTS = (
    "{% for result in KEY if result != '' %}{{ '\\n' if not loop.first }}"
    "{% if result is none %}Error in iteration {{ loop.index }}"
    "{% else %}{{ result if result is string else result | json }}{% endif %}{% endfor %}"
)


class ControlNodes(Converter):
    def start(self, node: Node) -> None:
        """Sets the state. A key that Start lacks holds its own variable until it is written."""
        initial = pairs(node.setting("State"))
        persists = is_on(node.setting("PersistState"))
        values: Json = dict.fromkeys(self.variables.counters.values(), 0)
        for name, value in self.variables.state.items():
            written = as_text(initial.get(name, f"{{{{ $flow.state.{name} }}}}"))
            if is_html(written):
                text = self.variables.read(node, written, name)
            else:
                text = [self.steps.vault.clean_prose(written, node.origin(name))]
            key, first = value.expression, self.texts.expression(node, text)
            values[key] = f"first({key}, {first})" if persists else first
        if persists and self.variables.state:
            keys = [value.expression for value in self.variables.state.values()]
            self.builder.settings["persist"] = keys
        if node.setting("InputType") not in (None, "", "chatInput", "formInput"):
            note = "its trigger. Have your own server or scheduler start the run"
            self.conversion.note("not carried over", node, note)
        self.conversion.define(
            node, "custom" if values else "start", {"assign": values}
        )

    def condition(self, node: Node) -> None:
        tests = [self._test(node, row) for row in rows(node.inputs.get("conditions"))]
        self.conversion.define(node, "condition" if tests else "noop", {})
        branches = [Branch("", test) for test in tests]
        self.conversion.chains[node].branches = [*branches, Branch("else")]

    def direct_reply(self, node: Node) -> None:
        text = self.variables.read(node, node.setting("Message"))
        template = self.texts.prompt(node, text or [" "])
        self.conversion.define(node, "template", {"template": template})

    def loop(self, node: Node) -> None:
        """Makes the loop's limit its result. `Drawing` adds the edge that goes back."""
        limit = limit_of(node)
        text = self.variables.read(node, node.inputs.get("fallbackMessage"))
        template = self.texts.prompt(
            node, text or [f"The loop has reached its limit of {limit} rounds."]
        )
        counters, config = self.variables.counters, {}
        if counter := counters.get(node):
            keys = filter(None, [counter, counters.get(node.parent)])
            config = {"assign": dict.fromkeys(keys, f"{counter} + 1")}
        self.conversion.define(node, "custom" if config else "noop", config)
        self.conversion.chains[node].result = self.conversion.add_beside(
            node, f"{node.label}: limit", "template", {"template": template}
        )
        if node not in self.conversion.order_of(node).loop_targets:
            text_of_note = "it names no node that comes before it, so it ends its path"
            self.conversion.note("to do", node, text_of_note)

    def iteration(self, node: Node) -> None:
        elements, schema = self._elements(node)
        element = self.builder.new_key("item")
        self.variables.elements[node.id] = element, schema
        results = self.conversion.shared[f"results {node.id}"] = self.builder.new_key(
            f"{node.label} results"
        )
        if not self.conversion.body_of(node):
            self.conversion.define(node, "template", {"template": " "})
            return
        if node.id in self.conversion.looping_iterations:
            self._as_loop(node, elements, element, results)
        else:
            config = {"over": elements, "as": element, "maxConcurrency": 1}
            config |= {"onError": "null", "outputKey": results}
            self.conversion.define(node, "map", config)
        template = {"jinja": _JOINED_RESULTS.replace("KEY", results)}
        self.conversion.chains[node].result = self.conversion.add_after(
            node, f"{node.label}: join", "template", {"template": template}
        )

    def end_iteration(self, node: Node, output: str) -> list[CanvasNode]:
        """Collects each element's output. For a loop, returns its body's first and last step."""
        main = self.conversion.chains[node].main
        if main.type == "map":
            main.config["output"] = output
            return []
        first, last = self.conversion.shared[f"ends {node.id}"]
        results = self.conversion.shared[f"results {node.id}"]
        last.config["assign"] = {results: f"{results} + [{output}]"}
        if marker := self.conversion.shared.get(f"marker {node.id}"):
            self.builder.add_edge(first.id, marker.id)
        return [marker or first, last]

    def _as_loop(self, node: Node, elements: str, element: str, results: str) -> None:
        key = self.builder.new_key(f"{node.label} items")
        values = {key: elements, results: []}
        self.conversion.add_before(
            node, f"{node.label}: begin", "custom", {"assign": values}
        )
        self.conversion.define(node, "loop", {"while": f"len({results}) < len({key})"})
        self.builder.settings["maxVisits"] = _MAX_ELEMENTS
        main = self.conversion.chains[node].main
        counters = self.variables.counters
        counting = (node.id, *self.conversion.orders[node.id].nodes)
        each: Json = {counters[owner]: 0 for owner in counting if owner in counters}
        self.conversion.shared[f"ends {node.id}"] = [
            self.builder.add_node(
                label,
                "custom",
                {"assign": {element: f"{key}[len({results})]", **each}},
                parent=main.id,
            )
            for label in ("Next item", "Keep the result")
        ]
        if any(map(reads_chat, self.conversion.orders[node.id].nodes)):
            self.conversion.shared[f"marker {node.id}"] = self.builder.add_node(
                "Reset the memory",
                "template",
                {"template": "The next item begins."},
                parent=main.id,
            )
        text = f"it is a loop, as its elements share the state. The run fails if one does, or if there are over {_MAX_ELEMENTS} (`maxVisits`)"
        self.conversion.note("differs", node, text)

    def _elements(self, node: Node) -> tuple[str, Json]:
        """Returns an expression for the list, and the schema of an element if it is known."""
        text = self.variables.read(node, node.setting("Input"), "input")
        if (written := constant(text)) is not None:
            items = decoded(written)
            if items is None:
                items = decoded(re.sub(r"""\\(["'\[\]{}])""", r"\1", written))
            if not isinstance(items, list):
                self.conversion.note(
                    "to do", node, "its input is no list, so it has no elements"
                )
                return "[]", {}
            if all(isinstance(item, str) for item in items) and len(written) < 400:
                return repr(items), {"type": "string"}
            key = self.builder.new_key(f"{node.label} list")
            self.builder.add_input(key, type="array", default=items)
            return key, {}
        value = sole_value(text)
        if value and value.type == "array":
            return value.expression, self._element_schema(node)
        if value and value.type == "any":
            return self.texts.result_of(
                node, helpers.as_list, {"value": value.expression}
            ), {}
        return f"from_json({self.texts.expression(node, text)})", {}

    def _element_schema(self, node: Node) -> Json:
        """Follows the input back to the structured replies that it comes from."""
        name = VARIABLE.split(as_markdown(as_text(node.setting("Input"))))[1][
            2:-2
        ].strip()
        lists = []
        match path_of(name):
            case [str(id_), "output", *path] if id_ in self.conversion.flow.nodes:
                lists = [
                    part_of(reply_schema(self.conversion.flow.nodes[id_]) or {}, path)
                ]
            case ["$flow", "state", key]:
                for writer in self.conversion.chains:
                    if found := OUTPUT_FIELD.search(
                        as_text(writer.updates.get(str(key)))
                    ):
                        lists.append(
                            part_of(reply_schema(writer) or {}, path_of(found[1]))
                        )
        items = [(schema or {}).get("items", {}) for schema in lists]
        return items[0] if items and all(item == items[0] for item in items) else {}

    def _test(self, node: Node, row: Json) -> str:
        operation = as_text(row.get("operation")) or "equal"
        sides = row.get("value1"), row.get("value2")
        if row.get("type") == "boolean":
            return self._boolean_test(node, operation, *sides)
        left, right = (self.variables.read(node, side, "condition") for side in sides)
        is_ordering = operation in _NUMBER_TESTS and operation not in _TEXT_TESTS
        if operation in _NUMBER_TESTS and (is_ordering or row.get("type") == "number"):
            a, b = self._number(node, left), self._number(node, right)
            return f"{a} {_NUMBER_TESTS[operation]} {b}"
        a, b = self._text(node, left), self._text(node, right)
        if operation == "regex":
            return self.texts.result_of(
                node, helpers.has_match, {"text": a, "pattern": b}
            )
        if operation not in _TEXT_TESTS:
            self.conversion.note(
                "to do", node, "it has a test of an unknown kind, which never holds"
            )
            return "false"
        b = b if constant(right) is not None else f"exact({b})"
        return _TEXT_TESTS[operation].format(a=a, b=b)

    def _boolean_test(self, node: Node, operation: str, left: Any, right: Any) -> str:
        """The editor has only switches here, but a flow that a program wrote may have a variable."""
        texts: list[Text] = [
            self.variables.read(node, side, "condition")
            if isinstance(side, str) and side
            else [str(bool(side)).lower()]
            for side in (left, right)
        ]
        a, b = (self.texts.expression(node, text) for text in texts)
        return f"{a} {'!=' if operation == 'notEqual' else '=='} {b}"

    def _text(self, node: Node, text: Text) -> str:
        """Flowise compares texts without their Markdown, of which models mostly write bold."""
        value = sole_value(text)
        expression = self.texts.expression(node, text)
        if value and value.is_reply:
            return f"{expression}.replace('**', '')"
        return expression

    def _number(self, node: Node, text: Text) -> str:
        if (written := constant(text)) is not None:
            return str(as_number(helpers.leading_number(written)) or 0).removesuffix(
                ".0"
            )
        value: Value | None = sole_value(text)
        if value and value.type in ("number", "integer"):
            return value.expression
        expression = value.expression if value else self.texts.expression(node, text)
        return self.texts.result_of(node, helpers.leading_number, {"value": expression})
