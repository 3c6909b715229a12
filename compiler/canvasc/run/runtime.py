"""The interface of the three runtimes: our scheduler, ADK's own Runner, and Temporal.

The service layer and the test runner know a runtime by this alone.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

from ..bsp import RunFailed
from ..bsp.progress import Listener
from .metadata import NO_METADATA, RunMetadata

if TYPE_CHECKING:
    from google.genai.types import Content

    from .conversations.given_history import History
    from .overrides import Overrides
    from .results import TurnResult


class RunAborted(RunFailed):
    """A run was ended from outside, and cannot be resumed."""


class Runtime(Protocol):
    """Takes the turns of one workflow. A turn that fails raises `RunFailed`."""

    async def ainvoke(
        self,
        message: "str | Content",
        *,
        inputs: Mapping[str, Any] | None = None,
        conversation: str | None = None,
        user: str | None = None,
        after: "TurnResult | None" = None,
        history: "History" = (),
        run_id: str | None = None,
        listener: Listener | None = None,
        metadata: RunMetadata = NO_METADATA,
    ) -> "TurnResult":
        """Takes a turn of the stored `conversation`, the turn after `after`, or a first.

        `history` has the messages before a first turn, and a later turn ignores it.
        """

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
        question: str | None = None,
    ) -> "TurnResult":
        """Goes on with a stored run.

        `answer` is for the question with the id `question`, for that of `node`, or
        else for the first.
        """

    def isolated(self, overrides: "Overrides | None" = None) -> "Runtime":
        """Returns a runtime that can take a turn while this one does.

        It has memory and artifacts of its own, unless those services were given.
        `overrides`, which are for the same package, replace this runtime's.
        """
