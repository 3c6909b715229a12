"""Names the rows of a journal that only describe a run, for whoever looks at it later.

No note is needed to resume a run. `run.details` writes them, and `service.trace` reads
them. What a note says is in its outcome's `details`.
"""

NOTE = "note: "
# Lanes have met. The row's `after` stands for the join, and `heads` has those of the lanes.
JOINED = NOTE + "join"
# A map's element or a subflow starts. The row's `after` is the key of that inner run.
BODY = NOTE + "body"
# The following three are prefixes of a node's name, and have that node's `after`.
# The node is taking long enough to be seen running.
BEGAN = NOTE + "began: "
# The node has failed, waits or was stopped, and so has no step.
ENDED = NOTE + "ended: "
# The node has chosen its way without a step, as the head of a loop does.
DECIDED = NOTE + "decided: "


def agent_in(node_name: str) -> str:
    """Returns the name of the agent that a node of the scheduler's graph runs."""
    return node_name.removeprefix("node ")
