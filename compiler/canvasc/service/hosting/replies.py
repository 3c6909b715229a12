"""Decides which of a run's text its caller gets while the run goes on.

Text that has been sent cannot be taken back. So only what is sure to be the next part of
the output is sent early, and whatever is held back comes when the run has finished.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent, LlmAgent

from ...bsp.progress import NodeFailed, NodeFinished, NodeStarted, Progress, Text
from ...run.package.agents import agents_used_by
from ...run.package.loaded import LoadedPackage
from ...run.package.models import key_variables
from ...run.package.protocol import options_of, turn_of
from ...shim.core.redaction import known_secrets, without_secrets
from ...shim.core.transcript import joined


class Speakers(NamedTuple):
    """The nodes whose text may be a part of the output, and the secrets to keep out of it."""

    # These models give the reply, or its beginning, and nothing rewrites what they say.
    models: frozenset[str]
    answers: frozenset[str]
    # Whether an answer may be left out of the output, as when its container is retried.
    may_drop_answers: bool
    # These are the spellings of the environment's secrets, with their variables.
    secrets: dict[str, str]

    def public(self, value: Any) -> Any:
        """Returns a JSON value without secrets, and without text that cannot be encoded."""
        text = json.dumps(without_secrets(value, self.secrets), ensure_ascii=False)
        return json.loads(text.encode(errors="replace"))


class Said(NamedTuple):
    """What a run has said so far. A run that has waited goes on from this."""

    text: str = ""
    # Whether a model spoke last, whose next message would be set off by a blank line.
    ends_with_model: bool = False
    # Whether a part of the output has been held back, so that nothing may follow early.
    has_gap: bool = False


def speakers_of(package: LoadedPackage) -> Speakers:
    agents = list(agents_used_by(package.root))
    secrets = known_secrets(key_variables(agent for agent, _ in package.model_agents))
    turn = turn_of(package.root)
    answers = {
        package.shim.node_of(agent) or agent.name
        for agent in agents
        if getattr(agent, "canvasc_is_visible", False)
    }
    # A plugin may rewrite any reply, and a canvas's `output` takes the place of answers.
    if package.plugins or (answers and turn.output):
        return Speakers(frozenset(), frozenset(), False, secrets)
    models, others = set(), set()
    for agent, node in package.model_agents:
        options = options_of(agent)
        gives_reply = options.gives_reply if options else _is_alone(agent, agents)
        if gives_reply and _says_its_result(agent):
            models.add(node)
        elif gives_reply or (options and options.visible):
            # A subflow or a tool may have another agent with this id.
            others.add(node)
    may_drop_answers = any(map(_retries_a_container, agents))
    return Speakers(
        frozenset(models - others), frozenset(answers), may_drop_answers, secrets
    )


def _retries_a_container(agent: BaseAgent) -> bool:
    """Each package has its own copy of the shim, so its gate is known by the class's name."""
    is_gate = type(agent).__name__ == "RetryGate"
    return is_gate and getattr(agent, "max_iterations", 1) > 1


def _is_alone(agent: LlmAgent, agents: list[BaseAgent]) -> bool:
    """A hand-written model gives the output if there is nothing else that could."""
    return len(agents) == 1 and not agent.tools


def _says_its_result(agent: LlmAgent) -> bool:
    """A schema or a callback may change or refuse a reply, so that has to be whole first."""
    callbacks = agent.after_model_callback or agent.after_agent_callback
    return not (agent.output_schema or callbacks)


class ReplyStream:
    """Listens to a run's progress, and passes on the beginning of its output."""

    def __init__(
        self, speakers: Speakers, say: Callable[[str], None], earlier: Said
    ) -> None:
        self._speakers, self._say = speakers, say
        self._pieces: list[str] = []
        # This may be the beginning of a secret, which the next piece would complete.
        self._unsent = ""
        self._ends_with_model, self._has_gap = earlier.ends_with_model, earlier.has_gap
        # This counts the nodes that have begun and not ended, and so those that wait too.
        self._open_nodes, self._last_began_alone = 0, True
        # The last model's message begins at this piece, and so the stream stood before it.
        self._message_start = 0, False
        self._has_withdrawn_text = False
        if earlier.text:
            self._send(earlier.text)

    @property
    def said(self) -> Said:
        text = self._speakers.public("".join(self._pieces))
        return Said(text, self._ends_with_model, self._has_gap)

    def hear(self, progress: Progress) -> None:
        match progress:
            case NodeStarted():
                self._open_nodes += 1
                self._last_began_alone = progress.is_alone
            case NodeFinished() | NodeFailed():
                self._open_nodes -= 1
                # An answer that adds nothing to its model's reply has no text of its own.
                if progress.node in self._speakers.answers:
                    self._ends_with_model = False
            case Text(is_for_user=True) if not self._has_gap:
                if progress.node in self._speakers.answers:
                    self._hear_answer(progress.text)
                elif progress.node in self._speakers.models:
                    self._hear_model(progress)

    def _hear_answer(self, text: str) -> None:
        # The output has answers in canvas order, so another branch's may come before this.
        is_alone = self._open_nodes == 1 and self._last_began_alone
        if is_alone and not self._speakers.may_drop_answers:
            self._send(text)
        else:
            self._has_gap = True

    def _hear_model(self, said: Text) -> None:
        text = said.text
        if said.begins_message:
            self._message_start = len(self._pieces), self._ends_with_model
        elif said.replaces_pieces:
            start, self._ends_with_model = self._message_start
            del self._pieces[start:]
            self._has_withdrawn_text = True
        if not text:
            return
        if (said.begins_message or said.replaces_pieces) and self._ends_with_model:
            last = self._pieces[-1][-1]
            text = joined([last, text])[1:]
        self._send(text)
        self._ends_with_model = True

    def _send(self, text: str) -> None:
        self._pieces.append(text)
        if self._has_withdrawn_text:
            return
        unsent = self._speakers.public(self._unsent + text)
        end = _start_of_secret(unsent, self._speakers.secrets)
        self._say(unsent[:end])
        self._unsent = unsent[end:]


def _start_of_secret(text: str, secrets: dict[str, str]) -> int:
    """Returns where the longest ending begins that a secret begins with, or else the end."""
    first = len(text)
    for secret in secrets:
        start = text.find(secret[0], max(0, len(text) - len(secret)), first)
        while start != -1 and not secret.startswith(text[start:]):
            start = text.find(secret[0], start + 1, first)
        if start != -1:
            first = start
    return first
