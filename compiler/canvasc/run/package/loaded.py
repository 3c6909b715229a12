"""What `canvasc run` and `canvasc resume` run: a package, and the models behind it."""

import inspect
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, Gemini
from google.adk.tools.enterprise_search_tool import EnterpriseWebSearchTool
from google.adk.tools.google_maps_grounding_tool import GoogleMapsGroundingTool
from google.adk.tools.google_search_tool import GoogleSearchTool
from google.adk.tools.url_context_tool import UrlContextTool

from ...compiler import manifest
from ...compiler.diagnostics import closest
from ...compiler.nodes.config import ModelConfig
from ...compiler.providers import InvalidModelConfig, endpoint_of
from ...errors import CannotRun
from ..calls.recording import record_replies
from ..calls.throttle import Throttle
from ..intercept import Around, intercept
from ..mock.made_up_replies import MockConstraint
from ..mock.models import MockSession
from ..mock.replies import tool_calls_in
from ..mock.script import Script, Scriptable
from ..mock.scripted_nodes import is_scriptable, without_remote_servers
from ..prompts import record_prompt
from ..scheduler.workflow_graph import step_name
from .api_keys import check_api_keys, check_server_variables
from .importing import load_agent, stay_offline
from .protocol import agents_used_by, is_runnable, options_of, shim_of, turn_of
from .toolsets import toolsets_of

_log = logging.getLogger("canvasc")
_RunByGoogle = (
    EnterpriseWebSearchTool
    | GoogleMapsGroundingTool
    | GoogleSearchTool
    | UrlContextTool
)


class LoadedPackage:
    """A package that has been imported."""

    def __init__(self, folder: Path, is_afresh: bool = False) -> None:
        stay_offline()
        self.folder = folder
        self.root, self.plugins = load_agent(folder, is_afresh)
        if not is_runnable(self.root):
            kind = type(self.root).__name__
            raise CannotRun(f"root_agent is a hand-written {kind}", "use `adk run`")
        turn, shim = turn_of(self.root), shim_of(self.root)
        self.declared = turn.inputs if turn else {}
        self.resets = list(turn.resets if turn else ())
        self._manifest = _manifest_of(turn) if turn else None
        self._teams = self._manifest.parts if self._manifest else {}
        # Each agent that calls a model, with the id of its node.
        self.callers = [
            (agent, shim.node_of(agent) or agent.name)
            for agent in agents_used_by(self.root)
            if isinstance(agent, LlmAgent)
        ]
        self._others = [
            (agent, node)
            for agent in agents_used_by(self.root)
            if is_scriptable(agent, shim) and (node := shim.node_of(agent))
        ]

    @property
    def scriptable(self) -> Scriptable:
        """A team's own id stands for all its parts."""
        nodes = {node for _, node in self.callers}
        teams = {self._teams[node] for node in nodes & self._teams.keys()}
        return Scriptable(nodes | teams, {node for _, node in self._others} - teams)

    @property
    def visible_nodes(self) -> set[str]:
        options = ((node, options_of(agent)) for agent, node in self.callers)
        return {node for node, own in options if own and own.visible}

    @property
    def subflow_steps(self) -> dict[str, list[str]]:
        """A subflow's ids may be this canvas's too. So: by a step's name, the nodes that run it."""
        shim, steps = shim_of(self.root), dict[str, list[str]]()
        for agent in agents_used_by(self.root):
            is_subflow = shim.role_of(agent) == "nested" and not getattr(
                agent, "joins_conversation", True
            )
            if is_subflow and step_name(agent) not in steps:
                for inner in [*agents_used_by(agent)][1:]:
                    steps.setdefault(step_name(inner), []).append(
                        shim.node_of(agent) or ""
                    )
        return steps

    def inputs_from(self, texts: Mapping[str, str]) -> dict[str, Any]:
        """Reads `--input` values by their declared types."""
        for key in texts.keys() - self.declared.keys():
            if meant := closest(key, self.declared):
                raise CannotRun(
                    f"there is no input `{key}`", f"did you mean `{meant}`?"
                )
        return {
            key: self.declared[key].from_text(text) if key in self.declared else text
            for key, text in texts.items()
        }

    def faults_in(self, inputs: Mapping[str, Any]) -> str:
        """Why a run with these would not start. Empty if it would."""
        faults = (one.fault_in(inputs, key) for key, one in self.declared.items())
        return "; ".join(filter(None, faults))

    def cast(
        self,
        model: str | None,
        is_mock: bool,
        script: Script | None,
        inputs: Mapping[str, Any],
        is_offline: bool = False,
    ) -> MockSession:
        """Puts the chosen models behind the nodes, and sees that they have their keys."""
        for agent, node in self.callers if is_offline else ():
            replies = (script or {}).get(node, ())
            called = [call["tool"] for one in replies for call in tool_calls_in(one)]
            without_remote_servers(agent, called)
        check_server_variables(toolsets_of(agents_used_by(self.root)))
        mocks = self.mocks(script or {}, is_mock, inputs)
        self.cast_others(mocks)
        real = [agent for agent, node in self.callers if not mocks.cast(agent, node)]
        if model and real:
            shared = _model_named(model)
            for agent in real:
                if _can_use(agent, shared):
                    agent.model = shared
        # A script need only cover the path that is taken.
        if script is None:
            check_api_keys(real, shim_of(self.root))
        return mocks

    def cast_others(self, mocks: MockSession) -> None:
        for agent, node in self._others:
            mocks.cast_other(agent, node, shim_of(self.root))

    def mocks(
        self, script: Script, is_mock: bool, inputs: Mapping[str, Any]
    ) -> MockSession:
        tool_outputs = self._manifest.tool_outputs if self._manifest else {}
        return MockSession(
            script, is_mock, self._wishes(inputs), tool_outputs, self._teams
        )

    def record(self, mocks: MockSession) -> None:
        """A mock's reply is not kept where the mock has to write for its tools too."""
        for agent, node in self.callers if self._manifest else ():
            if not mocks.writes_for(node):
                _intercept_if_known(agent, partial(record_replies, node))

    def record_prompts(self) -> None:
        for agent, node in self.callers if self._manifest else ():
            _intercept_if_known(agent, partial(record_prompt, node))

    def throttle(self, most: int) -> None:
        """At most so many model calls at once, and none while a provider has asked for a pause."""
        throttle = Throttle(most, shim_of(self.root).queueing)
        for agent, _ in self.callers:
            _intercept_if_known(agent, throttle.around)

    def _wishes(self, inputs: Mapping[str, Any]) -> dict[str, list[MockConstraint]]:
        """The other side of a wish may be another key, whose value may be known now."""
        known = {k: one.default for k, one in self.declared.items() if not one.required}
        known |= inputs

        def other_side(test: str, other: Any) -> Any:
            if not isinstance(other, dict):
                return other
            return known.get(other["key"], 99 if ">" in test else 1)

        return {
            key: [
                (fields, test, other_side(test, other))
                for fields, test, other in wishes
            ]
            for key, wishes in (self._manifest.wishes if self._manifest else {}).items()
        }


def _intercept_if_known(agent: LlmAgent, around: Around) -> None:
    """A model that ADK does not know is reported when it is called."""
    with suppress(ValueError):
        intercept(agent, around)


def _can_use(agent: LlmAgent, model: BaseLlm) -> bool:
    """Without a tool that only Gemini has, a node would make up what it was to look up."""
    for tool in agent.tools:
        if isinstance(tool, _RunByGoogle) and not isinstance(model, Gemini):
            message = "warning: %s keeps its own model, as `%s` needs Gemini"
            _log.warning(message, agent.name, tool.name)
            return False
    return True


def _model_named(name: str) -> BaseLlm:
    try:
        endpoint = endpoint_of(ModelConfig.model_validate({"model": name}))
    except InvalidModelConfig as fault:
        raise CannotRun(
            fault.args[1], "give it a prefix, as in `openai/gpt-5`"
        ) from None
    assert endpoint
    if endpoint.client == "gemini":
        return Gemini(model=endpoint.model)
    from google.adk.models.lite_llm import LiteLlm

    from ...shim.llm.litellm_model import adapted

    # A package that was built for Gemini alone could not adapt it by itself.
    return adapted(LiteLlm(model=endpoint.model))


def _manifest_of(turn: object) -> manifest.Manifest | None:
    """The folder that is run may only wrap a generated package, to give it plugins."""
    folders = Path(inspect.getfile(type(turn))).parents
    package = next(folder.parent for folder in folders if folder.name == "_shim")
    return manifest.loads((package / manifest.FILE_NAME).read_bytes())
