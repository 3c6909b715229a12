"""Tells the user of what an app has and a canvas has no place for.

Texts that people wrote, such as sticky notes, are kept in a Markdown file beside the canvas.
"""

import math

from .app import TIMEOUT, App, StickyNote
from .converter import Context
from .fields import as_flag, as_list, as_object, as_objects, as_text

_FEATURES = {
    "sensitive_word_avoidance": "content moderation is not applied",
    "suggested_questions_after_answer": "no follow-up questions are suggested",
    "speech_to_text": "speech is not turned into text",
    "text_to_speech": "answers are not read aloud",
    "annotation_reply": "annotated replies are not used",
}


def note_leftovers(context: Context) -> None:
    app, builder = context.app, context.builder
    after_timeouts = _after_timeouts(app)
    for node in app.nodes.values():
        is_in_dead_body = node.parent and not context.schedule.can_run(
            app.nodes[node.parent]
        )
        if not (context.schedule.can_run(node) or is_in_dead_body):
            text = "Dify never runs it, as it is not connected or waits for a node that is not"
            if node.id in after_timeouts:
                text = (
                    "it runs only after a form's timeout, which a canvas does not have"
                )
            builder.note("not carried over", node.origin(), text)
    if _may_be_cut_short(app):
        text = "edges lead to nodes that are not in the file. If it was cut short, export it again"
        builder.note("to do", app.origin(), text)
    for name, text in _FEATURES.items():
        if as_flag(as_object(app.features.get(name)).get("enabled")):
            builder.note("not carried over", app.origin(name), text)
    greeting = _greeting(app)
    sections = greeting + [
        _section(note, app) for note in app.sticky_notes if note.text
    ]
    if sections:
        text = "\n\n".join([f"# {app.name}", *sections]) + "\n"
        path = builder.add_file(f"{context.steps.stem}_notes.md", text)
        if greeting:
            text = f"the opening statement and its questions are not shown. They are in {path}"
            builder.note("not carried over", app.origin("opening_statement"), text)


def _may_be_cut_short(app: App) -> bool:
    """The start of a YAML file is valid too. An export's graph ends with its `viewport`."""
    graph = as_object(as_object(app.document.get("workflow")).get("graph"))
    edges = as_objects(graph.get("edges"))
    ends = {as_text(edge.get(end)) for edge in edges for end in ("source", "target")}
    return "viewport" not in graph and not ends <= app.nodes.keys()


def _after_timeouts(app: App) -> set[str]:
    """Returns the ids of the nodes that the timeout of a form leads to."""
    targets: dict[str, list[str]] = {}
    for edge in app.edges:
        targets.setdefault(edge.source, []).append(edge.target)
    reached = [edge.target for edge in app.edges if edge.handle == TIMEOUT]
    for id_ in reached:
        reached += targets.pop(id_, ())
    return set(reached)


def _greeting(app: App) -> list[str]:
    sections = []
    if opening := as_text(app.features.get("opening_statement")).strip():
        sections.append(f"## Opening statement\n\n{opening}")
    questions = filter(
        None, map(as_text, as_list(app.features.get("suggested_questions")))
    )
    if listed := "\n".join(f"- {question}" for question in questions):
        sections.append(f"## Suggested questions\n\n{listed}")
    return sections


def _section(note: StickyNote, app: App) -> str:
    distances = {
        math.dist(note.position, node.position): node.title
        for node in app.nodes.values()
        if note.position and node.position and not node.parent
    }
    heading = f"Note beside {distances[min(distances)]}" if distances else "Note"
    return f"## {heading}\n\n{note.text}"
