"""Reads the run that is to be forked, and finds its steps for the nodes of today's graph.

A resumed run finds a step only by its node's name and by all that ran before it. A fork
is more lenient, because a change after its starting point may rename nodes before it, add
gates, or give the whole canvas another target.
"""

from collections import defaultdict
from collections.abc import Collection

from ...bsp import turns
from ...bsp.edits import stored_edits
from ...bsp.journal import Journal, Step
from ...bsp.nodes import Node
from ...bsp.replay import is_finished_node
from ...bsp.store import StoredRun
from ..conversations.turns import Conversations
from ..metadata import RunMetadata
from ..turn import Conversation

_IN_WORKFLOW = "node "


def agent_name(node_name: str) -> str:
    """Returns the name that a node's agent has, which is the same on both targets."""
    return node_name.removeprefix(_IN_WORKFLOW)


def has_workflow_target(rows: list[Step]) -> bool:
    return any(row.node.startswith(_IN_WORKFLOW) for row in rows)


class Original:
    """All that a fork needs of a stored run. It is read once, and holds no connection."""

    def __init__(
        self, run: StoredRun, journal: Journal, conversations: Conversations
    ) -> None:
        self.run_id, self.started_at = run.id, run.started_at
        # A step's `after` says what ran before it, but not on Temporal.
        self.is_linked = RunMetadata.of(run).temporal_server is None
        self.is_from_earlier_release = journal.is_from_earlier_release
        self.turn = turns.turn_of_run(journal.database, journal.number)
        if self.turn:
            self.start = conversations.read_turn(journal, self.turn).start
        else:
            with journal.reading("its start"):
                self.start = Conversation.from_json(journal.start())
        self.rows, self.edits = journal.steps(), stored_edits(journal)
        self.steps = {row.number: row for row in self.rows if is_finished_node(row)}
        # This work may have been done, by steps that were cut off before they could say.
        self.unreported_work: list[tuple[str, int, str]] = journal.database.execute(
            "SELECT node, after, work FROM side_effects WHERE run = ? AND NOT is_reported",
            (journal.number,),
        ).fetchall()
        self._rows_after: dict[int, list[Step]] = defaultdict(list)
        self._steps_of: dict[str, list[Step]] = defaultdict(list)
        for row in self.rows:
            if self.is_linked:
                self._rows_after[row.after].append(row)
        for step in self.steps.values():
            self._steps_of[agent_name(step.node)].append(step)

    def rows_after(self, after: int) -> list[Step]:
        return self._rows_after.get(after, [])

    def row(self, name: str, after: int) -> Step | None:
        """Returns the latest row that has this name and this `after`."""
        rows = reversed(self.rows_after(after))
        return next((row for row in rows if row.node == name), None)

    def step_after(self, node: Node, after: int, taken: Collection[int]) -> Step | None:
        """Returns the node's step in this very place, even if its id or its label is new."""
        steps = [
            row
            for row in self.rows_after(after)
            if row.number in self.steps and row.number not in taken
        ]
        by_name = [step for step in steps if step.node == node.name]
        by_id = [step for step in steps if node.label and step.label == node.label]
        by_both = [step for step in by_name if step.label == node.label]
        found = by_both or by_id or by_name
        return found[-1] if found else None

    def next_step_of(self, node: Node, taken: Collection[int]) -> Step | None:
        """Returns the node's first step that has not been taken, wherever that was."""
        for step in self._steps_of.get(agent_name(node.name), ()):
            if step.number not in taken and step.label == node.label:
                return step
        return None

    def labelled_before(self, step: Step) -> Step | None:
        """Returns the drawn node's step that it followed. After a join that is not known."""
        earlier = self.steps.get(step.after) if self.is_linked else None
        while earlier and not earlier.label:
            earlier = self.steps.get(earlier.after)
        return earlier
