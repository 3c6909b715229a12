"""A package's `manifest.json`: whose it is, what was written, and each agent's node."""

import json
from typing import Any, NamedTuple

from .fingerprints import Fingerprint
from .limits import (
    MAX_ENTRIES,
    MAX_MANIFEST_BYTES,
    MAX_MANIFEST_VALUES,
    offset_of_excess_value,
)

FILE_NAME = "manifest.json"
# A build keeps its new files in this folder of the package, until all are written.
STAGING_FOLDER = ".canvasc-build"
# Format 1 has no `canvas.file`, and only whole files' fingerprints.
_FORMAT = 2


class Manifest(NamedTuple):
    canvas_id: str
    canvas_name: str
    # The file's name, without its folder.
    canvas_file: str
    timestamp: str | None
    # Node ids by agent name.
    nodes: dict[str, str]
    # For each part of a team, by its id: the id of the team's node.
    parts: dict[str, str]
    # By agent name: the drawn node that it stands for, as a failure names it.
    titles: dict[str, str]
    # What the conditions want of each node that calls a model: see `run.placeholders`.
    mock_constraints: dict[str, list[Any]]
    # What a mock writes in place of each node's tools.
    tool_outputs: dict[str, dict[str, Any]]
    # This describes each leaf that reaches outside the process, by its agent's name.
    external: dict[str, dict[str, Any]]
    # For the target `workflow`: see `shim.places`.
    places: dict[str, Any]
    # The fingerprint of each file as it was generated.
    files: dict[str, Fingerprint]

    def dumps(self) -> str:
        fields = {
            "format": _FORMAT,
            "canvas": {
                "id": self.canvas_id,
                "name": self.canvas_name,
                "file": self.canvas_file,
            },
            **({"generatedAt": self.timestamp} if self.timestamp else {}),
            "nodes": self.nodes,
            **({"parts": self.parts} if self.parts else {}),
            **({"titles": self.titles} if self.titles else {}),
            **({"mock": self.mock_constraints} if self.mock_constraints else {}),
            **({"mockOutputs": self.tool_outputs} if self.tool_outputs else {}),
            **({"external": self.external} if self.external else {}),
            **({"places": self.places} if self.places else {}),
            "files": self.files,
        }
        return json.dumps(fields, indent=2) + "\n"

    def has_owner_of(self, other: "Manifest") -> bool:
        """Giving a canvas its first id, or taking it away, does not make it another."""
        ids = {self.canvas_id, other.canvas_id} - {""}
        return self.canvas_name == other.canvas_name and len(ids) < 2


def is_too_large(data: bytes) -> bool:
    if len(data) > MAX_MANIFEST_BYTES:
        return True
    return (
        offset_of_excess_value(data.decode("latin-1"), MAX_MANIFEST_VALUES) is not None
    )


def loads(data: bytes) -> Manifest | None:
    """None if this is not a manifest of ours."""
    if is_too_large(data):
        return None
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        return None
    match fields:
        case {
            "format": 1 | 2,
            "canvas": {"id": str(id_), "name": str(name), **canvas},
            "nodes": dict(nodes),
            "files": dict(files),
        } if len(files) <= MAX_ENTRIES and isinstance(
            timestamp := fields.get("generatedAt"), str | None
        ):
            return Manifest(
                id_,
                name,
                str(canvas.get("file", "")),
                timestamp,
                nodes,
                fields.get("parts", {}),
                fields.get("titles", {}),
                fields.get("mock", {}),
                fields.get("mockOutputs", {}),
                fields.get("external", {}),
                fields.get("places", {}),
                files,
            )
    return None
