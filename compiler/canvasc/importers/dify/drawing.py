"""Draws an app's graph: each node by its converter, and then the edges between them."""

from pathlib import Path

from ...compiler.cfg.path_conditions import TooTangled
from ...compiler.lower.names import identifier
from ..canvas.builder import CanvasBuilder
from ..result import CannotImport, ImportResult
from ..steps.file import StepsFile
from .app import ROOT_TYPES, SOURCE, App, Node
from .converter import Body, Context, Converter, Exit, Exits, connect
from .failures import Failures
from .fields import as_text
from .finishing import finishing_order, first_answers
from .leftovers import note_leftovers
from .nodes.end import End, draw_output
from .nodes.registry import converter_for
from .reader import read_app
from .schedule import Schedule
from .scopes import declare_scopes
from .texts import EMPTY
from .variables import Variables


def draw_app(app: App, folder: Path, callers: tuple[Path, ...] = ()) -> ImportResult:
    """`callers` are the exports of the apps that use this one as a tool."""

    def import_tool(export: Path) -> ImportResult:
        # One vault names the variables of both, so that no two secrets share one.
        return draw_app(read_app(export, app.vault), folder, (*callers, app.path))

    builder = CanvasBuilder(identifier(app.name, "app", start="app_"), app.vault)
    if app.description:
        builder.settings["description"] = app.description
    context = Context(app, folder, builder, StepsFile(builder), import_tool, callers)
    try:
        root = _Drawing(context).draw()
    except TooTangled:
        raise CannotImport(
            f"{app.path}: its branches cross too often to tell which nodes run together",
            "split it into smaller workflows",
        ) from None
    note_leftovers(context)
    context.steps.finish()
    return builder.finish(root)


class _Drawing:
    def __init__(self, context: Context) -> None:
        self._context, self._builder, app = context, context.builder, context.app
        self._converters: dict[Node, Converter] = {
            node: converter_for(node.type)(node, context) for node in app.nodes.values()
        }
        self._failures = {node: Failures(c) for node, c in self._converters.items()}
        self._schedule = Schedule(
            app, _start_of(app), lambda node: self._failures[node].handles()
        )
        self._first_answers: dict[Node, int] = {}
        context.schedule = self._schedule
        context.variables = Variables(app, self._schedule, self._builder)
        context.draw_body = lambda node, parent: self._draw_body(node.id, parent)

    def draw(self) -> str:
        """Returns the id of the canvas's root."""
        start, *others = self._schedule.bodies[""]
        # The inputs choose their keys first, as callers know them by their names.
        self._declare([start])
        declare_scopes(self._context)
        self._declare(others)
        root = self._draw_body("", "").entry
        for finish in self._context.after_drawing:
            finish()
        if self._context.app.mode == "workflow":
            order = finishing_order(start, self._schedule.successors(""))
            converters = (self._converters[node] for node in order)
            ends = [end for end in converters if isinstance(end, End)]
            self._builder.settings["output"] = draw_output(self._context, ends)
        return root

    def _declare(self, nodes: list[Node]) -> None:
        variables = self._context.variables
        for node in nodes:
            variables.declare(node.id, self._failures[node].outputs())
            self._declare(self._schedule.bodies.get(node.id, []))
            variables.declare(node.id, self._failures[node].late_outputs())

    def _draw_body(self, container_id: str, parent: str) -> Body:
        nodes = self._schedule.bodies[container_id]
        successors = self._schedule.successors(container_id)
        self._first_answers |= first_answers(nodes[0], successors)
        exits: dict[Node, Exits] = {}
        for node in nodes:
            converter = self._converters[node]
            converter.parent = parent
            drawn = self._failures[node].draw()
            exits[node] = {SOURCE: converter.open_exits} if drawn is None else drawn
            _copy_appearance(converter)
        # A body's start may have drawn nothing.
        nodes = [node for node in nodes if self._converters[node].drawn]
        ends: list[Exit] = []
        for node in nodes:
            ways_out = [(h, way) for h, ways in exits[node].items() for way in ways]
            branching = {way.source for _, way in ways_out if way != Exit(way.source)}
            for handle, exit_ in ways_out:
                ends += self._connect(node, handle, exit_, exit_.source in branching)
        return Body(self._converters[nodes[0]].drawn[0].id, ends)

    def _connect(
        self, node: Node, handle: str, exit_: Exit, is_branch: bool
    ) -> list[Exit]:
        """Draws the edges of one exit, and returns the exits at which a path ends."""
        converter, targets = (
            self._converters[node],
            self._schedule.targets(node, handle),
        )
        is_chat = self._context.app.mode == "advanced-chat" and not node.parent
        if is_chat and not (targets or self._schedule.is_answered(node, handle)):
            # With no answer at all, the output would be the last model's reply.
            if isinstance(converter, End):
                converter.last.type = "noop"
            converter.add("answer", {"text": EMPTY}, "No answer", [exit_])
            return converter.open_exits
        # A branch needs exactly one edge, but an if/else may leave out its else.
        if is_branch and len(targets) != 1 and (targets or exit_.handle != "false"):
            label = "All at once" if targets else "Nothing"
            exit_ = Exit(converter.add("noop", {}, label, [exit_]).id)
        for target in sorted(targets, key=self._first_answers.__getitem__):
            connect(self._builder, exit_, self._converters[target].drawn[0].id)
        return [] if targets else [exit_]


def _copy_appearance(converter: Converter) -> None:
    """Gives the node's place and description to the drawn one that has its title.

    The studio puts the others beside whatever leads to them.
    """
    node, drawn = converter.node, converter.drawn
    if not drawn:
        return
    main = next((own for own in drawn if own.label == node.title), drawn[0])
    main.position = node.position
    if main.type in ("map", "loop"):
        main.size = node.size
    # ADK tells a model with an instruction its own description.
    if "instruction" not in main.config:
        main.config.setdefault("description", as_text(node.data.get("desc")).strip())


def _start_of(app: App) -> Node:
    for type_ in ROOT_TYPES:
        for node in app.nodes.values():
            if node.type == type_ and not node.parent:
                return node
    raise CannotImport(f"{app.path}: the workflow has no start node")
