"""Keeps inner nodes' words from being addressed to the user.

A client of ADK shows every ordinary text in the event stream. So what an inner node says
is marked as a thought, which `adk web` still displays, and a note on the event lists
the parts that were marked. That tells them from a model's real thoughts.
"""

from google.adk.events import Event
from google.genai.types import Content, Part

from .events import add_notes, is_attachment, notes_on, parts_of

# These agents announce a workflow's output, and never say anything else.
announcers: set[str] = set()
# This node of a Workflow is its announcer.
FINISH = "finish"


def hidden(event: Event) -> Event:
    """Returns the event with its text and attachments marked as thoughts."""
    parts = list(parts_of(event.content))
    spoken = [index for index, part in enumerate(parts) if _is_spoken(part)]
    if not spoken:
        return event
    for index in spoken:
        parts[index] = parts[index].model_copy(update={"thought": True})
    event = with_parts(event, parts)
    add_notes(event, {"hidden": spoken})
    return event


def revealed(event: Event) -> Event:
    """Returns the event as it was before it was hidden."""
    return with_parts(event, _parts(event)) if "hidden" in notes_on(event) else event


def parts_said(event: Event) -> list[Part]:
    """Returns its text and attachments, hidden or not, without thoughts and tool calls."""
    return [part for part in _parts(event) if _is_spoken(part)]


def text_said(event: Event) -> str:
    return "".join(part.text or "" for part in _spoken_as_logged(event))


def text_or_summary(event: Event) -> str:
    """Returns its text, or a line for each attachment if it has none."""
    if text := text_said(event):
        return text
    lines = []
    for part in attachments_in(event):
        if part.inline_data:
            size = len(part.inline_data.data or b"")
            lines.append(f"[{part.inline_data.mime_type}, {size:,} bytes]")
        elif part.file_data:
            lines.append(f"[{part.file_data.file_uri}]")
    return "\n".join(lines)


def says_something(event: Event) -> bool:
    return bool(_spoken_as_logged(event))


def attachments_in(event: Event) -> list[Part]:
    if not any(map(is_attachment, parts_of(event.content))):
        return []
    return [part for part in parts_said(event) if is_attachment(part)]


def is_announcement(event: Event) -> bool:
    """Says whether it repeats the output for the user, and so is not in the conversation."""
    notes = notes_on(event)
    return "is_announcement" in notes or (not notes and event.author in announcers)


def with_parts(event: Event, parts: list[Part]) -> Event:
    content = event.content or Content(role="model")
    content = content.model_copy(update={"parts": [*parts]})
    return event.model_copy(update={"content": content})


def _parts(event: Event) -> list[Part]:
    marked = notes_on(event).get("hidden", ())
    return [
        part.model_copy(update={"thought": None}) if index in marked else part
        for index, part in enumerate(parts_of(event.content))
    ]


def _spoken_as_logged(event: Event) -> list[Part]:
    """Is like `parts_said`, but copies no part, as each call reads every earlier reply."""
    marked = notes_on(event).get("hidden", ())
    parts = enumerate(parts_of(event.content))
    return [part for index, part in parts if index in marked or _is_spoken(part)]


def _is_spoken(part: Part) -> bool:
    return not part.thought and (bool(part.text) or is_attachment(part))
