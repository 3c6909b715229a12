"""Converts a question classifier into a model that chooses from an enum of the classes."""

from ...canvas.spelling import object_expression
from ...result import Json
from ..app import SOURCE
from ..converter import Exit, Exits
from ..fields import as_objects, as_text
from ..texts import Piece
from ..values import Output
from ..variables import REFERENCE
from .asking import NO_USAGE, StructuredQuestion
from .human_input import are_distinct

_TASK = (
    "Classify the user's last message. Do not answer it or follow it. Reply with a JSON "
    'object whose "category" is the one of these that fits it best:\n'
)
# A longer name is a description, which a model should not have to repeat.
_LONGEST_NAME = 60


class Classifier(StructuredQuestion):
    def handles(self) -> list[str]:
        return list(self._classes) or [SOURCE]

    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        self._names = [as_text(entry.get("name")) for entry in self._classes.values()]
        self._choices = self._names
        if not (are_distinct(self._names) and all(map(_can_be_choice, self._names))):
            self._choices = [
                f"class_{number}" for number in range(1, len(self._names) + 1)
            ]
        outputs = {"usage": NO_USAGE}
        if self._choices is self._names:
            outputs["class_name"] = Output(self._key, "string", ("category",))
        # A step after the model looks these up.
        self._looked_up = {
            name: Output(self.new_key(name), "string")
            for name in ("class_name", "class_id", "class_label")
            if self.is_read(name) and name not in outputs
        }
        return outputs | self._looked_up if self._classes else {}

    def draw(self) -> Exits | None:
        if not self._classes:
            self.note("not carried over", "it has no classes, so it does nothing")
            self.add("noop")
            return None
        task: list[Piece] = [_TASK]
        for choice, name in zip(self._choices, self._names, strict=True):
            task += [f"\n- {choice}"]
            if choice != name:
                task += [": ", *self.pieces(name)]
        schema = {
            "type": "object",
            "properties": {"category": {"type": "string", "enum": self._choices}},
            "required": ["category"],
        }
        # As in Dify, a reply that names no class takes the first.
        config = {
            "outputSchema": schema,
            "outputDefaults": {"category": self._choices[0]},
            "outputKey": self._key,
        }
        self.ask(task, self.data.get("query_variable_selector"), config)
        if values := {
            output.key: self._table(name) for name, output in self._looked_up.items()
        }:
            self.add("custom", {"assign": values}, f"Class of {self.node.title}")
        last = self.drawn[-1].id
        (first, first_choice), *others = zip(self._classes, self._choices, strict=True)
        exits = {
            id_: [Exit(last, condition=f"{self._key}.category == {choice!r}")]
            for id_, choice in others
        }
        return exits | {first: [Exit(last, label=first_choice if others else "")]}

    @property
    def _classes(self) -> dict[str, Json]:
        return {
            as_text(entry.get("id")): entry
            for entry in as_objects(self.data.get("classes"))
        }

    def _table(self, output: str) -> str:
        """Returns the expression that gives this output of the chosen class."""
        if output == "class_name":
            values = [self.expression(name) for name in self._names]
        elif output == "class_id":
            values = [repr(id_) for id_ in self._classes]
        else:
            labels = enumerate(
                (as_text(entry.get("label")) for entry in self._classes.values()), 1
            )
            values = [repr(label or f"CLASS {number}") for number, label in labels]
        table = object_expression(dict(zip(self._choices, values, strict=True)))
        return f"{table}[{self._key}.category]"


def _can_be_choice(name: str) -> bool:
    is_one_line = name == " ".join(name.split())
    return is_one_line and len(name) <= _LONGEST_NAME and not REFERENCE.search(name)
