"""Makes the changes to the state that a person has asked for in forking a run.

An edit is a row in the fork's journal, found like a step: by the node that a lane enters
and by all that ran before. So a resumed run makes it again, at the same point.
"""

from collections.abc import Callable

from .journal import Journal
from .nodes import EDITOR, Lane, Outcome
from .replay import EDITED

# An edit under this prefix and a node's name was made in a graph that the node runs.
INSIDE = "inside "


def stored_edits(journal: Journal) -> dict[tuple[str, int], Outcome]:
    """Returns the journal's edits, by the name of their node and by their `after`."""
    if journal.edits is None:
        rows = journal.steps(prefix=EDITED) if journal.step_count else []
        journal.edits = {
            (row.node.removeprefix(EDITED), row.after): row.outcome for row in rows
        }
    return journal.edits


def editor_for(journal: Journal | None) -> Callable[[Lane], None] | None:
    """Returns a scheduler's `on_entry`, or None if the run has no edits."""
    if not (journal and (edits := stored_edits(journal))):
        return None

    def edit(lane: Lane) -> None:
        if outcome := edits.get((lane.node.name, lane.after)):
            lane.write(outcome, EDITOR)

    return edit


def with_edits_inside(outcome: Outcome, lane: Lane, journal: Journal | None) -> Outcome:
    """Adds to a node's outcome the edits that were made to its graph's copy of the state."""
    edits = stored_edits(journal) if journal else {}
    if not (edit := edits.get((INSIDE + lane.node.name, lane.after))):
        return outcome
    writes = {**edit.writes, **outcome.writes}
    removed = [key for key in edit.removed if key not in writes]
    return outcome._replace(writes=writes, removed=[*outcome.removed, *removed] or ())
