"""A package that has been imported, and what the runtimes need to know about it.

Runs never change it, so any number of them can share one (see `run.overrides`).
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.workflow import BaseNode

from ...compiler import manifest
from ...compiler.dataflow.mock_constraints import NAMED_BY
from ...compiler.diagnostics import closest
from ...errors import CannotRun, UnusableFile
from ...shim.core.agent_tree import Role
from ...shim.files.inputs import paths_from
from ..files import file_inputs_of, without_reading
from ..mock.placeholders import MockConstraint
from ..mock.script import Scriptable
from ..mock.scripted_nodes import is_scriptable
from ..scheduler.workflow_graph import step_name
from .agents import agents_used_by, toolsets_of
from .importing import PackageImport, ShimModules
from .models import model_named, needs_of_step
from .protocol import is_runnable, options_of, shim_of, turn_of


class LoadedPackage:
    """Imports the package in `folder`. As a context manager, it unloads it at the end."""

    def __init__(self, folder: Path, shim: ShimModules | None = None) -> None:
        self.folder = folder
        self._import = PackageImport(folder, shim)
        try:
            self._describe()
        except BaseException:
            self.close()
            raise
        # Runs that choose the same model share its client, which is slow to create.
        self.model_named = lru_cache(maxsize=32)(model_named)

    def _describe(self) -> None:
        self.root: BaseNode = self._import.root
        app = self._import.app
        self.plugins = app.plugins if app else []
        if not is_runnable(self.root):
            kind = type(self.root).__name__
            raise CannotRun(f"root_agent is a hand-written {kind}", "use `adk run`")
        turn, self.shim = turn_of(self.root), shim_of(self.root)
        # The inputs that the canvas declares, and the keys that each turn clears.
        self.declared = turn.inputs if turn else {}
        self.file_inputs = file_inputs_of(self.root)
        # It is true if the canvas reads `user_files`, or has a file input.
        self.takes_files: bool = getattr(turn, "takes_files", False)
        self.resets = list(turn.resets if turn else ())
        # This says why the package cannot really run yet, or is empty.
        self.why_not_ready = _take_over_open_work(turn)
        # A hand-written package has no manifest.
        self.manifest = _manifest_of(turn) if turn else None
        self.teams = self.manifest.parts if self.manifest else {}
        self.agents = list(agents_used_by(self.root))
        self.toolsets = toolsets_of(self.agents)
        self.agent_classes = {type(agent) for agent in self.agents}
        # ADK runs clones of some agents, so an agent is known by its class and name.
        self._nodes = {
            (type(agent), agent.name): self._node_id(agent) for agent in self.agents
        }
        # Each agent that calls a model, with the id of its node.
        self.model_agents = [
            (agent, self._node_id(agent))
            for agent in self.agents
            if isinstance(agent, LlmAgent)
        ]

    def close(self) -> None:
        """Unloads the package's modules. No run may use it afterwards."""
        self._import.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def node_of(self, agent: BaseAgent) -> str | None:
        """Returns the id by which a script names the agent.

        It is empty for an agent that cannot be scripted, and None for one that is not
        part of the package.
        """
        return self._nodes.get((type(agent), agent.name))

    def _node_id(self, agent: BaseAgent) -> str:
        if isinstance(agent, LlmAgent):
            return self.shim.node_of(agent) or agent.name
        if is_scriptable(agent, self.shim):
            return self.shim.node_of(agent) or ""
        return ""

    def function_that_cannot_run(self, agent: BaseAgent) -> Callable[..., Any] | None:
        """Returns a step's function if it is unwritten, or lacks a library or a variable."""
        function = getattr(agent, "function", None)
        unwritten = self.manifest.open_functions if self.manifest else ()
        is_unwritten = getattr(function, "__name__", None) in unwritten
        return function if is_unwritten or needs_of_step(agent) else None

    @cached_property
    def has_step_that_cannot_run(self) -> bool:
        functions = map(self.function_that_cannot_run, self.agents)
        return bool(self.why_not_ready) or any(functions)

    @property
    def scriptable(self) -> Scriptable:
        """The id of a team stands for all of its parts."""
        models = {node for _, node in self.model_agents}
        teams = {self.teams[node] for node in models & self.teams.keys()}
        others = {
            self._node_id(agent)
            for agent in self.agents
            if not isinstance(agent, LlmAgent)
        }
        return Scriptable(models | teams, others - teams - {""})

    @property
    def visible_nodes(self) -> set[str]:
        """Returns the nodes whose results the user is shown while the run goes on."""
        models = {
            node
            for agent, node in self.model_agents
            if (options := options_of(agent)) and options.visible
        }
        answers = (a for a in self.agents if getattr(a, "canvasc_is_visible", False))
        return models | {self.shim.node_of(agent) or agent.name for agent in answers}

    @property
    def subflow_steps(self) -> dict[str, list[str]]:
        """Maps the name of each step inside a subflow to the subflow nodes that run it.

        Node ids would not do, because a subflow may use the same ids as this canvas.
        """
        steps: dict[str, list[str]] = {}
        for agent in self.agents:
            is_nested = self.shim.role_of(agent) == Role.NESTED
            is_subflow = is_nested and not getattr(agent, "joins_conversation", True)
            if is_subflow and step_name(agent) not in steps:
                node = self.shim.node_of(agent) or ""
                _, *inner_agents = agents_used_by(agent)
                for inner in inner_agents:
                    steps.setdefault(step_name(inner), []).append(node)
        return steps

    def inputs_from(self, texts: Mapping[str, str | list[str]]) -> dict[str, Any]:
        """Reads `--input` values by their declared types. A list has a repeated key's."""
        for key in texts.keys() - self.declared.keys():
            if meant := closest(key, self.declared):
                hint = f"did you mean `{meant}`?"
                raise CannotRun(f"there is no input `{key}`", hint)
        inputs = {}
        for key, given in texts.items():
            repeats = [given] if isinstance(given, str) else given
            if key in self.file_inputs:
                inputs[key] = paths_from(repeats, self.file_inputs[key])
            elif key in self.declared:
                inputs[key] = self.declared[key].from_text(repeats[-1])
            else:
                inputs[key] = repeats[-1]
        return inputs

    def faults_in(self, inputs: Mapping[str, Any]) -> str:
        """Says why a run with these inputs would not start, or is empty if it would."""
        try:
            return "; ".join(self.faults_by_input(inputs).values())
        except UnusableFile as error:
            return error.message

    def faults_by_input(self, inputs: Mapping[str, Any]) -> dict[str, str]:
        """Says what is wrong with each input. It raises for a file that cannot be read."""
        inputs = without_reading(inputs, self.root)
        faults = {
            key: spec.fault_in(inputs, key) for key, spec in self.declared.items()
        }
        return {key: fault for key, fault in faults.items() if fault}

    def mock_constraints(
        self, inputs: Mapping[str, Any]
    ) -> dict[str, list[MockConstraint]]:
        """Returns each node's constraints, with values for the keys that they compare to."""
        if not self.manifest:
            return {}
        defaults = {
            key: spec.default
            for key, spec in self.declared.items()
            if not spec.required
        }
        known = {**defaults, **inputs}

        def operand(test: str, other: Any) -> Any:
            if not isinstance(other, dict):
                return other
            # Another mock will fill an unknown key, so this aims well past its value.
            return known.get(other["key"], 99 if ">" in test else 1)

        def field(step: str | None) -> str | None:
            if not (step and step.startswith(NAMED_BY)):
                return step
            name = known.get(step.removeprefix(NAMED_BY))
            return name if isinstance(name, str) else None

        return {
            node: [
                ([*map(field, at)], test, operand(test, other))
                for at, test, other in constraints
            ]
            for node, constraints in self.manifest.mock_constraints.items()
        }


def _take_over_open_work(turn: object) -> str:
    """Turns off the package's own check, which would refuse mock runs too."""
    open_work: Any = getattr(turn, "check_is_ready", None)
    if not hasattr(open_work, "message"):
        return ""
    open_work.is_checked_by_host = True
    return str(open_work.message)


def _manifest_of(turn: object) -> manifest.Manifest | None:
    """The folder that is run may only wrap a generated package, to give it plugins."""
    folders = Path(inspect.getfile(type(turn))).parents
    package = next(folder.parent for folder in folders if folder.name == "_shim")
    return manifest.loads((package / manifest.FILE_NAME).read_bytes())
