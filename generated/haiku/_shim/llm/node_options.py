"""What a model's node has to say that an LlmAgent has no field for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.template import Template
from .model_call import DEFAULT_TIMEOUT, Interceptor
from .replies import Checks

Shown = Literal["conversation", "previous", "request", "auto"]


@dataclass
class NodeOptions:
    # The model is shown `message`, or else `context`.
    context: Shown = "conversation"
    message: Template | None = None
    # The agent whose words it is shown as a user's, and not quoted.
    partner: str | None = None
    checks: Checks = ()
    # Whether its reply is the workflow's. It is then said to the user as it comes.
    gives_reply: bool = False
    # Whether it is said to the user in any case.
    visible: bool = False
    # The tools that need a person's approval, as objects or by name.
    confirm: Sequence[Any] = ()
    # Models that hand off to each other have the same one, and see each other's tool calls.
    family: str | None = None
    # The seconds for which the model may be silent.
    timeout: float = DEFAULT_TIMEOUT
    # Only a node directly in the root Workflow can, and the root sets this.
    can_wait: bool = field(default=False, init=False)
    # canvasc's runtimes add these, to record and to pace the calls.
    interceptors: list[Interceptor] = field(default_factory=list, init=False)

    @property
    def is_spoken(self) -> bool:
        return self.gives_reply or self.visible

    @property
    def canvasc_identity(self) -> object:
        """What its result depends on. `gives_reply` changes with the nodes after it."""
        return [self.context, self.message, self.partner, list(self.confirm)]
