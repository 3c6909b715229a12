"""Reading ADK's Agent Config YAML as ADK's loader would, but importing nothing that it names."""

import os
from itertools import pairwise
from pathlib import Path
from typing import Any

from ...compiler.diagnostics import closest, did_you_mean
from ...compiler.limits import MAX_DEPTH
from ..result import CannotImport
from ..yaml_files import Mapping, read_yaml
from .objects import AdkObject, Code, Link, Unnamed
from .static_schemas import schema_of

_CLASSES = (
    "LlmAgent",
    "SequentialAgent",
    "ParallelAgent",
    "LoopAgent",
    "Workflow",
    "JoinNode",
    "FunctionNode",
)
_NODE_FIELDS = {"agent_class", "config_path", "func_code", "code"}
_LLM_FIELDS = {"name", "model", "instruction", "description", "output_key", "tools"}
_CLASSES_WITH_ARGUMENTS = ("AgentTool", "McpToolset", "LongRunningFunctionTool")


class YamlReader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[Path, AdkObject] = {}
        self._open: list[Path] = []

    def file(self, path: Path, named_at: str = "") -> AdkObject:
        if (real := path.resolve()) in self._open:
            raise CannotImport(f"{named_at}: {path} includes itself", "")
        if len(self._open) >= MAX_DEPTH:
            raise CannotImport(
                f"{named_at}: agents are nested more than {MAX_DEPTH} levels deep", ""
            )
        if not path.is_file():
            raise CannotImport(
                f"{named_at}: there is no file {path}",
                "the path is from this file's folder",
            )
        if real not in self._files:
            self._open.append(real)
            self._files[real] = self._agent(read_yaml(path), path)
            self._open.pop()
        return self._files[real]

    def _agent(self, data: Mapping, path: Path) -> AdkObject:
        given = {str(k): v for k, v in data.items() if v is not None}
        written, name = (
            str(given.pop("agent_class", "") or "LlmAgent"),
            given.pop("name", ""),
        )
        kind = (
            written.rpartition(".")[2] if written.startswith("google.adk.") else written
        )
        kind = "LlmAgent" if kind == "Agent" else kind
        if not (name and isinstance(name, str)):
            raise CannotImport(
                f"{data.places.get('name', data.place)}: the agent has no `name`",
                "give it one, as text",
            )
        found = AdkObject(kind if kind in _CLASSES else "custom", name, data.place)
        if found.kind == "custom":
            if "." not in written:
                hint = did_you_mean(
                    closest(written, _CLASSES),
                    "give a class of your own by its full name",
                )
                raise CannotImport(
                    f"{data.places['agent_class']}: ADK has no class `{written}`", hint
                )
            found.fields["class"] = self._code(
                written, path, data.places["agent_class"]
            )
        for key, value in given.items():
            field, place = key.removesuffix("_code"), data.places.get(key, data.place)
            field = field.removesuffix("s") if field.endswith("_callbacks") else field
            found.fields[field], found.places[field] = (
                self._value(key, value, path, place),
                place,
            )
        found.code = found.fields.pop("func", None)
        found.sources = [found.code] if found.code else []
        return found

    def _value(self, key: str, value: Any, path: Path, place: str) -> Any:
        if key in ("sub_agents", "tools", "edges") and not isinstance(value, list):
            raise CannotImport(
                f"{place}: `{key}` must be a list", "start each entry with `- `"
            )
        if key == "sub_agents":
            return [self._reference(entry, path, place) for entry in value]
        if key == "tools":
            return [self._tool(entry, path, place) for entry in value]
        if key == "edges":
            return _Edges(self, path, place).links(value)
        if key.endswith(("_callback", "_callbacks")):
            return [
                self._code(one, path, place)
                for one in (value if isinstance(value, list) else [value])
            ]
        is_named = isinstance(value, str) or (
            isinstance(value, dict) and "name" in value
        )
        if key.removesuffix("_code") == "output_schema" and is_named:
            return schema_of(self._code(value, path, place))
        if key == "model_code" or (key == "model" and isinstance(value, dict)):
            return Unnamed(
                "an object in Python, which is not run: name the model in `modelConfig`"
            )
        if key in ("generate_content_config", "retry_config") and isinstance(
            value, Mapping
        ):
            return _part(key, value)
        return self._code(value, path, place) if key.endswith("_code") else value

    def _reference(self, entry: Any, path: Path, place: str) -> AdkObject:
        place = getattr(entry, "place", place)
        match entry:
            case str(relative) | {"config_path": str(relative)}:
                return self.file(
                    Path(os.path.normpath(path.parent / relative.replace("\\", "/"))),
                    place,
                )
            case {"code": str(name)}:
                return self.function(name, path, place)
        raise CannotImport(
            f"{place}: an agent is named by `config_path` or by `code`", ""
        )

    def function(self, name: str, path: Path, place: str) -> AdkObject:
        code = self._code(name, path, place)
        return AdkObject("FunctionNode", code.name, place, code=code, sources=[code])

    def node(self, entry: Mapping, path: Path) -> AdkObject:
        is_reference = (
            entry.keys() & {"config_path", "code"} and "agent_class" not in entry
        )
        return (
            self._reference(entry, path, entry.place)
            if is_reference
            else self._agent(entry, path)
        )

    def _tool(self, entry: Any, path: Path, place: str) -> Any:
        place, fields = (
            getattr(entry, "place", place),
            entry if isinstance(entry, dict) else {"name": entry},
        )
        name, arguments = fields.get("name"), fields.get("args") or {}
        if not (
            name and isinstance(name, str) and isinstance(arguments, dict)
        ) or fields.keys() - {"name", "args"}:
            raise CannotImport(
                f"{place}: a tool has a `name`, and may have a mapping `args`", ""
            )
        own = name.rpartition(".")[2] if name.startswith("google.adk.") else name
        kind = "McpToolset" if own == "MCPToolset" else own
        if kind in _CLASSES_WITH_ARGUMENTS and isinstance(arguments, Mapping):
            tool = _part(kind, arguments)
            for key, value in tool.fields.items():
                if key == "agent":
                    tool.fields[key] = self._reference(value, path, place)
                elif key == "func":
                    tool.fields[key] = self._code(value, path, place)
            return tool
        if arguments or own.rpartition(".")[2][:1].isupper():
            return Unnamed(
                f"`{name}`, which is made from its `args`: make it in Python, and name that"
            )
        return (
            self._code(name, path, place)
            if "." in own
            else Code("google.adk.tools", own)
        )

    def _code(self, given: Any, path: Path, place: str) -> Code:
        name = given.get("name") if isinstance(given, dict) else given
        if not (
            isinstance(name, str)
            and "." in name
            and all(map(str.isidentifier, name.lstrip(".").split(".")))
        ):
            raise CannotImport(
                f"{place}: this is not the full name of something in Python",
                "write `package.module.name`",
            )
        *modules, symbol = name.split(".")
        # ADK imports from the folder above the agent's, and takes "." for the file's own.
        base = self._folder.resolve().parent
        if not modules[0]:
            base, modules[0] = path.resolve().parent.parent, path.resolve().parent.name
        stem = base.joinpath(*modules)
        files = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
        module = ".".join([modules[0].replace("-", "_"), *modules[1:]])
        return Code(next((file for file in files if file.is_file()), module), symbol)


def _part(kind: str, data: Mapping) -> AdkObject:
    fields = {str(k): v for k, v in data.items() if v is not None}
    return AdkObject(kind, kind, data.place, fields, dict(data.places))


class _Edges:
    """A list is a chain, a list in it a fan-out, and a mapping in it a set of routes."""

    def __init__(self, reader: YamlReader, path: Path, place: str) -> None:
        self._reader, self._path, self._place = reader, path, place
        self._known: dict[str, AdkObject] = {}

    def links(self, items: list[Any]) -> list[Link]:
        links: list[Link] = []
        chain: list[list[tuple[AdkObject | None, tuple[Any, ...]]]]
        for item in items:
            if isinstance(item, dict) and {"from_node", "to_node"} <= item.keys():
                route = item.get("route")
                routes = (
                    tuple(route)
                    if isinstance(route, list)
                    else (route,) * (route is not None)
                )
                chain = [
                    [(self._node(item["from_node"]), ())],
                    [(self._node(item["to_node"]), routes)],
                ]
            elif isinstance(item, list):
                chain = [self._element(element) for element in item]
            else:
                raise CannotImport(
                    f"{self._place}: an edge is a list of nodes, or has `from_node` and `to_node`",
                    "",
                )
            for sources, targets in pairwise(chain):
                links += [
                    Link(a, b, routes) for a, _ in sources for b, routes in targets if b
                ]
        return links

    def _element(self, element: Any) -> list[tuple[AdkObject | None, tuple[Any, ...]]]:
        is_routes = isinstance(element, dict) and not _is_node(element)
        routes: dict[Any, Any] = element if is_routes else {None: element}
        return [
            (self._node(one), (route,) * is_routes)
            for route, targets in routes.items()
            for one in (targets if isinstance(targets, list) else [targets])
        ]

    def _node(self, given: Any) -> AdkObject | None:
        key = given.get("name") if isinstance(given, dict) else given
        if given == "START" or (isinstance(key, str) and key in self._known):
            return self._known.get(str(key))
        if isinstance(given, Mapping):
            found = self._reader.node(given, self._path)
        elif isinstance(given, str) and given.endswith((".yaml", ".yml")):
            found = self._reader.file(self._path.parent / given, self._place)
        elif isinstance(given, str) and "." in given:
            found = self._reader.function(given, self._path, self._place)
        else:
            raise CannotImport(
                f"{self._place}: no earlier edge defines the node `{given!s:.80}`", ""
            )
        return self._known.setdefault(found.name, found)


def _is_node(element: dict[Any, Any]) -> bool:
    return (
        bool(element.keys() & _NODE_FIELDS - {"code"})
        or list(element) == ["code"]
        or (
            "name" in element
            and len(element.keys() & _LLM_FIELDS) > min(len(element) - 1, 1)
        )
    )
