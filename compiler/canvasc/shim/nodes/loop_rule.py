"""The rule by which a loop goes round again, ends or fails, on both targets."""

from pydantic import ConfigDict

from ..core.errors import Unusable
from ..core.events import Condition
from ..core.state import State
from .node_agent import NodeAgent


class LoopRule(NodeAgent):
    """An agent that decides on a loop's rounds inherits these fields."""

    # Pydantic then makes validators only for the subclasses that a canvas uses.
    model_config = ConfigDict(defer_build=True)

    # After this many rounds the loop ends, and the workflow goes on.
    max_iterations: int | None = None
    # This is tested before each round.
    repeat_while: Condition | None = None
    # This is tested after each round.
    until: Condition | None = None
    # A loop that wants more rounds than this fails the run.
    max_visits: int | None = None

    def wants_round(self, rounds_done: int, state: State) -> bool:
        if rounds_done and self.until and self.until(state):
            return False
        if self.max_iterations is not None and rounds_done >= self.max_iterations:
            return False
        if self.repeat_while and not self.repeat_while(state):
            return False
        if rounds_done == self.max_visits:
            raise Unusable(
                f"the loop had not ended after {rounds_done} rounds (maxVisits). "
                "With maxIterations, or for a hub with rounds, it would go on regardless."
            )
        return True
