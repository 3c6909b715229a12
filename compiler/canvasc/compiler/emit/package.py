"""All the files of a generated package."""

from typing import NamedTuple

from .. import fingerprints
from ..fingerprints import Fingerprint
from ..ir.module import Call, Graph, Module, children_first
from ..manifest import FILE_NAME, Manifest
from .bundle import features_for, shim_files
from .imports import shim_exports
from .layout import filled, formatted
from .modules import canvas_modules

# The shim uses private parts of ADK, so a package stays with the version that is tested.
_ADK = "google-adk>=2.17.1,<2.18"
_ADK_WITH_MCP = "google-adk[mcp]>=2.17.1,<2.18"
_LITELLM = "litellm>=1.84,<1.106.3"
# The manifest has a line for each line of so many bytes of data, shared among the files.
_DATA_BY_LINE = 256 * 1024
_SHIM_INIT = "_shim/__init__.py"
GIT_FILES = (".gitattributes", ".gitignore")


class Package(NamedTuple):
    # Its folder.
    name: str
    # Each file's text, by its POSIX path in that folder.
    files: dict[str, str]
    # The data files, by their paths too.
    data: dict[str, bytes]
    manifest: Manifest
    # Which target it is for, and why.
    target: str

    def contents(self) -> dict[str, bytes]:
        """Gives every file as it is to be written."""
        return self.data | {path: text.encode() for path, text in self.files.items()}


def emit_package(workflow: Module, timestamp: str | None = None) -> Package:
    flows, data = [workflow, *workflow.subflows], dict(workflow.data_files)
    modules, used, shim_names = {}, set[str](), dict[str, str]()
    for flow in flows:
        for name, text, imports in canvas_modules(flow, flow is workflow, timestamp):
            modules[f"{name}.py"] = text
            used |= {*imports.library_names, *imports.shim_names}
            shim_names |= imports.shim_names
    agents = [agent for flow in flows for agent in children_first(flow.root)]
    shim_names |= features_for(agents)
    calls = [agent for agent in agents if isinstance(agent, Call)]
    requirements = [
        _ADK_WITH_MCP if "McpServer" in used else _ADK,
        *[_LITELLM] * ("LiteLlm" in used),
        *(line for call in calls for line in call.requirements),
        *(line for flow in flows for line in flow.requirements),
    ]
    fixed = {
        **{name: filled(name.removeprefix(".")) for name in GIT_FILES},
        "__init__.py": filled("init.py"),
        "__main__.py": filled("main.py", package=workflow.package),
        **shim_files(shim_names.values()),
    }
    fixed.pop(_SHIM_INIT, None)
    own = {
        **modules,
        _SHIM_INIT: formatted(filled("shim_init.py", exports=shim_exports(shim_names))),
        "requirements.txt": filled(
            "requirements.txt", requirements=dict.fromkeys(requirements)
        ),
        **workflow.user_code,
    }
    charts = (agent for agent in agents if isinstance(agent, Graph))
    manifest = Manifest(
        canvas_id=workflow.canvas_id,
        canvas_name=workflow.name,
        canvas_file=workflow.canvas_file,
        timestamp=timestamp,
        places={
            name: place for chart in charts for name, place in chart.places.items()
        },
        mock_constraints={
            node: constraints
            for flow in flows[::-1]
            for node, constraints in flow.mock_constraints.items()
        },
        tool_outputs={
            n: keys for flow in flows[::-1] for n, keys in flow.tool_outputs.items()
        },
        external={
            call.names.agent: call.external._asdict() for call in calls if call.external
        },
        parts={id_: node for flow in flows for id_, node in flow.parts.items()},
        titles={name: title for flow in flows for name, title in flow.titles.items()},
        nodes={
            a.names.agent: a.names.node_id
            for a in agents
            if a.names.node_id is not None
        },
        files=_fingerprints(fixed, own, data),
    )
    return Package(
        workflow.package,
        {**fixed, **own, FILE_NAME: manifest.dumps()},
        data,
        manifest,
        workflow.target,
    )


def _fingerprints(
    fixed: dict[str, str], own: dict[str, str], data: dict[str, bytes]
) -> dict[str, Fingerprint]:
    """Takes the files that only canvasc changes, those that the canvas does, and its data."""
    marks: dict[str, Fingerprint] = {}
    for path, text in fixed.items():
        marks[path] = fingerprints.of_file(text.encode())
    for path, text in own.items():
        marks[path] = fingerprints.of_lines(path, text.encode())
    for path, content in data.items():
        size = len(fingerprints.normalised(content))
        if size * len(data) <= _DATA_BY_LINE and not fingerprints.is_binary(content):
            marks[path] = fingerprints.of_lines(path, content)
        else:
            # A list takes three lines, so changes to neighbouring files do not conflict.
            marks[path] = [fingerprints.of_file(content)]
    return dict(sorted(marks.items()))
