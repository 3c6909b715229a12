"""Reads ADK's Agent Config YAML as ADK's loader would, but imports nothing that it names."""

import ast
import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ...compiler.diagnostics import closest, did_you_mean
from ...compiler.limits import MAX_DEPTH
from ..reading.yaml_files import Mapping, read_yaml
from ..result import CannotImport
from .objects import AdkEdge, AdkObject, CodeRef, Unsupported, as_list, as_routes
from .source_code import definition_of, last_name
from .static_schemas import schema_from_source

_ADK_CLASSES = (
    "LlmAgent",
    "SequentialAgent",
    "ParallelAgent",
    "LoopAgent",
    "Workflow",
    "JoinNode",
    "FunctionNode",
)
_TOOL_CLASSES = ("AgentTool", "McpToolset", "LongRunningFunctionTool")
# These fields tell a node from a mapping of routes, where either may stand in an edge.
_NODE_FIELDS = {"agent_class", "config_path", "func_code"}
_LLM_FIELDS = {"name", "model", "instruction", "description", "output_key", "tools"}


class YamlReader:
    """Reads the files of the project in one folder.

    Its methods take the `path` of the file that a value is in, since references are relative
    to it, and the `place` to blame for a fault in the value.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._agents_by_file: dict[Path, AdkObject] = {}
        self._files_being_read: list[Path] = []

    def read_file(self, path: Path, place: str = "") -> AdkObject:
        """Returns the agent in a file, which is the same object however often it is named."""
        real_path = path.resolve()
        if real_path in self._files_being_read:
            raise CannotImport(f"{place}: {path} includes itself")
        if len(self._files_being_read) >= MAX_DEPTH:
            raise CannotImport(
                f"{place}: agents are nested more than {MAX_DEPTH} levels deep"
            )
        if not path.is_file():
            raise CannotImport(
                f"{place}: there is no file {path}",
                "the path is from this file's folder",
            )
        if real_path not in self._agents_by_file:
            self._files_being_read.append(real_path)
            data = read_yaml(path, hint="an agent's file has fields such as `name`")
            self._agents_by_file[real_path] = self._agent(data, path)
            self._files_being_read.pop()
        return self._agents_by_file[real_path]

    def read_function(self, name: str, path: Path, place: str) -> AdkObject:
        """Returns the node for a function that is given by its full name."""
        code = self._code(name, path, place)
        return AdkObject(
            "FunctionNode", code.name, place, code=code, implementation=code
        )

    def read_node(self, entry: Mapping, path: Path) -> AdkObject:
        """Returns a node that is written in an edge, in full or as a reference."""
        if entry.keys() & {"config_path", "code"} and "agent_class" not in entry:
            return self._referenced_agent(entry, path, entry.place)
        return self._agent(entry, path)

    def _agent(self, data: Mapping, path: Path) -> AdkObject:
        given = _fields_set_in(data)
        class_name = str(given.pop("agent_class", "") or "LlmAgent")
        name = given.pop("name", "")
        if not (name and isinstance(name, str)):
            raise CannotImport(
                f"{data.places.get('name', data.place)}: the agent has no `name`",
                "give it one, as text",
            )
        kind = _without_adk_prefix(class_name)
        if kind == "Agent":
            kind = "LlmAgent"
        agent = AdkObject(kind if kind in _ADK_CLASSES else "custom", name, data.place)
        if agent.kind == "custom":
            place = data.places["agent_class"]
            agent.fields["class"] = self._custom_class(class_name, path, place)
        for key, value in given.items():
            field, place = _python_field_name(key), data.places.get(key, data.place)
            agent.fields[field] = self._value(key, value, path, place)
            agent.places[field] = place
        agent.code = agent.implementation = agent.fields.pop("func", None)
        return agent

    def _custom_class(self, name: str, path: Path, place: str) -> CodeRef:
        if "." not in name:
            hint = did_you_mean(
                closest(name, _ADK_CLASSES), "give a class of your own by its full name"
            )
            raise CannotImport(f"{place}: ADK has no class `{name}`", hint)
        return self._code(name, path, place)

    def _value(self, key: str, value: Any, path: Path, place: str) -> Any:
        """Turns the value of an agent's field into what the Python reader would give."""
        if key in ("sub_agents", "tools", "edges") and not isinstance(value, list):
            raise CannotImport(
                f"{place}: `{key}` must be a list", "start each entry with `- `"
            )
        if key == "sub_agents":
            return [self._referenced_agent(entry, path, place) for entry in value]
        if key == "tools":
            return [self._tool(entry, path, place) for entry in value]
        if key == "edges":
            return _EdgeReader(self, path, place).read(value)
        if key.endswith(("_callback", "_callbacks")):
            return [self._code(entry, path, place) for entry in as_list(value)]
        names_class = isinstance(value, str) or (
            isinstance(value, dict) and "name" in value
        )
        if (
            key.removesuffix("_code") in ("input_schema", "output_schema")
            and names_class
        ):
            return schema_from_source(self._code(value, path, place))
        if key == "model_code" or (key == "model" and isinstance(value, dict)):
            return _model_from_source(self._code(value, path, place), place)
        is_settings = key in ("generate_content_config", "retry_config")
        if is_settings and isinstance(value, Mapping):
            return _as_object(key, value)
        if key.endswith("_code"):
            return self._code(value, path, place)
        return value

    def _referenced_agent(self, entry: Any, path: Path, place: str) -> AdkObject:
        place = getattr(entry, "place", place)
        match entry:
            case str(relative) | {"config_path": str(relative)}:
                file = os.path.normpath(path.parent / relative.replace("\\", "/"))
                return self.read_file(Path(file), place)
            case {"code": str(name)}:
                return self.read_function(name, path, place)
        raise CannotImport(f"{place}: an agent is named by `config_path` or by `code`")

    def _tool(
        self, entry: Any, path: Path, place: str
    ) -> AdkObject | CodeRef | Unsupported:
        place = getattr(entry, "place", place)
        fields = entry if isinstance(entry, dict) else {"name": entry}
        name, arguments = fields.get("name"), fields.get("args") or {}
        if not (
            name
            and isinstance(name, str)
            and isinstance(arguments, dict)
            and fields.keys() <= {"name", "args"}
        ):
            raise CannotImport(
                f"{place}: a tool has a `name`, and may have a mapping `args`"
            )
        short_name = _without_adk_prefix(name)
        kind = "McpToolset" if short_name == "MCPToolset" else short_name
        if kind in _TOOL_CLASSES and isinstance(arguments, Mapping):
            tool = _as_object(kind, arguments)
            for key, value in tool.fields.items():
                if key == "agent":
                    tool.fields[key] = self._referenced_agent(value, path, place)
                elif key == "func":
                    tool.fields[key] = self._code(value, path, place)
            return tool
        is_class = name.rpartition(".")[2][:1].isupper()
        if arguments or is_class:
            return Unsupported(
                f"`{name}`, which is made from its `args`: make it in Python, and name that"
            )
        if "." in short_name:
            return self._code(name, path, place)
        return CodeRef("google.adk.tools", short_name)

    def _code(self, entry: Any, path: Path, place: str) -> CodeRef:
        """Resolves `package.module.name` to a file of the project, or else to a module."""
        name = entry.get("name") if isinstance(entry, dict) else entry
        if not (
            isinstance(name, str)
            and "." in name
            and all(map(str.isidentifier, name.lstrip(".").split(".")))
        ):
            raise CannotImport(
                f"{place}: this is not the full name of something in Python",
                "write `package.module.name`",
            )
        package, *modules, symbol = name.split(".")
        # ADK imports from the folder above the agent's. A leading dot is the file's own folder.
        if package:
            package_folder = self._folder.resolve().parent / package
        else:
            package_folder = path.resolve().parent
        stem = package_folder.joinpath(*modules)
        for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if file.is_file():
                return CodeRef(file, symbol)
        module = ".".join([package_folder.name.replace("-", "_"), *modules])
        return CodeRef(module, symbol)


def _model_from_source(code: CodeRef, place: str) -> AdkObject | Unsupported:
    """Reads a `Gemini(...)` or a `LiteLlm(...)` whose arguments are all literals."""
    found = isinstance(code.source, Path) and definition_of(code.source, code.name)
    call = getattr(found[1], "value", None) if found else None
    if isinstance(call, ast.Call) and last_name(call.func) in ("Gemini", "LiteLlm"):
        given = {"model": call.args[0]} if call.args else {}
        given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        with suppress(ValueError, TypeError, RecursionError):
            fields = {name: ast.literal_eval(value) for name, value in given.items()}
            if isinstance(fields.get("model"), str):
                return AdkObject(last_name(call.func), code.name, place, fields)
    return Unsupported(
        "an object in Python, which is not run: name the model in `modelConfig`"
    )


def _without_adk_prefix(name: str) -> str:
    return name.rpartition(".")[2] if name.startswith("google.adk.") else name


def _python_field_name(key: str) -> str:
    """YAML has `model_code` for `model`, and `after_tool_callbacks` for `after_tool_callback`."""
    field = key.removesuffix("_code")
    return field.removesuffix("s") if field.endswith("_callbacks") else field


def _fields_set_in(data: Mapping) -> dict[str, Any]:
    return {str(key): value for key, value in data.items() if value is not None}


def _as_object(kind: str, data: Mapping) -> AdkObject:
    return AdkObject(kind, kind, data.place, _fields_set_in(data), dict(data.places))


class _Stop(NamedTuple):
    """A node in a chain of edges, with the routes that lead to it. None is ADK's START."""

    node: AdkObject | None
    routes: tuple[Any, ...] = ()


class _EdgeReader:
    """Reads a workflow's `edges`.

    An entry has a `from_node` and a `to_node`, or is a list, which is a chain. In a chain, a
    list is a fan-out, and a mapping gives the targets of each route.
    """

    def __init__(self, reader: YamlReader, path: Path, place: str) -> None:
        self._reader, self._path, self._place = reader, path, place
        self._nodes_by_name: dict[str, AdkObject] = {}

    def read(self, entries: list[Any]) -> list[AdkEdge]:
        edges = []
        for entry in entries:
            for sources, targets in pairwise(self._chain(entry)):
                edges += [
                    AdkEdge(source.node, target.node, target.routes)
                    for source in sources
                    for target in targets
                    if target.node
                ]
        return edges

    def _chain(self, entry: Any) -> list[list[_Stop]]:
        if isinstance(entry, list):
            return [self._stops(element) for element in entry]
        if isinstance(entry, dict) and {"from_node", "to_node"} <= entry.keys():
            source = _Stop(self._node(entry["from_node"]))
            target = _Stop(self._node(entry["to_node"]), as_routes(entry.get("route")))
            return [[source], [target]]
        raise CannotImport(
            f"{self._place}: an edge is a list of nodes, or has `from_node` and `to_node`"
        )

    def _stops(self, element: Any) -> list[_Stop]:
        if isinstance(element, dict) and not _is_node(element):
            return [
                _Stop(self._node(target), (route,))
                for route, targets in element.items()
                for target in as_list(targets)
            ]
        return [_Stop(self._node(target)) for target in as_list(element)]

    def _node(self, entry: Any) -> AdkObject | None:
        if entry == "START":
            return None
        name = entry.get("name") if isinstance(entry, dict) else entry
        if isinstance(name, str) and name in self._nodes_by_name:
            return self._nodes_by_name[name]
        if isinstance(entry, Mapping):
            node = self._reader.read_node(entry, self._path)
        elif isinstance(entry, str) and entry.endswith((".yaml", ".yml")):
            node = self._reader.read_file(self._path.parent / entry, self._place)
        elif isinstance(entry, str) and "." in entry:
            node = self._reader.read_function(entry, self._path, self._place)
        else:
            raise CannotImport(
                f"{self._place}: no earlier edge defines the node `{entry!s:.80}`"
            )
        return self._nodes_by_name.setdefault(node.name, node)


def _is_node(element: dict[Any, Any]) -> bool:
    """Tells a node from a mapping of routes, which may be called `name` or `code` too."""
    keys = set(element)
    if keys & _NODE_FIELDS or keys in ({"code"}, {"name"}):
        return True
    return "name" in keys and len(keys & _LLM_FIELDS) > 1
