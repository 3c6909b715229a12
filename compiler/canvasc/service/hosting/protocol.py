"""The protocol between a server and the host that runs its workflows."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from .bookmarks import Bookmarks
from .handles import RunHandle
from .requests import RunRequest
from .views import (
    Audience,
    ConversationView,
    Health,
    QuestionView,
    RunView,
    WorkflowView,
)


class Host(Protocol):
    """Runs workflows durably. Its methods raise `HostError`, and belong to one event loop.

    The id of a run or a question cannot be guessed, so it is enough to reach it. If a
    `user` is named too, whatever is not that user's is not found. A conversation is
    always one user's, and None there stands for the callers who name no user.
    """

    @property
    def workflows(self) -> Mapping[str, WorkflowView]:
        """Returns the workflows by their packages' names, also before `start_up`."""

    @property
    def bookmarks(self) -> Bookmarks: ...

    async def start_up(self) -> None:
        """Goes on with the runs that an earlier server has left, without waiting for them."""

    async def drain(self, seconds: float) -> None:
        """Takes no more work, and gives the runs in flight that long to stop.

        The rest are left for the next `start_up`. It may be called more than once.
        """

    async def health(self) -> Health: ...

    async def start(self, request: RunRequest) -> RunHandle:
        """Stores a run, and returns without waiting for it.

        The handle is an earlier run's if the request repeats an idempotency key, if its
        message answers that run's question, or if that run waits for the reviewer.
        """

    async def run(self, run_id: str, user: str | None = None) -> RunView: ...

    async def cancel(self, run_id: str, user: str | None = None) -> RunView:
        """Ends a running, queued or waiting run for good. One that has ended stays as it is."""

    async def conversation_owners(
        self, conversation: str
    ) -> Sequence[tuple[str, str | None]]:
        """Returns the workflow and the user of each conversation that has this id."""

    async def conversation(
        self, workflow: str, conversation: str, user: str | None = None
    ) -> ConversationView: ...

    async def delete_conversation(
        self, workflow: str, conversation: str, user: str | None = None
    ) -> None: ...

    async def questions(
        self, audience: Audience, user: str | None = None
    ) -> Sequence[QuestionView]:
        """Returns the audience's open questions, the oldest first.

        They are those of all users, unless `user` names one.
        """

    async def answer(
        self,
        question_id: str,
        answer: str,
        audience: Audience,
        user: str | None = None,
        *,
        stream: bool = False,
    ) -> RunHandle:
        """Stores an answer, and goes on with its run. Another audience's is not found."""
