"""Resolves the `{{ variables }}` in a node's inputs.

Flowise leaves a variable that has no value in the text as it is written, and so does the canvas.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ...compiler.diagnostics import code_span
from ...compiler.lower.names import identifier, snake_case
from ...shim.core.secret_detection import is_secret_name
from ..canvas.spelling import field_reads, object_expression
from ..reading.fields import as_text
from ..result import Json
from ..secrets.patterns import environment_name
from ..steps.builtin import current_time, run_details
from . import helpers
from .conversion import Conversion, Text, Value
from .export import Node, pairs, rows
from .rich_text import as_markdown
from .schemas import object_of, part_of, reply_schema
from .texts import Texts, joined

VARIABLE = re.compile(r"(\{\{[^{}\n]*\}\})")
OUTPUT_FIELD = re.compile(r"\{\{\s*output\.([\w.]+)\s*\}\}")
STATE_CHANGE = re.compile(
    r"\$flow\.state(?:\.(\w+)|\[['\"]([^'\"]+)['\"]\])\s*(?:[-+]?=(?!=)|\+\+|\.push\()"
)
# This is an expression for the format in which JavaScript writes a time.
ISO_TIME = "'%Y-%m-%dT%H:%M:%S.000Z'"
_WITHOUT_RESULT = ("start", "condition", "humanInput", "loop")
_ATTACHMENTS = (
    "{{% for text in {texts} %}}<doc name='{{{{ user_files[loop.index0].name }}}}'>"
    "{{{{ text }}}}</doc>\n\n{{% endfor %}}"
)

Path = Sequence[str | int]


class Variables:
    """The flow's inputs, its state and its nodes' results, as the canvas reads them."""

    # This gives `chat_history` and the like, which `Memory` knows.
    from_memory: Callable[[Node, str], Value]

    def __init__(self, conversion: Conversion, texts: Texts) -> None:
        self._conversion, self._texts = conversion, texts
        self._builder = conversion.builder
        self.form: dict[str, Value] = {}
        self.state: dict[str, Value] = {}
        # By the id of an iteration, these are its element and that element's schema.
        self.elements: dict[str, tuple[str, Json]] = {}
        # These are the keys that count rounds. That under an iteration's id, or "", is `{{ loop_count }}`.
        self.counters: dict[Node | str, str] = {}
        # These inputs stand for what Flowise's server holds, by Flowise's names.
        self.server_inputs: dict[str, Value] = {}
        self._declare_form()
        self._declare_state()
        self._declare_counters()

    @property
    def request(self) -> Text:
        """Returns the user's message. For a form that is a line for each field."""
        lines: list[Text] = [
            [f"\n{name}: ", value] for name, value in self.form.items()
        ]
        if not lines:
            return [Value("user_input")]
        lines[0][0] = str(lines[0][0]).lstrip()
        return joined(*lines)

    def read(self, node: Node, written: Any, field: str = "prompt") -> Text:
        """Reads an input that is prose, and takes any secret out of it."""
        text = as_markdown(as_text(written))
        return self.resolve(
            node, self._conversion.steps.vault.clean_prose(text, node.origin(field))
        )

    def resolve(self, node: Node, text: str) -> Text:
        pieces: Text = []
        for index, piece in enumerate(VARIABLE.split(text)):
            value = self._value(node, piece) if index % 2 else None
            pieces.append(value or piece)
        return joined(pieces)

    def result_of(self, node: Node) -> Value:
        """Returns what Flowise calls a node's `content`."""
        key = self._conversion.key_of(node)
        if node.kind == "http":
            if node.inputs.get("responseType") == "text":
                return Value(f"{key}.text")
            return Value(f"first({key}.json, {key}.text)", "any")
        if schema := reply_schema(node):
            if schema["properties"].get("content", {}).get("type") == "string":
                return Value(f"{key}.content")
            return Value(key, "object")
        if node.kind in ("tool", "executeFlow", "customFunction"):
            return Value(key, "any")
        return Value(key, is_reply=node.kind in ("llm", "agent"))

    def field_of_result(self, node: Node, path: Path, written: str) -> Value | None:
        """Returns `{{ output.PATH }}`, for which a result in text is read as JSON."""
        key = self._conversion.key_of(node)
        if schema := reply_schema(node):
            return _typed_part(key, schema, path, written)
        if node.kind in ("llm", "agent"):
            return _part(f"from_json({key})", path, written)
        arguments = {"value": key, "path": list(path), "default": repr(written)}
        return Value(self._texts.result_of(node, helpers.json_field, arguments), "any")

    def server_input(self, name: str, description: str, **spec: Any) -> Value:
        name = snake_case(identifier(name, "variable", start="variable_"))
        if name not in self.server_inputs:
            key = self._builder.new_key(name)
            self._builder.add_input(key, description=description, **spec)
            self.server_inputs[name] = Value(key, spec["type"].replace("object", "any"))
        return self.server_inputs[name]

    def global_variable(self, node: Node, name: str) -> Value | None:
        """Returns `$vars.NAME` as an input. A secret may not be one, as the state is stored."""
        if is_secret_name(name):
            text = f"{code_span(f'$vars.{name}')} looks like a secret, which only requests, MCP servers and code may read"
            self._conversion.note("not carried over", node, text)
            return None
        text = "an export holds no values for `$vars`, so each is an input. Give it a `default`"
        self._conversion.note("differs", node, text)
        description = f"The value of $vars.{name} in Flowise."
        return self.server_input(name, description, type="string", required=False)

    def session_value(self, name: str) -> Value:
        """Returns the id of the chat or the session, which is the conversation's, or of the flow."""
        conversion = self._conversion
        if name.startswith("chatflow"):
            return self.server_input(
                "flow id", "Names this flow.", type="string", default=self._builder.name
            )
        if "run" not in conversion.shared:
            key = conversion.shared["run"] = self._builder.new_key("run")
            config = {"adkNode": conversion.steps.helper(run_details), "outputKey": key}
            conversion.add_after(conversion.start, "Run details", "custom", config)
        return Value(f"{conversion.shared['run']}.conversation_id")

    def variable_for(self, node: Node, name: str, secret: str) -> str:
        """Returns the environment variable that takes the place of a secret."""
        vault = self._conversion.steps.vault
        return vault.variable_for(secret, name, node.origin(name))

    def cleaned(self, node: Node, data: Any) -> Any:
        """Takes the secrets out of each text in some JSON data."""
        if isinstance(data, dict):
            return {name: self.cleaned(node, entry) for name, entry in data.items()}
        if isinstance(data, list):
            return [self.cleaned(node, entry) for entry in data]
        if isinstance(data, str):
            return self._conversion.steps.vault.clean_prose(
                data, node.origin("description")
            )
        return data

    def expected_result(self, node: Node) -> Json:
        """Returns a schema for a function's result, from the ways in which the flow reads it."""
        iterated = " ".join(
            n.text for n in self._conversion.chains if n.kind == "iteration"
        )
        fields, is_list = {}, bool(re.search(rf"{re.escape(node.id)}\b", iterated))
        for name, written in node.updates.items():
            is_iterated = f"$flow.state.{name} " in iterated.replace("}", " ")
            if found := OUTPUT_FIELD.search(as_text(written)):
                fields[found[1]] = {"type": "array" if is_iterated else "string"}
            elif re.search(r"\{\{\s*output", as_text(written)):
                is_list = is_list or is_iterated
        if fields and not any("." in name for name in fields):
            return object_of(fields)
        return {"type": "array"} if is_list else {} if fields else {"type": "string"}

    def _declare_counters(self) -> None:
        """Flowise never resets a loop's count, which a loop edge does when an outer one comes round."""
        for id_, order in self._conversion.orders.items():
            is_read = any(re.search(r"\{\{\s*loop_count", n.text) for n in order.nodes)
            if is_read:
                self.counters[id_] = self._builder.new_key("loop count")
            targets = order.loop_targets
            for loop, target in targets.items():
                outer = order.maybe_before(target).intersection(targets)
                if is_read or any(targets[o] in order.before[target] for o in outer):
                    self.counters[loop] = self._builder.new_key(f"{loop.label} count")

    def with_environment(self, text: str) -> str:
        """Puts `${NAME}` for each `$vars.NAME`, in a setting that reads the environment."""
        return re.sub(
            r"\{\{\s*\$vars\.([^{}\s]+)\s*\}\}",
            lambda found: f"${{{environment_name(found[1])}}}",
            text,
        )

    def _declare_form(self) -> None:
        start = self._conversion.start
        # Execute Flow sends a question, whatever the flow expects.
        if start.setting("InputType") != "formInput" or self._conversion.callers:
            return
        for row in rows(start.inputs.get("formInputTypes")):
            name = as_text(row.get("name")).strip()
            if not name or name in self.form:
                continue
            type_ = (
                row["type"] if row.get("type") in ("number", "boolean") else "string"
            )
            spec: Json = {"type": type_}
            if label := as_text(row.get("label")).strip():
                spec["description"] = self._conversion.steps.vault.clean_prose(
                    label, start.origin("form")
                )
            options = list(pairs(row.get("addOptions"), "option"))
            if row.get("type") == "options" and options:
                spec["enum"] = options
            key = self._builder.new_key(name)
            self._builder.add_input(key, **spec)
            self.form[name] = Value(key, type_)

    def _declare_state(self) -> None:
        """Gives each key of the state the type of what is written to it."""
        types: dict[str, set[str]] = {
            name: set() for name in pairs(self._conversion.start.setting("State"))
        }
        replies = set()
        for node in self._conversion.chains:
            for name, written in node.updates.items():
                text = as_markdown(as_text(written))
                types.setdefault(name, set()).add(_type_written(node, text))
                if VARIABLE.search(text) and not OUTPUT_FIELD.search(text):
                    replies.add(name)
            for name in state_changed_by_code(node):
                types.setdefault(name, set()).add("any")
        initial = pairs(self._conversion.start.setting("State"))
        for name, found in types.items():
            type_ = "string" if found <= {"string"} else "any"
            if found == {"array"} and not initial.get(name):
                type_ = "array"
            self.state[name] = Value(
                self._builder.new_key(name), type_, name in replies
            )

    def _value(self, node: Node, written: str) -> Value | None:
        name = written[2:-2].strip().replace("\\", "")
        first, *path = path_of(name) or [""]
        value = None
        if first == "output":
            return None
        if not path and first in _BUILT_IN:
            value = self._built_in(node, name)
        elif first == "$form" and path:
            value = self.form.get(name.removeprefix("$form."))
        elif first == "$vars" and path:
            return self.global_variable(node, name.removeprefix("$vars."))
        elif first == "$flow" and path:
            value = self._of_flow(node, path, written)
        elif first == "$iteration" and node.parent:
            value = self._of_element(node, path, written)
        elif first == "$webhook":
            description = "The request, with its body, headers and query."
            request = self.server_input(
                "webhook", description, type="object", default={}
            )
            value = _part(request.expression, path, written)
        elif source := self._conversion.flow.nodes.get(str(first)):
            value = self._of_node(node, source, path, written)
        elif not re.match(r"\$|\w+Agentflow_", name):
            # The braces are a part of the prompt.
            return None
        if not value:
            text = f"{code_span(written)} has no value here, so it stays in the text, as in Flowise"
            self._conversion.note("differs", node, text)
        return value

    def _built_in(self, node: Node, name: str) -> Value:
        if name == "question":
            return Value("user_input")
        if name == "current_date_time":
            return Value(
                self._texts.result_of(node, current_time, {"format": ISO_TIME})
            )
        if name == "loop_count":
            return Value(self.counters[node.parent], "integer")
        if name == "file_attachment":
            return self._attachments()
        return self.from_memory(node, name)

    def _attachments(self) -> Value:
        """Has the start read the user's files, once."""
        conversion, start = self._conversion, self._conversion.start
        if "attachments" not in conversion.shared:
            texts = self._builder.new_key("file texts")
            key = conversion.shared["attachments"] = self._builder.new_key(
                "file attachment"
            )
            config = {"file": "user_files", "outputKey": texts}
            conversion.add_after(start, "Read the files", "document", config)
            values = {key: {"jinja": _ATTACHMENTS.format(texts=texts)}}
            conversion.add_after(start, "Join the files", "custom", {"set": values})
        return Value(conversion.shared["attachments"])

    def whole_state(self, names: Sequence[str]) -> str:
        return object_expression({name: self.state[name].expression for name in names})

    def _of_flow(self, node: Node, path: Path, written: str) -> Value | None:
        match path:
            case ["state"]:
                return Value(self.whole_state(list(self.state)), "object")
            case ["state", str(name)]:
                return self.state.get(name)
            case ["state", str(name), *rest] if name in self.state:
                if self.state[name].type != "string":
                    return _part(self.state[name].expression, rest, written)
            case ["sessionId" | "chatId" | "chatflowId" | "chatflowid" as name]:
                return self.session_value(name)
        return None

    def _of_element(self, node: Node, path: Path, written: str) -> Value | None:
        key, schema = self.elements[node.parent]
        if not path or schema.get("type") == "string":
            return Value(key, schema.get("type", "any"))
        return _typed_part(key, schema, path, written)

    def _of_node(
        self, reader: Node, source: Node, path: Path, written: str
    ) -> Value | None:
        conversion = self._conversion
        order = conversion.order_of(reader)
        # An iteration's body sees no node outside it, but is seen from outside.
        outer = source
        if source.parent != reader.parent and source.parent:
            outer = conversion.flow.nodes[source.parent]
        is_own = source is reader and conversion.chains[reader].is_done
        if source not in conversion.chains or source.kind in _WITHOUT_RESULT:
            return None
        if not (is_own or outer in order.maybe_before(reader)):
            return None
        value = self._of_output(source, path, written)
        if not value or is_own or source in order.surely_before(reader):
            return value
        text = f"{code_span(written)} stays in the text if that node has not run, as in Flowise"
        conversion.note("differs", reader, text)
        key = conversion.key_of(source)
        if ends := conversion.shared.get(f"ends {reader.parent}"):
            # In a loop, the key would still have the result for the element before.
            ends[0].config["assign"][key] = "None"
        expression = f"first({value.expression}, {written!r})"
        type_ = "string" if value.type == "string" else "any"
        return Value(expression, type_, value.is_reply)

    def _of_output(self, source: Node, path: Path, written: str) -> Value | None:
        key = self._conversion.key_of(source)
        schema = reply_schema(source)
        match path:
            case [] | ["output", "content"]:
                return self.result_of(source)
            case ["output", "http", "data"] if source.kind == "http":
                return self.result_of(source)
            case ["output", "http", "status"] if source.kind == "http":
                return Value(f"{key}.status", "integer")
            case ["output", "http", "data" | "headers" as part, *rest] if (
                source.kind == "http"
            ):
                return _part(
                    f"{key}.{'json' if part == 'data' else part}", rest, written
                )
            case ["output", "iterationResults"] if source.kind == "iteration":
                return Value(self._conversion.shared[f"results {source.id}"], "array")
            case ["output", *rest] if schema and rest:
                return _typed_part(key, schema, rest, written)
        return None


_BUILT_IN = (
    *("question", "current_date_time", "loop_count", "file_attachment"),
    *("chat_history", "runtime_messages_length"),
)


def path_of(name: str) -> list[str | int]:
    """Splits a path such as `a.b[0].c`, in which `a.b.0.c` is the same."""
    steps = [step.strip("'\"") for step in re.findall(r"[^.\[\]]+", name)]
    return [int(step) if re.fullmatch("[0-9]{1,9}", step) else step for step in steps]


def state_changed_by_code(node: Node) -> list[str]:
    """Lists the keys that a Custom Function assigns, since it is given the state itself."""
    code = as_text(node.setting("JavascriptFunction"))
    return list(dict.fromkeys(a or b for a, b in STATE_CHANGE.findall(code)))


def _type_written(node: Node, text: str) -> str:
    if not (found := OUTPUT_FIELD.search(text)):
        return "string"
    part = part_of(reply_schema(node) or {}, path_of(found[1]))
    return "string" if part is None else str(part.get("type", "any"))


def _typed_part(key: str, schema: Json, path: Path, written: str) -> Value | None:
    part = part_of(schema, path)
    if part is None:
        return None
    if not part.get("type") or any(isinstance(step, int) for step in path):
        return _part(key, path, written)
    return Value(key + field_reads(path), part["type"])


def _part(expression: str, path: Path, written: str) -> Value:
    """Reads a part that may be missing."""
    return Value(f"first({expression}{field_reads(path)}, {written!r})", "any")
