"""The base class of the converters, each of which draws one type of Dify's nodes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...compiler.limits import MAX_EXPRESSION_LENGTH
from ..canvas.builder import CanvasBuilder
from ..canvas.graph import CanvasNode
from ..result import ImportResult, Json, NoteKind
from ..steps.file import StepsFile
from .app import SOURCE, App, Node
from .fields import as_selector, as_text
from .schedule import Schedule
from .texts import Piece, Style, Template, expression_of, template_of
from .values import Output, Value
from .variables import REFERENCE, Variables

# A longer text is a template, which leaves room for the expression around it.
_LONGEST_EXPRESSION = MAX_EXPRESSION_LENGTH // 4
# An error strategy adds these outputs to a node of any type.
ERROR_OUTPUTS = {"error_message", "error_type"}


class Exit(NamedTuple):
    """An exit is an edge that has no target yet. `CanvasBuilder.add_edge` has its fields."""

    source: str
    handle: str = ""
    label: str = ""
    condition: str = ""


# These are a node's exits by Dify's handle. Without an entry, the handle is never taken.
Exits = dict[str, list[Exit]]


class Body(NamedTuple):
    """This is the drawn body of a container. Its paths end at `ends`."""

    entry: str
    ends: list[Exit]


@dataclass
class Context:
    """This is what all the converters of one app share."""

    app: App
    # The canvas will be saved in this folder.
    folder: Path
    builder: CanvasBuilder
    steps: StepsFile
    # This imports the export of a workflow that the app uses as a tool.
    import_tool: Callable[[Path], ImportResult]
    # These are the exports of the apps that use this one as a tool.
    callers: tuple[Path, ...]
    # This has what is made once for several nodes, such as the function of a tool.
    shared: dict[Hashable, Any] = field(default_factory=dict)
    schedule: Schedule = field(init=False)
    variables: Variables = field(init=False)
    # This draws the nodes inside a container of Dify's, with the canvas's node as parent.
    draw_body: Callable[[Node, str], Body] = field(init=False)
    # These are called once every node has been drawn, and so has its id.
    after_drawing: list[Callable[[], None]] = field(default_factory=list)


class Converter:
    """One converter is made for each node, and its methods are called in this order:

    1. `handles`, in which only the node's own data may be used.
    2. `outputs`, after that of each node before it, and a container's before its body's.
    3. `late_outputs` of a container, after the `outputs` of its body.
    4. `draw`, when every output of the app is known.
    """

    def __init__(self, node: Node, context: Context) -> None:
        self.node, self.data, self.context = node, node.data, context
        self.builder, self.steps = context.builder, context.steps
        # This is the id of the canvas's container that the node is drawn in.
        self.parent = ""
        # These are the canvas's nodes that it has drawn. Edges lead to the first of them.
        self.drawn: list[CanvasNode] = []
        # `add` continues from these.
        self.open_exits: list[Exit] = []

    def handles(self) -> list[str]:
        """Returns the handles among which the node chooses one."""
        return [SOURCE]

    def outputs(self) -> dict[str, Output]:
        """Returns the node's outputs by Dify's names for them."""
        return {}

    def late_outputs(self) -> dict[str, Output]:
        """Returns a container's outputs whose types depend on its body."""
        return {}

    def draw(self) -> Exits | None:
        """Draws the node with `add`. None means that `source` leaves from the last one."""
        raise NotImplementedError

    def add(
        self,
        type_: str,
        config: Json | None = None,
        label: str = "",
        after: Sequence[Exit] | None = None,
    ) -> CanvasNode:
        """Draws a node after the previous one, or `after` these exits.

        Its label is the title of Dify's node, unless another is given.
        """
        node = self.builder.add_node(
            label or self.node.title, type_, config, parent=self.parent
        )
        for exit_ in self.open_exits if after is None else after:
            connect(self.builder, exit_, node.id)
        self.drawn.append(node)
        self.open_exits = [Exit(node.id)]
        return node

    def new_key(self, name: str = "") -> str:
        """Returns a new key that is named after the node, and perhaps one of its outputs."""
        return self.builder.new_key(f"{self.node.title} {name}")

    def is_read(self, name: str) -> bool:
        """Says whether any node reads this output, which otherwise need not be made."""
        return self.context.variables.is_read(self.node.id, name)

    def names_read(self) -> set[str]:
        """Returns the outputs that any node names, but for those of an error strategy."""
        names = self.context.variables.names_read(self.node.id)
        return {*names} - ERROR_OUTPUTS

    def note(self, kind: NoteKind, text: str, field: str = "") -> None:
        self.builder.note(kind, self.node.origin(field), text)

    def read(self, selector: Any, after_body: bool = False) -> Value:
        """Returns the value of a selector as the file has it, which may be empty or broken.

        With `after_body`, a container reads it at the end of its body.
        """
        schedule = self.context.schedule
        moment = schedule.start_of(self.node)
        if after_body:
            moment = schedule.end_of(self.node.id)
        if isinstance(selector, tuple):
            selector = list(selector)
        return self.context.variables.read(
            as_selector(selector), moment, self.node.origin()
        )

    def pieces(self, text: Any, after_body: bool = False) -> list[Piece]:
        """Splits one of Dify's texts into its literal parts and its values."""
        parts = REFERENCE.split(as_text(text))
        return [
            self.read(part.split("."), after_body) if index % 2 else part
            for index, part in enumerate(parts)
            if part
        ]

    def template(self, text: Any, style: Style = "text") -> Template:
        """Returns the template for a text, in which a secret variable is `${NAME}`."""
        return self.template_of(self.pieces(text), style)

    def template_of(self, pieces: Sequence[Piece], style: Style = "text") -> Template:
        return template_of(pieces, style, self.context.variables.keys)

    def prompt(self, text: Any, style: Style = "text", name: str = "") -> Template:
        """Returns the template for a text to a model, in a file if it is long."""
        return self.in_file_if_long(self.template(text, style), name)

    def in_file_if_long(
        self, template: Template, name: str = "", exact: bool = False
    ) -> Template:
        return self.steps.in_file_if_long(template, f"{self.node.title} {name}", exact)

    def expression(self, text: Any, after_body: bool = False) -> str:
        """Returns an expression for a text. If it needs Jinja, a node is drawn to render it."""
        return self.expression_of(self.pieces(text, after_body))

    def expression_of(self, pieces: Sequence[Piece]) -> str:
        expression = expression_of(pieces)
        if expression and len(expression) <= _LONGEST_EXPRESSION:
            return expression
        return self.rendered(pieces, "Text").key

    def rendered(self, pieces: Sequence[Piece], name: str) -> Value:
        """Draws a node that renders a text, and returns that text as a value."""
        key = self.new_key(name)
        config = {"template": self.template_of(pieces), "outputKey": key}
        self.add("template", config, f"{name} for {self.node.title}")
        return Value((), Output(key, "string"), "string", False)


def connect(builder: CanvasBuilder, exit_: Exit, target: str) -> None:
    builder.add_edge(
        exit_.source,
        target,
        handle=exit_.handle,
        label=exit_.label,
        condition=exit_.condition,
    )
