"""A package's `manifest.json` describes the package, and says what canvasc wrote in it.

Its first fields are for people and for deployment tools: the source, the target, the
inputs, the output and the environment variables. The rest are for the shim, for mock runs
and for the next build. It has a line for each value, so that git can merge two of them.
"""

import json
from collections.abc import Mapping, Sequence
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
# Format 1 does not describe the package, and has only whole files' fingerprints.
_FORMAT = 2
# These sections are left out if they are empty. Each is given with its attribute.
_OPTIONAL_SECTIONS = {
    "parts": "parts",
    "titles": "titles",
    "mockConstraints": "mock_constraints",
    "mockOutputs": "tool_outputs",
    "external": "external",
    "positions": "positions",
    "branches": "branches",
    "openFunctions": "open_functions",
}
# canvasc writes no other fields than these. The last two are those of format 1.
FIELDS = frozenset(
    [
        *("format", "canvas", "generatedAt", "target", "inputs", "output"),
        *("environment", "nodes", "files", *_OPTIONAL_SECTIONS, "mock", "places"),
    ]
)


class Manifest(NamedTuple):
    canvas_id: str
    canvas_name: str
    # This is the file's name, without its folder, so that the bytes are the same everywhere.
    canvas_file: str
    # These are the paths of the subflows' files, from the canvas's folder.
    subflow_files: Sequence[str]
    timestamp: str | None
    # These four are empty in format 1. docs/reference/package.md says what they hold.
    target: str
    inputs: Mapping[str, dict[str, Any]]
    output: Mapping[str, Any]
    environment: Mapping[str, dict[str, Any]]
    # This has the id of each agent's node, by the agent's name.
    nodes: dict[str, str]
    # This maps the id of each part of a team to the id of the team's node.
    parts: dict[str, str]
    # A failure calls an agent by its title, which names the drawn node that it stands for.
    titles: dict[str, str]
    # A mock's reply for each node has to meet these: see `lower.mock_constraints`.
    mock_constraints: dict[str, list[Any]]
    # A mock writes these keys in place of each node's tools.
    tool_outputs: dict[str, dict[str, Any]]
    # This describes each leaf that reaches outside the process, by its agent's name.
    external: dict[str, dict[str, Any]]
    # Each node of a Workflow has a position: see `shim.workflow.positions`.
    positions: dict[str, Any]
    # These are the names of the user's functions that have yet to be written.
    open_functions: Sequence[str]
    # These are the parallel branches around each agent, if a model's `context` needs them.
    branches: dict[str, list[str]]
    # This has the fingerprint of each file as it was generated.
    files: dict[str, Fingerprint]

    def dumps(self) -> str:
        canvas: dict[str, Any] = {
            "id": self.canvas_id,
            "name": self.canvas_name,
            "file": self.canvas_file,
        }
        if self.subflow_files:
            canvas["subflows"] = self.subflow_files
        fields: dict[str, Any] = {"format": _FORMAT, "canvas": canvas}
        if self.timestamp:
            fields["generatedAt"] = self.timestamp
        fields |= {
            "target": self.target,
            "inputs": self.inputs,
            "output": self.output,
            "environment": self.environment,
            "nodes": self.nodes,
        }
        for section, attribute in _OPTIONAL_SECTIONS.items():
            if value := getattr(self, attribute):
                fields[section] = value
        fields["files"] = self.files
        return json.dumps(fields, indent=2) + "\n"

    def has_owner_of(self, other: "Manifest") -> bool:
        """Giving a canvas its first id, or taking it away, does not make it another."""
        ids = {self.canvas_id, other.canvas_id} - {""}
        return self.canvas_name == other.canvas_name and len(ids) < 2


def is_too_large(data: bytes) -> bool:
    if len(data) > MAX_MANIFEST_BYTES:
        return True
    excess = offset_of_excess_value(data.decode("latin-1"), MAX_MANIFEST_VALUES)
    return excess is not None


def loads(data: bytes) -> Manifest | None:
    """Reads a manifest of either format. Returns None if canvasc has not written it."""
    if is_too_large(data):
        return None
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        return None
    match fields:
        case {
            "format": 1 | 2,
            "canvas": {"id": str(), "name": str()},
            "nodes": dict(),
            "files": dict(files),
        } if len(files) <= MAX_ENTRIES:
            return _from_json(fields)
    return None


def _from_json(fields: dict[str, Any]) -> Manifest | None:
    canvas, timestamp = fields["canvas"], fields.get("generatedAt")
    if not isinstance(timestamp, str | None):
        return None
    sections = {
        attribute: fields.get(section, {})
        for section, attribute in _OPTIONAL_SECTIONS.items()
    }
    if fields["format"] == 1:
        sections["mock_constraints"] = fields.get("mock", {})
    return Manifest(
        canvas_id=canvas["id"],
        canvas_name=canvas["name"],
        canvas_file=str(canvas.get("file", "")),
        subflow_files=canvas.get("subflows", []),
        timestamp=timestamp,
        target=fields.get("target", ""),
        inputs=fields.get("inputs", {}),
        output=fields.get("output", {}),
        environment=fields.get("environment", {}),
        nodes=fields["nodes"],
        files=fields["files"],
        **sections,
    )
