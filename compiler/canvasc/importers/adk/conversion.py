"""The state that is shared while one project's objects are converted to nodes."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..canvas.builder import CanvasBuilder
from ..canvas.graph import CanvasNode
from ..result import Origin
from .effects import Effects, effects_of
from .objects import AdkObject, CodeRef, Unsupported

_CANNOT_PAUSE = "which can pause only an `llm` node's tool. Use a `human` node"
# This says what Python does differently on a canvas, by the name that gives it away.
_DIFFERENCES = {
    "transfer_to_agent=": "sets `transfer_to_agent`, which reaches no other node of the canvas, and may fail the run. Use `subAgents` or a branch",
    "run_node": "calls `run_node`. What that runs is not drawn, and its models cannot be scripted",
    "RequestInput": "asks with `RequestInput`, which fails the run here. Use a `human` node",
    "request_confirmation": f"calls `request_confirmation`, {_CANNOT_PAUSE}",
    "request_credential": f"calls `request_credential`, {_CANNOT_PAUSE}",
}


class Ancestry(NamedTuple):
    """An agent inherits these settings from the agents above it."""

    # These are the items of the nearest model's `modelConfig`.
    model: tuple[tuple[str, Any], ...] = ()
    global_instruction: str = ""
    # These are the kinds of its ancestors, from the outermost to its parent.
    kinds: tuple[str, ...] = ()
    # ADK starts a later turn at a sub-agent only if it can hand back all the way to the root.
    can_keep_conversation: bool = True

    @property
    def is_in_workflow(self) -> bool:
        return self.kinds[-1:] == ("Workflow",)

    @property
    def is_heard_in_container(self) -> bool:
        """In ADK the user is told what each agent says, where a canvas tells only its output."""
        return "AgentTool" not in self.kinds and bool(set(self.kinds) - {"LlmAgent"})

    def inside(self, kind: str) -> "Ancestry":
        """Returns the ancestry of the children of a container or a workflow."""
        return self._replace(kinds=(*self.kinds, kind), can_keep_conversation=False)


class FieldReader:
    """Hands out the fields of an `AdkObject`, and writes the notes on it.

    Each field that is carried over is taken. Those that remain at the end are reported, so a
    setting that we don't know is never dropped silently.
    """

    def __init__(self, source: AdkObject, builder: CanvasBuilder, owner: str) -> None:
        self.source = source
        self.remaining = dict(source.fields)
        self._builder, self._owner = builder, owner

    def part(self, source: AdkObject) -> "FieldReader":
        """Returns a reader for a tool or a setting, whose notes bear this object's name."""
        return FieldReader(source, self._builder, self._owner)

    def take(self, field: str, type_: Any = object, default: Any = None) -> Any:
        """Returns a field's value. One of another type remains, and so is reported."""
        if field in self.remaining and isinstance(self.remaining[field], type_):
            return self.remaining.pop(field)
        return default

    def take_description(self) -> str:
        text = self.take("description", str, "")
        return self._builder.vault.clean_computed_prose(
            text, self.origin("description")
        )

    def take_callbacks(self, field: str) -> list[CodeRef]:
        """Returns the callbacks that a canvas can refer to, and notes the others."""
        callbacks = self.take(field, list, [])
        for callback in callbacks:
            if isinstance(callback, Unsupported):
                self.note_lost(field, f"the callback {callback.description}")
        return [callback for callback in callbacks if isinstance(callback, CodeRef)]

    def origin(self, field: str) -> Origin:
        """Returns where a field is. The field "" stands for the object as a whole."""
        return Origin(self.source.place_of(field), self._owner, field)

    def note_lost(self, field: str, text: str) -> None:
        self._builder.note("not carried over", self.origin(field), text)

    def note_differs(self, field: str, text: str) -> None:
        self._builder.note("differs", self.origin(field), text)

    def note_differs_at(self, place: str, text: str) -> None:
        self._builder.note("differs", Origin(place, self._owner), text)

    def report_remaining(self) -> None:
        """Notes each field that was not taken. It quotes no value, which may be a secret."""
        for field, value in self.remaining.items():
            if isinstance(value, Unsupported):
                self.note_lost(field, f"`{field}` is {value.description}")
            else:
                self.note_lost(field, f"`{field}` has no place on a canvas")


class Conversion:
    """The canvas under construction, and what is known of the Python that it refers to."""

    def __init__(self, builder: CanvasBuilder, folder: Path) -> None:
        self.builder = builder
        # The canvas will be saved in this folder.
        self.folder = folder.resolve()
        # By node id, this gives the agent that the node was made from, for later notes.
        self.agents: dict[str, FieldReader] = {}
        # These are the project's files that the canvas refers to, by their paths from `folder`.
        self.python_files: list[str] = []
        self.effects: dict[CodeRef, Effects] = {}
        # The canvas reads these environment variables, as the project has done.
        self.variables_kept: set[str] = set()
        # The import has added these keys, which are of no use in a later turn.
        self.added_keys: set[str] = set()
        # By agent, this gives the id of its own node, without any that were put around it.
        self.own_ids: dict[AdkObject, str] = {}
        # By node of a workflow, this gives the id of the `human` node that asks its question.
        self.human_ids: dict[AdkObject, str] = {}

    def reader_for(self, source: AdkObject) -> FieldReader:
        return FieldReader(source, self.builder, source.name)

    def add_node(self, name: str, type_: str, **config: Any) -> CanvasNode:
        """Adds a node that has its name in ADK as both its label and its id."""
        return self.builder.add_node(name, type_, config, id_=name)

    def add_key(self, wanted: str) -> str:
        """Returns a new key, for a value that ADK passes on without one."""
        key = self.builder.new_key(wanted)
        self.added_keys.add(key)
        return key

    def effects_of(self, code: CodeRef) -> Effects:
        if code not in self.effects:
            self.effects[code] = effects_of(code)
        return self.effects[code]

    def reference_to(self, code: CodeRef) -> str:
        """Returns `path.py:name` or `module:name`, as a canvas writes it."""
        if not isinstance(code.source, Path):
            return f"{code.source}:{code.name}"
        path = Path(os.path.relpath(code.source, self.folder)).as_posix()
        self.python_files.append(path)
        return f"{path}:{code.name}"

    def analyse_code(
        self, codes: Iterable[CodeRef], agent: FieldReader, works: Collection[str] = ()
    ) -> list[str]:
        """Returns the keys that an agent's Python writes, and notes what would differ in it.

        `works` lists those names of `_DIFFERENCES` that do work in this agent.
        """
        keys = []
        for code in codes:
            effects = self.effects_of(code)
            keys += effects.keys
            for name, difference in _DIFFERENCES.items():
                if name in effects.uses and name not in works:
                    agent.note_differs_at(effects.uses[name], f"its code {difference}")
            if effects.computed_key_at:
                agent.note_differs_at(
                    effects.computed_key_at,
                    "its code may write keys that it does not spell out. List those in `outputs`",
                )
        return list(dict.fromkeys(keys))
