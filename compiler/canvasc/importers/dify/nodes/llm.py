"""Converts an llm node, which is sent exactly its own messages."""

from typing import Any

from ...result import Json
from ..converter import Converter
from ..fields import as_flag, as_number, as_object, as_objects, as_text
from ..helpers.history import history_lines
from ..helpers.reasoning import split_reasoning
from ..jinja_texts import jinja_template
from ..models import model_config
from ..schemas import enforceable
from ..texts import EMPTY, Jinja, Piece, Template
from ..values import Output, Value

_CONTEXT = "{{#context#}}"
# Dify's window has this many places if it is turned off.
_LARGEST_WINDOW = 500
_PASSAGES = (
    "{% filter trim %}{% for passage in VALUE %}"
    "{% if passage is string %}{{ passage }}{% else %}"
    "{{ passage.summary ~ '\\n' if passage.summary }}{{ passage.content }}"
    "{% endif %}\n{% endfor %}{% endfilter %}"
)


def history_of(memory: Any) -> int:
    """Returns how many earlier turns a node's `memory` sends."""
    if not as_object(memory):
        return 0
    window = as_object(memory.get("window"))
    size = as_number(window.get("size")) if as_flag(window.get("enabled")) else None
    # The turn under way takes one place in the window.
    return max(int(size or _LARGEST_WINDOW) - 1, 0)


def attachments(converter: Converter) -> list[str]:
    """Returns the `attach` for a node's `vision` setting."""
    vision = as_object(converter.data.get("vision"))
    if not as_flag(vision.get("enabled")):
        return []
    selector = as_object(vision.get("configs")).get("variable_selector")
    return _files_in(
        [converter.read(["sys", "files"] if selector is None else selector)]
    )


def _files_in(pieces: list[Piece]) -> list[str]:
    return [
        piece.or_null
        for piece in pieces
        if isinstance(piece, Value) and piece.type in ("file", "array[file]")
    ]


class Llm(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key, self._schema = self.new_key(), self._output_schema()
        text = Output(self._key, "string")
        reasoning = Output("", "string", formula="''")
        outputs = {}
        if self._schema:
            outputs["structured_output"] = Output(
                self._key, "object", schema=self._schema
            )
            text = Output(
                self.new_key("text") if self.is_read("text") else "", "string"
            )
        elif self.data.get("reasoning_format") == "separated":
            key = self.new_key("parts")
            text = Output(key, "string", ("text",))
            reasoning = Output(key, "string", ("reasoning",))
        self._text = text
        # A canvas has no place for these two.
        outputs["usage"] = Output("", "object", nullable=True, formula="None")
        outputs["finish_reason"] = Output("", "string", nullable=True, formula="None")
        return outputs | {"text": text, "reasoning_content": reasoning}

    def draw(self) -> None:
        self._attach: list[str] = []
        messages = self._messages()
        if not messages:
            self.note("to do", "its prompt is empty, so it fails, as in Dify")
            messages = [{"role": "user", "content": EMPTY}]
        for name in filter(self.is_read, ("usage", "finish_reason")):
            self.note("not carried over", f"its output `{name}` is null")
        is_chat = not isinstance(self.data.get("prompt_template"), dict)
        history = history_of(self.data.get("memory")) if is_chat else 0
        model, origin = self.data.get("model"), self.node.origin("model")
        config = {
            "modelConfig": model_config(
                self.builder, origin, model, has_schema=bool(self._schema)
            ),
            "messages": messages,
            "history": history or None,
            "attach": list(dict.fromkeys(self._attach + attachments(self))),
            "outputSchema": self._schema,
            "allowEmpty": None if self._schema else True,
            "outputKey": self._key,
        }
        self.add("llm", config)
        self._draw_text()

    def _draw_text(self) -> None:
        """Draws what makes the output `text`, where that is not the reply itself."""
        key, title = self._text.key, self.node.title
        if self._schema and key:
            config: Json = {"template": f"{{{self._key}}}", "outputKey": key}
            self.add("template", config, f"{title} as text")
        elif self._text.path:
            config = {
                "function": self.steps.helper(split_reasoning),
                "arguments": {"reply": self._key},
                "outputKey": key,
            }
            self.add("custom", config, f"{title} without reasoning")

    def _output_schema(self) -> Json | None:
        is_on = self.data.get("structured_output_enabled")
        is_on = is_on or self.data.get("structured_output_switch_on")
        schema = as_object(as_object(self.data.get("structured_output")).get("schema"))
        if not (as_flag(is_on) and schema):
            return None
        schema, is_cut = enforceable(schema)
        if is_cut:
            self.note(
                "differs", "what canvasc cannot enforce is left out of its schema"
            )
        return schema

    def _messages(self) -> list[Json]:
        written, memory = (
            self.data.get("prompt_template"),
            as_object(self.data.get("memory")),
        )
        query = as_text(memory.get("query_prompt_template")) or "{{#sys.query#}}"
        entries = as_objects(written)
        if isinstance(written, dict):
            prompt = self.in_file_if_long(self._completion_prompt(written, memory))
            return [{"role": "user", "content": prompt or EMPTY}]
        if memory:
            entries = [*entries, {"role": "user", "text": query}]
        messages = []
        for entry in entries:
            role = as_text(entry.get("role")).lower()
            role = role if role in ("system", "assistant") else "user"
            if content := self._content(entry):
                name = "" if role == "system" else role
                messages.append(
                    {"role": role, "content": self.in_file_if_long(content, name)}
                )
        return messages

    def _completion_prompt(self, written: Json, memory: Json) -> Template:
        """A completion model has one prompt, which holds the query and the history too."""
        history: Piece = ""
        query: list[Piece] = []
        if memory:
            history = self._history_lines(memory)
            # Dify does not fill in the query's template for such a model.
            template = as_text(memory.get("query_prompt_template"))
            query = [template or self.read(["sys", "query"]), "\n"]
        if written.get("edition_type") == "jinja2":
            pieces = self._jinja_with_history(written, history)
            return self.template_of([*query, *pieces], "prompt")
        first, *others = as_text(written.get("text")).split("#histories#")
        pieces = self._pieces(first)
        for text in others:
            pieces += [history, *self._pieces(text)]
        if not others:
            pieces = [history, "\n", *pieces]
        return self.template_of([*query, *pieces], "prompt")

    def _jinja_with_history(self, written: Json, history: Piece) -> list[Piece]:
        """Dify puts the history in after it has rendered the Jinja, so a node renders that first."""
        key = self.new_key("prompt")
        template = self.in_file_if_long(self._content(written), exact=True) or EMPTY
        config = {"template": template, "outputKey": key}
        self.add("template", config, f"Prompt for {self.node.title}")
        if "#histories#" not in as_text(written.get("jinja2_text")):
            return [history, "\n", Value((), Output(key, "string"), "string", False)]
        lines = history.plain if isinstance(history, Value) else "''"
        return [Jinja(f"{{{{ {key} | replace('#histories#', {lines}) }}}}")]

    def _history_lines(self, memory: Json) -> Value:
        """Draws the step that writes the history, and returns its result."""
        key, names = self.new_key("history"), as_object(memory.get("role_prefix"))
        prefixes = as_text(names.get("user")), as_text(names.get("assistant"))
        label = f"History for {self.node.title}"
        step = self.add("custom", {"outputKey": key}, label)

        def write_step() -> None:
            answers = [n.id for n in self.builder.nodes.values() if n.type == "answer"]
            arguments = f"history, {answers!r}, {history_of(memory)}, {prefixes!r}"
            code = (
                "def step(state, history):\n"
                f"    return {{'result': {self.steps.name_of(history_lines)}({arguments})}}"
            )
            step.config["function"] = self.steps.function(label, code)

        self.context.after_drawing.append(write_step)
        return Value((self.node.id, "history"), Output(key, "string"), "string", False)

    def _content(self, entry: Json) -> Template:
        if entry.get("edition_type") == "jinja2":
            variables = as_object(self.data.get("prompt_config")).get(
                "jinja2_variables"
            )
            source = as_text(entry.get("jinja2_text"))
            return jinja_template(self, source, variables, missing="fails")
        template = self.template_of(self._pieces(as_text(entry.get("text"))), "prompt")
        return "" if isinstance(template, str) and template.isspace() else template

    def _pieces(self, text: str) -> list[Piece]:
        """Splits a prompt, and attaches the files that it names."""
        first, *others = text.split(_CONTEXT)
        pieces = self.pieces(first)
        for other in others:
            pieces += [self._context(), *self.pieces(other)]
        self._attach += _files_in(pieces)
        return pieces

    def _context(self) -> Piece:
        """Returns what stands for `{{#context#}}`, which is empty if its value is missing."""
        settings = as_object(self.data.get("context"))
        if not as_flag(settings.get("enabled")):
            return ""
        value = self.read(settings.get("variable_selector"))
        read = value.jinja_or_null
        if value.presence == "never":
            return ""
        if value.type == "string":
            return Jinja(f"{{{{ {read} or '' }}}}") if value.may_be_missing else value
        writer = self.context.app.nodes.get(value.selector[0])
        items = f"({read} or [])" if value.nullable or value.may_be_missing else read
        if writer and writer.type == "knowledge-retrieval":
            return Jinja(
                f"{{{{ {items} | map(attribute='content') | join('\\n') | trim }}}}"
            )
        if value.type == "array[string]":
            return Jinja(f"{{{{ {items} | join('\\n') | trim }}}}")
        if value.type == "any":
            passages = _PASSAGES.replace("VALUE", read)
            return Jinja(
                f"{{% if {read} is string %}}{{{{ {read} }}}}"
                f"{{% elif {read} is sequence and {read} is not mapping %}}{passages}{{% endif %}}"
            )
        if value.type in ("array[object]", "array[any]"):
            return Jinja(_PASSAGES.replace("VALUE", items))
        return ""
