"""The canvas while it is being drawn."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ...compiler.lower.names import Scope
from ..result import ImportNote
from ..secrets import Claim, has_stand_in, in_prose, variable_holding, variable_name
from .effects import Effects, effects_of
from .objects import AdkObject, Code, Fields

Json = dict[str, Any]

_PAUSES = "which cannot pause a canvas. Use a `human` node"
# What Python does differently on a canvas, by the name that gives it away.
_DIFFERENCES = {
    "transfer_to_agent=": "sets `transfer_to_agent`, which reaches no other node of the canvas, and may fail the run. Use `subAgents` or a branch",
    "run_node": "calls `run_node`. What that runs is not drawn, and its models cannot be scripted",
    "RequestInput": "asks with `RequestInput`, which fails the run. Use a `human` node",
    "request_confirmation": f"calls `request_confirmation`, {_PAUSES}",
    "request_credential": f"calls `request_credential`, {_PAUSES}",
}


class Draft:
    def __init__(self, folder: Path) -> None:
        """`folder` is where the canvas is to go."""
        self.folder, self._ids = folder.resolve(), Scope(frozenset(), "")
        self.nodes: dict[str, Json] = {}
        self.edges: list[Json] = []
        self.servers: dict[str, Json] = {}
        self.remarks: list[ImportNote] = []
        # Each node's origin, for remarks on it.
        self.origins: dict[str, Fields] = {}
        # The files that the canvas names, and what the Python that it runs is seen to do.
        self.files: list[str] = []
        self.effects: dict[Code, Effects] = {}
        self.secrets: set[str] = set()
        self._variables: dict[str, str] = {}
        self._variable_names = Scope(frozenset(), "")

    def fields_of(self, found: AdkObject, owner: Fields | None = None) -> Fields:
        """A tool or a setting is reported under the name of its `owner`."""
        if owner:
            found = AdkObject(
                found.kind, owner.found.name, found.place, found.fields, found.places
            )
        return Fields(found, self.remarks)

    def add(self, name: str, type_: str, **config: Any) -> Json:
        id_ = self._ids.claim(name)
        self.nodes[id_] = node = {
            "id": id_,
            "type": type_,
            "data": {"label": name, "config": config},
        }
        return node

    def connect(self, source: str, target: str, condition: str = "") -> None:
        edge = {"id": f"e{len(self.edges) + 1}", "source": source, "target": target}
        guard = {"type": "conditional", "data": {"condition": condition}}
        self.edges.append({**edge, **(guard if condition else {})})

    def ref(self, code: Code) -> str:
        if not isinstance(code.source, Path):
            return f"{code.source}:{code.name}"
        self.files.append(Path(os.path.relpath(code.source, self.folder)).as_posix())
        return f"{self.files[-1]}:{code.name}"

    def keys_written_by(self, codes: Iterable[Code], owner: Fields) -> list[str]:
        """Also remarks on what else they do that differs on a canvas."""
        keys = []
        for code in codes:
            effects = self.effects[code] = self.effects.get(code) or effects_of(code)
            keys += effects.keys
            for name in filter(effects.uses.get, _DIFFERENCES):
                owner.differs_at(effects.uses[name], f"its code {_DIFFERENCES[name]}")
            if effects.computed_key:
                owner.differs_at(
                    effects.computed_key,
                    "its code may write keys that it does not spell out. List those in `outputs`",
                )
        return list(dict.fromkeys(keys))

    def prose(self, text: str, owner: Fields, field: str) -> str:
        """Text for a model, without its secrets."""
        wanted = variable_name(owner.found.name, "secret")
        cleaned = in_prose(text, wanted, self._noted)
        if cleaned != text or has_stand_in(text):
            owner.secret(
                field,
                f"`{field}` held a secret, and reads no variable, so the model now sees `${{...}}` in its place. Have a tool read it from the environment",
            )
        return cleaned

    def _noted(self, wanted: str, value: str) -> str:
        self.secrets.add(value)
        return wanted

    def claim_for(self, fields: Fields, field: str) -> Claim:
        return partial(self._variable, fields, field)

    def _variable(self, fields: Fields, field: str, wanted: str, value: str) -> str:
        if name := variable_holding(value):
            return name
        self.secrets.add(value)
        if value not in self._variables:
            self._variables[value] = name = self._variable_names.claim(wanted)
            fields.secret(
                field,
                f"set `{name}` to the secret in `{field}`, and take it out of the source",
            )
        return self._variables[value]
