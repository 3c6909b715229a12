"""Draws an app's graph: each node by its converter, and then the edges between them."""

from pathlib import Path

from ...compiler.lower.names import identifier
from ..builder import CanvasBuilder
from ..result import CannotImport, ImportResult
from ..steps_file import StepsFile
from .app import SOURCE, App, Node
from .converter import Body, Context, Converter, Exit, Exits, connect
from .failures import Failures
from .nodes.registry import converter_for
from .schedule import Schedule
from .scopes import declare_scopes
from .variables import Variables


def draw_app(app: App, folder: Path) -> ImportResult:
    builder = CanvasBuilder(identifier(app.name, "app", start="app_"))
    if app.description:
        builder.settings["description"] = app.description
    context = Context(app, folder, builder, StepsFile(builder))
    root = _Drawing(context).draw()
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
        return self._draw_body("", "").entry

    def _declare(self, nodes: list[Node]) -> None:
        variables = self._context.variables
        for node in nodes:
            variables.declare(node.id, self._failures[node].outputs())
            self._declare(self._schedule.bodies.get(node.id, []))
            variables.declare(node.id, self._converters[node].late_outputs())

    def _draw_body(self, container_id: str, parent: str) -> Body:
        nodes = self._schedule.bodies[container_id]
        exits: dict[Node, Exits] = {}
        for node in nodes:
            converter = self._converters[node]
            converter.parent = parent
            drawn = self._failures[node].draw()
            exits[node] = {SOURCE: converter.open_exits} if drawn is None else drawn
        ends: list[Exit] = []
        for node in nodes:
            for handle, ways_out in exits[node].items():
                targets = self._schedule.targets(node, handle)
                for exit_ in ways_out:
                    ends += self._connect(node, exit_, targets)
        return Body(self._converters[nodes[0]].drawn[0].id, ends)

    def _connect(self, node: Node, exit_: Exit, targets: list[Node]) -> list[Exit]:
        """Draws the edges of one exit, and returns the exits at which a path ends."""
        is_branch = exit_ != Exit(exit_.source)
        if is_branch and len(targets) != 1:
            label = "All at once" if targets else "Nothing"
            exit_ = Exit(self._converters[node].add("noop", {}, label, [exit_]).id)
        for target in targets:
            connect(self._builder, exit_, self._converters[target].drawn[0].id)
        return [] if targets else [exit_]


def _start_of(app: App) -> Node:
    for node in app.nodes.values():
        if node.type == "start" and not node.parent:
            return node
    raise CannotImport(f"{app.path}: the workflow has no start node")
