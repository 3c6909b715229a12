"""The canvas while it is being drawn."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ..lower.names import Scope
from .found import Code, Fields, Found, Remark
from .secrets import Claim, variable_holding
from .source_code import keys_written_by

Json = dict[str, Any]


class Draft:
    def __init__(self, folder: Path) -> None:
        """`folder` is where the canvas is to go."""
        self._folder, self._ids = folder, Scope(frozenset(), "")
        self.nodes: dict[str, Json] = {}
        self.edges: list[Json] = []
        self.servers: dict[str, Json] = {}
        self.remarks: list[Remark] = []
        # All Python that the canvas names, each with the keys that it is seen to write.
        self.code: dict[Code, list[str] | None] = {}
        self._variables: dict[str, str] = {}
        self._variable_names = Scope(frozenset(), "")

    def fields_of(self, found: Found, owner: Fields | None = None) -> Fields:
        """A tool or a setting is reported under the name of its `owner`."""
        if owner:
            found = Found(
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

    def connect(self, source: str, target: str, label: str | None = None) -> None:
        edge = {"id": f"e{len(self.edges) + 1}", "source": source, "target": target}
        self.edges.append(
            edge
            | ({"type": "conditional", "label": label} if label is not None else {})
        )

    def ref(self, code: Code) -> str:
        self.code[code] = keys_written_by(code)
        is_file = isinstance(code.source, Path)
        source = (
            Path(os.path.relpath(code.source, self._folder.resolve())).as_posix()
            if is_file
            else code.source
        )
        return f"{source}:{code.name}"

    def keys_written_by(self, codes: Iterable[Code]) -> list[str]:
        return list(
            dict.fromkeys(key for code in codes for key in self.code[code] or ())
        )

    def claim_for(self, fields: Fields, field: str) -> Claim:
        return partial(self._variable, fields, field)

    def _variable(self, fields: Fields, field: str, wanted: str, value: str) -> str:
        if name := variable_holding(value):
            return name
        if value not in self._variables:
            self._variables[value] = name = self._variable_names.claim(wanted)
            fields.secret(
                field,
                f"set `{name}` to the secret in `{field}`, and take it out of the source",
            )
        return self._variables[value]
