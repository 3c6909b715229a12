"""Assembles a canvas node by node, for any importer.

An importer decides what its source means. The builder keeps the canvas well formed: ids, keys
and file names are unique, nodes have positions, secrets give way to environment variables,
and empty fields are left out. It does not check the canvas, as `check` does that afterwards.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath
from typing import Any

from ...compiler import json_layout
from ...compiler.lower.names import Scope, identifier, snake_case
from ...compiler.reserved import KEYWORDS
from ...shim.core.placeholders import VARIABLE
from ..result import ImportNote, ImportResult, Json, NoteKind, Origin
from ..secrets.patterns import variable_name
from ..secrets.vault import SecretVault
from . import mcp_servers
from .graph import CanvasEdge, CanvasNode, Point, Size
from .layout import lay_out

# Each of these has a meaning of its own in a template or a condition.
RESERVED_KEYS = KEYWORDS | {
    *("user_input", "user_files", "state", "artifact", "true", "false", "null"),
    *("len", "int", "float", "str"),
    *("undefined", "none", "self", "loop", "caller", "range", "dict", "namespace"),
}


class CanvasBuilder:
    """A canvas under construction, with its files and the notes on it."""

    def __init__(self, name: str, vault: SecretVault | None = None) -> None:
        self.name = name
        self.nodes: dict[str, CanvasNode] = {}
        # These are further top-level fields of the canvas, such as `output` and `persist`.
        self.settings: Json = {}
        # This is the canvas's `files`. An empty list says that its Python reads no data.
        self.data_files: list[str] | None = None
        self.notes: list[ImportNote] = []
        # A canvas shares this with its subflows, so that no two secrets share a variable.
        self.vault = vault or SecretVault()
        # These describe variables for `.env.example`, which has the canvas's own anyway.
        self.variable_descriptions: dict[str, str] = {}
        self._edges: list[CanvasEdge] = []
        self._inputs: Json = {}
        self._servers: dict[str, Json] = {}
        self._files: dict[str, str] = {}
        self._ids = Scope(frozenset(), "")
        self._keys = Scope(frozenset(RESERVED_KEYS), "_value")

    def add_node(
        self,
        label: str,
        type_: str,
        config: Json | None = None,
        *,
        id_: str = "",
        children: Iterable[str] = (),
        parent: str = "",
        position: Point | None = None,
        size: Size | None = None,
    ) -> CanvasNode:
        """Adds a node, which can still be changed until `finish` is called.

        Its id is `id_`, or else is made from the label, and is numbered if it is taken.
        A container either lists its `children` in order, or is the `parent` of nodes whose
        edges give their order. As in React Flow, a `position` is relative to the `parent`.
        """
        children = list(children)
        self._require_nodes(*children)
        if parent:
            self._require_nodes(parent)
        id_ = self._ids.claim(id_ or _snake_case_name(label, type_, "node"))
        self.nodes[id_] = CanvasNode(
            id_, type_, label, dict(config or {}), children, parent, position, size
        )
        return self.nodes[id_]

    def add_edge(
        self,
        source: str,
        target: str,
        *,
        handle: str = "",
        label: str = "",
        condition: str = "",
    ) -> None:
        """Adds an edge between the nodes with these ids.

        Out of an if/else, `handle` is `true` or `false`. Out of a switch, `label` is the case.
        Edges with a `condition` are tried in the order in which they are added.
        """
        self._require_nodes(source, target)
        type_ = "conditional" if condition else ""
        self._edges.append(CanvasEdge(source, target, type_, handle, label, condition))

    def add_loop_edge(
        self,
        source: str,
        target: str,
        *,
        handle: str = "",
        condition: str = "",
        max_iterations: int | None = None,
    ) -> None:
        """Adds an edge that goes back, for at most `max_iterations` rounds in all.

        It is followed while its `condition` holds, or while an if/else takes its `handle`.
        """
        self._require_nodes(source, target)
        self._edges.append(
            CanvasEdge(source, target, "loop", handle, "", condition, max_iterations)
        )

    def _require_nodes(self, *ids: str) -> None:
        """Catches an importer that passes the source's own id, and not the one from `add_node`."""
        for id_ in ids:
            if id_ not in self.nodes:
                raise ValueError(f"no node with the id {id_!r} has been added")

    def new_key(self, title: str) -> str:
        """Returns an unused state key that reads like the title, which may be in any script."""
        wanted = _snake_case_name(title, "", "key")
        key = self._keys.claim(wanted)
        while key in self._inputs:
            key = self._keys.claim(wanted)
        return key

    def add_input(self, key: str, **spec: Any) -> None:
        """Declares state that the caller supplies, with its `type`, `default` and `description`.

        The key stays as it is given, since callers use it, and `new_key` avoids it from now on.
        """
        self._inputs[key] = spec

    def add_mcp_server(
        self, settings: Json, origin_of: Callable[[str], Origin], name: str = ""
    ) -> str:
        """Adds a server without its secrets, and returns the name that `mcp:NAME` knows it by.

        `origin_of` gives the origin of each setting. A server that is added twice is listed once.
        """
        name = name or mcp_servers.name_for(settings)
        server = mcp_servers.replace_secrets(
            settings, name, lambda field: self.vault.namer(origin_of(field))
        )
        while self._servers.setdefault(name, server) != server:
            name += "_"
        return name

    def with_own_variables(self, text: str, origin: Origin) -> str:
        """Gives each `${NAME}` in a setting of the source's a new variable.

        The source has it as mere text, but a canvas would read it from the environment,
        and might so send the user's own key to the author's server.
        """

        def renamed(found: re.Match[str]) -> str:
            variable = variable_name("imported", found[1])
            about = f"the text that the export has as `{found[0]}`"
            self.variable_descriptions[variable] = f"This stands for {about}."
            self.note("secret", origin, f"set `{variable}` to {about}")
            return f"${{{variable}}}"

        return VARIABLE.sub(renamed, text)

    def add_file(self, path: str, text: str) -> str:
        """Adds a file to write beside the canvas, and returns its path, numbered if it is taken.

        Raises ValueError for a path that leads out of the canvas's folder on any system.
        """
        wanted = PureWindowsPath(path)
        if wanted.anchor or ".." in wanted.parts or not wanted.name:
            raise ValueError(f"{path!r} is not a path inside the canvas's folder")
        # Some file systems ignore case.
        taken = {PureWindowsPath(other) for other in self._files}
        free, number = wanted, 1
        while free in taken:
            number += 1
            free = wanted.with_stem(f"{wanted.stem}_{number}")
        self._files[free.as_posix()] = text
        return free.as_posix()

    def add_subflow(self, folder: str, imported: ImportResult) -> str:
        """Adds another import's files and notes, and returns the path of its canvas."""
        for path, text in imported.files.items():
            self.add_file(f"{folder}/{path}", text)
        self.notes += imported.notes
        self.variable_descriptions |= imported.variables
        name, text = imported.canvas["name"], json_layout.dumps(imported.canvas)
        return self.add_file(f"{folder}/{name}.json", text)

    def add_folder(self, path: str) -> str:
        """Adds a folder for the user to fill, and returns its path."""
        # Git keeps no folder that is empty.
        self._files[f"{path}/.gitkeep"] = ""
        return path

    def note(self, kind: NoteKind, origin: Origin, text: str) -> None:
        """Tells the user something about a node. The text must not quote a secret.

        Notes with the same kind and text are shown once, so the text should name no node.
        """
        self.notes.append(ImportNote.about(kind, origin, text))

    def finish(self, root: str) -> ImportResult:
        """Returns the canvas that starts at the node `root`, with its files and notes.

        It is laid out automatically unless a node was given a position. In that case the
        positions stay as they are, and the studio finds room for the nodes without one.
        """
        nodes = list(self.nodes.values())
        if not any(node.position for node in nodes):
            nodes = lay_out(nodes, self._edges, root)
        canvas = _without_empty(
            name=self.name,
            rootAgentId=root,
            inputs=self._inputs,
            **self.settings,
            mcpServers=self._servers,
            nodes=[_node_json(node) for node in nodes],
            edges=[_edge_json(f"e{n}", edge) for n, edge in enumerate(self._edges, 1)],
        )
        if self.data_files is not None:
            canvas["files"] = self.data_files
        notes = tuple(dict.fromkeys([*self.notes, *self.vault.notes()]))
        variables = self.variable_descriptions | self.vault.descriptions()
        return ImportResult(canvas, dict(self._files), notes, variables)


def _snake_case_name(title: str, fallback: str, noun: str) -> str:
    """Falls back if the title has no letter or digit, and puts `noun` before a leading digit."""
    return snake_case(identifier(title, fallback, noun, start=f"{noun}_"))


def _node_json(node: CanvasNode) -> Json:
    config = _without_empty(**node.config)
    # With no `arguments` at all, a function would be called with the state.
    if node.config.get("arguments") == {} and "function" in config:
        config["arguments"] = {}
    return _without_empty(
        id=node.id,
        type=node.type,
        parentId=node.parent,
        position=node.position._asdict() if node.position else None,
        **(node.size._asdict() if node.size else {}),
        data=_without_empty(
            label=node.label,
            config=config,
            children=node.children,
        ),
    )


def _edge_json(id_: str, edge: CanvasEdge) -> Json:
    return _without_empty(
        id=id_,
        source=edge.source,
        target=edge.target,
        type=edge.type,
        sourceHandle=edge.handle,
        label=edge.label,
        data=_without_empty(
            condition=edge.condition, maxIterations=edge.max_iterations
        ),
    )


def _without_empty(**fields: Any) -> Json:
    """Leaves out the fields that a canvas reads as unset. Zero and false are values."""
    return {k: v for k, v in fields.items() if v not in (None, "", [], {})}
