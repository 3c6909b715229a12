"""Converts a form for a person into a question for each field, and one for the action."""

import re

from ....shim.core.loose import as_case
from ...result import Json
from ..app import SOURCE, TIMEOUT
from ..converter import Converter, Exit, Exits
from ..fields import as_flag, as_list, as_object, as_objects, as_text
from ..texts import EMPTY, Piece
from ..values import Output, Value

_FIELD = re.compile(r"\{\{#\$output\.(\w+)#\}\}")
_FILE_OUTPUTS = {
    "file": Output("", "file", nullable=True, formula="None"),
    "file-list": Output("", "array[file]", formula="[]"),
}


def are_distinct(texts: list[str]) -> bool:
    """Says whether a canvas, which matches answers loosely, can tell all of these apart."""
    cases = [as_case(text) for text in texts]
    return all(cases) and len(set(cases)) == len(cases)


class HumanInput(Converter):
    def handles(self) -> list[str]:
        return list(self._titles) or [SOURCE]

    def outputs(self) -> dict[str, Output]:
        self._fields = {
            as_text(field.get("output_variable_name")): field
            for field in as_objects(self.data.get("inputs"))
        }
        self._outputs = {
            name: _FILE_OUTPUTS.get(as_text(field.get("type")))
            or Output(self.new_key(name), "string")
            for name, field in self._fields.items()
        }
        self._key, ids, titles = (
            self.new_key("action"),
            list(self._titles),
            list(self._titles.values()),
        )
        self._choices = (
            titles
            if are_distinct(titles)
            else [f"{number}. {title}" for number, title in enumerate(titles, 1)]
        )
        for name, values in (("__action_id", ids), ("__action_value", titles)):
            table = dict(zip(self._choices, values, strict=True))
            formula = "" if values == self._choices else f"{table!r}[{{0}}]"
            self._outputs[name] = Output(self._key, "string", formula=formula)
        self._outputs["__rendered_content"] = Output(self.new_key("form"), "string")
        return self._outputs

    def draw(self) -> Exits | None:
        if any(edge[:2] == (self.node.id, TIMEOUT) for edge in self.context.app.edges):
            self.note(
                "not carried over",
                "its timeout: a `human` node waits until it is answered, so the timeout's branch is never taken",
            )
        # Only the first question shows the form.
        form: list[Piece] = [*self._form(is_filled=False), "\n\n"]
        defaults: Json = {}
        for name, field in self._fields.items():
            if not (key := self._outputs[name].key):
                self.note("not carried over", "a field for files, which stays empty")
                continue
            if default := self._ask_for(name, field, form):
                defaults[key] = f"exact({key}) or {default}"
            form = []
        self._ask(
            [*form, f"{self.node.title}: what is to be done?"],
            self._key,
            self._choices,
            self.node.title,
        )
        if defaults:
            self.add("custom", {"assign": defaults}, f"Defaults for {self.node.title}")
        if self.is_read("__rendered_content"):
            template = self.template_of(self._form(is_filled=True), "answer") or EMPTY
            config = {
                "template": template,
                "outputKey": self._outputs["__rendered_content"].key,
            }
            self.add("template", config, f"Text of {self.node.title}")
        if len(self._titles) < 2:
            return {self.handles()[0]: self.open_exits}
        last = self.drawn[-1].id
        *tested, (other, other_choice) = zip(self._titles, self._choices, strict=True)
        exits = {
            id_: [Exit(last, condition=f"{self._key} == {choice!r}")]
            for id_, choice in tested
        }
        return exits | {other: [Exit(last, label=other_choice)]}

    @property
    def _titles(self) -> dict[str, str]:
        """Returns the title of each action, by its id."""
        actions = as_objects(self.data.get("user_actions"))
        return {
            as_text(a.get("id")): as_text(a.get("title")) or as_text(a.get("id"))
            for a in actions
        }

    def _form(self, is_filled: bool) -> list[Piece]:
        pieces: list[Piece] = []
        for index, part in enumerate(
            _FIELD.split(as_text(self.data.get("form_content")))
        ):
            if index % 2 == 0:
                pieces += self.pieces(part)
            elif is_filled and (output := self._outputs.get(part)):
                pieces.append(
                    Value((self.node.id, part), output, output.type, output.nullable)
                )
            else:
                pieces.append(f"[{part}]")
        return pieces

    def _ask_for(self, name: str, field: Json, form: list[Piece]) -> str:
        """Draws the question for a field, and returns the expression for its default, if any."""
        question, choices = [*form, f"{name}:"], []
        options, default = (
            as_object(field.get("option_source")),
            as_object(field.get("default")),
        )
        if options.get("type") == "variable":
            self.note(
                "differs",
                "the options that a variable gives are shown, but any answer is taken",
            )
            question += ["\n", self.read(options.get("selector"))]
        else:
            choices = list(
                {
                    as_case(text): text
                    for text in map(as_text, as_list(options.get("value")))
                    if as_case(text)
                }.values()
            )
        text = as_text(default.get("value"))
        if default.get("type") == "variable":
            text = (
                "{{#" + ".".join(map(as_text, as_list(default.get("selector")))) + "#}}"
            )
        if text:
            question += ["\nAn empty answer keeps this: ", *self.pieces(text)]
        expression = self.expression(text) if text else ""
        self._ask(
            question, self._outputs[name].key, choices, f"{self.node.title}: {name}"
        )
        return expression

    def _ask(
        self, question: list[Piece], key: str, choices: list[str], label: str
    ) -> None:
        prompt = self.in_file_if_long(self.template_of(question, "answer"))
        self.add(
            "human",
            {
                "prompt": prompt,
                "choices": choices,
                "ask": self._who(),
                "outputKey": key,
            },
            label,
        )

    def _who(self) -> str:
        """A form in the web app is for its user. One that is only sent elsewhere is for a reviewer."""
        methods = as_objects(self.data.get("delivery_methods"))
        types = {
            as_text(method.get("type"))
            for method in methods
            if as_flag(method.get("enabled"), default=True)
        }
        if types - {"webapp"}:
            self.note(
                "not carried over", "sending its form by email or to another channel"
            )
        return "reviewer" if types and "webapp" not in types else "user"
