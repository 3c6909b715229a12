"""The transcript of a tree of containers that has parallel branches.

ADK logs events as they happen, and hides a parallel branch from every other branch for
good. A ParallelAgent logs an event each time that it starts (see `Fork`), which is
enough to sort the log back into the shape of the canvas.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext, ParallelAgent
from google.adk.events import Event

from ..core.agent_tree import walk
from ..core.events import is_request
from ..core.transcript import Latest, Output, Transcript, lineage, outputs_in
from .fork import without_concurrent_writes

_agents_of_latest_root: dict[str, BaseAgent] = {}


@dataclass
class _FanOut:
    """One run of a ParallelAgent. It has the entries of each child, by the child's name."""

    branches: dict[str, list["Event | _FanOut"]]


_Entries = list[Event | _FanOut]


class ParallelTranscript(Transcript):
    """Shows a node the finished branches in canvas order, and none that run beside it."""

    def __init__(self, ctx: InvocationContext, earlier_turns: int | None = 0) -> None:
        super().__init__(ctx, earlier_turns)
        reader = ctx.agent
        assert isinstance(reader, BaseAgent)
        self._agents = _agents_under(reader.root_agent)
        self._entries: _Entries = []
        # This has the latest run of each ParallelAgent, by the names of its children.
        self._fan_outs: dict[str, _FanOut] = {}
        for event in super().events():
            self._add(event)
        for agent in reversed(list(lineage(reader))):
            self._enter(agent.name)

    @staticmethod
    def state_seen_by(agent: BaseAgent, ctx: InvocationContext) -> dict[str, Any]:
        return without_concurrent_writes(ctx.session.state, agent)

    def events(self) -> list[Event]:
        return list(_flattened(self._entries))

    def latest_output(self) -> Latest:
        return self._latest_in(self._entries, set())

    def _add(self, event: Event) -> None:
        if is_request(event):
            self._fan_outs.clear()
        entries = self._branch_of(event)
        author = self._agents.get(event.author)
        if isinstance(author, ParallelAgent) and not event.content:
            fan_out = _FanOut({child.name: [] for child in author.sub_agents})
            self._fan_outs.update(dict.fromkeys(fan_out.branches, fan_out))
            entries.append(fan_out)
        else:
            entries.append(event)

    def _branch_of(self, event: Event) -> _Entries:
        # Hand-written agents often leave out the branch, so the author comes first.
        if author := self._agents.get(event.author):
            names = [agent.name for agent in lineage(author)]
        else:
            names = (event.branch or "").split(".")[::-1]
        for name in names:
            if name in self._fan_outs:
                return self._fan_outs[name].branches[name]
        return self._entries

    def _enter(self, name: str) -> None:
        """If the reader is inside this branch, drops the branches beside it."""
        if fan_out := self._fan_outs.get(name):
            before = [entry for entry in self._entries if entry is not fan_out]
            self._entries = before + fan_out.branches[name]

    def _latest_in(self, entries: _Entries, evaluators: set[str]) -> Latest:
        for entry in reversed(entries):
            if isinstance(entry, _FanOut):
                outputs: list[Output] = []
                for branch in entry.branches.values():
                    outputs += outputs_in(self._latest_in(branch, set(evaluators)))
                if outputs:
                    return outputs
            elif is_request(entry):
                break
            elif output := self._output_in(entry, evaluators):
                return output
        return None


def _agents_under(root: BaseAgent) -> dict[str, BaseAgent]:
    """Remembers those of the latest root, so that no call has to walk a large workflow."""
    global _agents_of_latest_root
    agents = _agents_of_latest_root
    if agents.get(root.name) is not root:
        agents = _agents_of_latest_root = {agent.name: agent for agent in walk(root)}
    return agents


def _flattened(entries: _Entries) -> Iterator[Event]:
    for entry in entries:
        if isinstance(entry, _FanOut):
            for branch in entry.branches.values():
                yield from _flattened(branch)
        else:
            yield entry
