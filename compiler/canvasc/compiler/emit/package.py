"""Puts together all the files of a generated package, and the manifest that describes it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import fingerprints
from ..fingerprints import Fingerprint
from ..ir import interface
from ..ir import module as ir
from ..ir.knowledge import Documents
from ..manifest import FILE_NAME, Manifest
from .bundle import features_for, shim_files
from .imports import shim_exports
from .layout import filled, formatted
from .modules import canvas_modules

# The shim uses private parts of ADK and of Gemini's client, so a package stays with the
# versions that are tested.
_ADK = "google-adk>=2.17.1,<2.18"
_ADK_WITH_MCP = "google-adk[mcp]>=2.17.1,<2.18"
_GENAI = "google-genai>=3.12,<3.13"
_JINJA = "jinja2>=3.1.6,<4"
_LITELLM = "litellm>=1.84,<1.106.3"
# The manifest has a line for each line of so many bytes of data, shared among the files.
_DATA_BY_LINE = 256 * 1024
_SHIM_INIT = "_shim/__init__.py"
GIT_FILES = (".gitattributes", ".gitignore")


class Package(NamedTuple):
    # This is the name of its folder.
    name: str
    # These have each file's text and each data file's bytes, by its POSIX path in that folder.
    files: dict[str, str]
    data: dict[str, bytes]
    manifest: Manifest
    # This says why its target was chosen.
    target_reason: str

    def contents(self) -> dict[str, bytes]:
        """Returns every file as it is to be written."""
        return self.data | {path: text.encode() for path, text in self.files.items()}


def emit_package(main: ir.Module, timestamp: str | None = None) -> Package:
    canvases = [main, *main.subflows]
    agents = [agent for module in canvases for agent in ir.children_first(module.root)]
    # Only a new canvasc changes the `fixed` files, and an edit of the canvas changes its `own`.
    own: dict[str, str] = {}
    library_names: set[str] = set()
    shim_names = features_for(main, agents)
    for module in canvases:
        for name, text, imports in canvas_modules(module, module is main, timestamp):
            own[f"{name}.py"] = text
            library_names |= imports.library_names
            shim_names |= imports.shim_names
    own[_SHIM_INIT] = formatted(
        filled("shim_init.py", exports=shim_exports(shim_names))
    )
    requirements = _requirements(canvases, agents, {*library_names, *shim_names})
    own["requirements.txt"] = filled(
        "requirements.txt", requirements=dict.fromkeys(requirements)
    )
    own |= main.user_code
    fixed = {
        **{name: filled(name.removeprefix(".")) for name in GIT_FILES},
        "__init__.py": filled("init.py"),
        "__main__.py": filled("main.py", package=main.package),
        **shim_files(shim_names.values()),
    }
    del fixed[_SHIM_INIT]
    data = dict(main.data_files)
    manifest = _manifest(canvases, agents, timestamp, _fingerprints(fixed, own, data))
    files = {**fixed, **own, FILE_NAME: manifest.dumps()}
    return Package(main.package, files, data, manifest, main.target_reason)


def _requirements(
    canvases: list[ir.Module], agents: list[ir.Agent], names_used: set[str]
) -> Iterator[str]:
    yield _ADK_WITH_MCP if "McpServer" in names_used else _ADK
    yield _GENAI
    if names_used & {"LiteLlm", "LiteLlmCall", "Embedding"}:
        yield _LITELLM
    if "JinjaTemplate" in names_used:
        yield _JINJA
    for agent in agents:
        if isinstance(agent, ir.Call):
            yield from agent.requirements
        for base in ir.bases_of(agent):
            if isinstance(base, Documents):
                yield from base.requirements
    for module in canvases:
        yield from module.requirements


def _manifest(
    canvases: list[ir.Module],
    agents: list[ir.Agent],
    timestamp: str | None,
    files: dict[str, Fingerprint],
) -> Manifest:
    main = canvases[0]
    manifest = Manifest(
        canvas_id=main.canvas_id,
        canvas_name=main.name,
        canvas_file=main.canvas_file,
        subflow_files=sorted({module.canvas_file for module in main.subflows}),
        timestamp=timestamp,
        target=main.target,
        inputs={key: _input(declared) for key, declared in main.inputs.items()},
        output=_output(main),
        environment={
            variable.name: _variable(variable) for variable in main.environment
        },
        nodes={},
        parts={},
        titles={},
        mock_constraints={},
        tool_outputs={},
        external={},
        positions={},
        branches={},
        open_functions=main.open_functions,
        files=files,
    )
    for module in canvases:
        manifest.parts.update(module.parts)
        manifest.titles.update(module.titles.items())
        if module.branches:
            for agent in ir.children_first(module.root):
                if branches := module.branches.get(agent.names.node_id or ""):
                    manifest.branches[agent.names.agent] = branches
    # A subflow may use an id that the main canvas has too, and then the main canvas wins.
    for module in reversed(canvases):
        manifest.mock_constraints.update(module.mock_constraints)
        manifest.tool_outputs.update(module.tool_outputs)
    for agent in agents:
        if agent.names.node_id is not None:
            manifest.nodes[agent.names.agent] = agent.names.node_id
        if isinstance(agent, ir.Call) and agent.external:
            manifest.external[agent.names.agent] = agent.external._asdict()
        elif isinstance(agent, ir.Graph):
            manifest.positions.update(agent.positions)
    return manifest


def _input(declared: interface.Input) -> dict[str, Any]:
    fields: dict[str, Any] = {"type": declared.type} if declared.type else {}
    fields["required"] = not declared.has_default
    if declared.has_default:
        fields["default"] = declared.default
    if declared.enum:
        fields["enum"] = list(declared.enum)
    if declared.max_length:
        fields["maxLength"] = declared.max_length
    if declared.description:
        fields["description"] = declared.description
    return fields


def _output(module: ir.Module) -> dict[str, Any]:
    if not module.output:
        return {"from": "answers" if module.has_answers else "lastReply"}
    fields: dict[str, Any] = {"from": "expression", "expression": module.output.text}
    if module.output.types:
        fields["types"] = list(module.output.types)
    return fields


def _variable(variable: interface.EnvironmentVariable) -> dict[str, Any]:
    fields = {"required": variable.is_required, "description": variable.description}
    if variable.alternatives:
        fields["alternatives"] = list(variable.alternatives)
    return fields


def _fingerprints(
    fixed: dict[str, str], own: dict[str, str], data: dict[str, bytes]
) -> dict[str, Fingerprint]:
    """A file that two git branches may both change gets a fingerprint for each line."""
    by_path: dict[str, Fingerprint] = {}
    for path, text in fixed.items():
        by_path[path] = fingerprints.of_file(text.encode())
    for path, text in own.items():
        by_path[path] = fingerprints.of_lines(path, text.encode())
    for path, content in data.items():
        size = len(fingerprints.normalised(content))
        if size * len(data) <= _DATA_BY_LINE and not fingerprints.is_binary(content):
            by_path[path] = fingerprints.of_lines(path, content)
        else:
            # A list takes three lines, so changes to neighbouring files do not conflict.
            by_path[path] = [fingerprints.of_file(content)]
    return dict(sorted(by_path.items()))
