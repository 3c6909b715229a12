"""A run's overrides: mocks, another model, the offline guard, a throttle and recorders.

They belong to the run and not to the package. When an agent starts under them, a shallow
copy with the changes runs in its place, and the imported agent stays as it is. So one
process can run one package with different overrides at once.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.plugins import BasePlugin
from google.adk.workflow import BaseNode

from ..errors import NotReady
from .adk_compat import (
    allow_substitutes,
    bind_context,
    bound_context,
    substituting,
)
from .calls.budget import Budget
from .calls.interceptors import Interceptor, intercepted
from .calls.metering import metering
from .calls.price_checks import check_embedding_prices, check_model_prices
from .calls.recording import (
    ToolRecorder,
    record_replies,
    with_recorded_result,
)
from .calls.reply_cache import CachedVisit, FailedVisits, ReplyCache
from .calls.throttle import Throttle
from .calls.timing import time_model, time_node
from .details.requests import record_request, with_recorded_request
from .mock.knowledge import with_enough_passages, without_embeddings
from .mock.models import MockSession
from .mock.offline import offline_here
from .mock.open_functions import result_schema
from .mock.replies import tool_calls_in
from .mock.script import Script, has_results
from .mock.scripted_nodes import (
    is_remote,
    refuse_request,
    scripted,
    without_remote_servers,
)
from .package.loaded import LoadedPackage
from .package.models import (
    check_api_keys,
    check_embedding_keys,
    check_leaf_variables,
    check_server_variables,
    check_step_needs,
    gemini_only_tool,
    with_other_model,
)

_log = logging.getLogger("canvasc")

# An edit returns the agent that it is given, or a changed copy (see `copy_with`).
Edit = Callable[[BaseAgent], BaseAgent]


@dataclass(frozen=True, eq=False)
class Overrides:
    """These say how one run or conversation differs from the package as it was imported."""

    package: LoadedPackage
    # Whether placeholders answer for the models that have no scripted reply.
    mock: bool = False
    # Whether those placeholders call the nodes that are tools, and take handoffs.
    delegates: bool = True
    script: Script | None = None
    # The model that takes the place of each node's own, as `--model` names it.
    model: str | None = None
    # Whether the user's code is kept from the network.
    offline: bool = False
    # Whether a model that has no mock fails, where it would otherwise be called.
    forbids_real_models: bool = False
    # Placeholders are chosen so that conditions on these inputs hold.
    inputs: Mapping[str, Any] = field(default_factory=dict)
    # Whether models are asked to stream, so that a listener gets their replies in pieces.
    streams: bool = False
    # Several runs may share one throttle.
    throttle: Throttle | None = None
    # They may share these too. With a budget, their calls are also timed.
    budget: Budget | None = None
    cache: ReplyCache | None = None
    # The cache keeps the replies of each repeat of an evaluation apart.
    repeat: int = 0
    # Whether the replies of models and the results of tools are stored.
    records_calls: bool = False
    # Whether all else that helps to debug a run is stored: see `details`.
    records_prompts: bool = False
    # A call passes these after the recorders, and before the cache and the throttle.
    interceptors: Sequence[Interceptor] = ()
    # These are applied to each agent of the package, after its mock or its model.
    edits: Sequence[Edit] = ()

    def __post_init__(self) -> None:
        for agent_class in self.package.agent_classes:
            allow_substitutes(agent_class)

    @cached_property
    def mocks(self) -> MockSession:
        manifest = self.package.manifest
        return MockSession(
            script=self.script or {},
            uses_placeholders=self.mock,
            delegates=self.delegates,
            constraints=self.package.mock_constraints(self.inputs) if self.mock else {},
            tool_outputs=manifest.tool_outputs if manifest else {},
            teams=self.package.teams,
        )

    @property
    def plugins(self) -> list[BasePlugin]:
        """The plugins that the run's runtime needs: the package's, and our own."""
        plugins = list(self.package.plugins)
        if self.records_calls:
            plugins.append(ToolRecorder())
        if self.cache:
            plugins.append(FailedVisits())
        return plugins

    @property
    def records_details(self) -> bool:
        """Only the run of a generated package can be shown on a canvas."""
        return self.records_prompts and bool(self.package.manifest)

    def for_another_run(self, inputs: Mapping[str, Any], repeat: int = 0) -> Self:
        """Returns the same overrides, with the script at its beginning."""
        return replace(self, inputs=inputs, repeat=repeat)

    def to_json(self) -> dict[str, Any]:
        """Returns what a Temporal worker is sent. Histories hold it under these names."""
        return {
            "model": self.model,
            "mock": self.mock,
            "offline": self.offline,
            "script": self.mocks.script,
            "wishes": self.mocks.constraints,
        }

    def updated_from(self, data: Mapping[str, Any]) -> Self:
        """Returns these overrides with what `to_json` gave in another process."""
        updated = replace(
            self,
            model=data["model"],
            mock=data["mock"],
            offline=data["offline"],
            script=data["script"] or None,
        )
        updated.mocks.constraints = data["wishes"]
        return updated

    def check(self) -> None:
        """Raises CannotRun for a missing key or variable, before any call is paid for."""
        if self.package.why_not_ready and not self.mock and self.script is None:
            raise NotReady(self.package.why_not_ready)
        servers = self.package.toolsets
        if self.offline:
            servers = [server for server in servers if not is_remote(server)]
        check_server_variables(servers)
        for agent in self.package.agents:
            if self._reaches_outside(agent):
                check_leaf_variables(agent, self.package.shim)
            if not self.mock and self.script is None:
                check_step_needs(agent, self.package.shim)
        real = [
            self._with_chosen_model(agent, warns=True)
            for agent, node in self.package.model_agents
            if not self._is_mocked(node)
        ]
        # A script need only cover the path that the run takes.
        if self.script is None:
            check_api_keys(real, self.package.shim)
            if self._uses_embeddings:
                check_embedding_keys(self.package.agents)
        if self.budget and self.budget.limit is not None:
            check_model_prices(real, self.package.shim)
            if self._uses_embeddings:
                check_embedding_prices(self.package.agents)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Puts the overrides in force for this task, and for all that it starts."""
        mocks_steps = self.mock and self.package.has_step_that_cannot_run
        changes_functions = bool(self.script or self.edits or mocks_steps)
        with (
            substituting(self._substitute, changes_functions),
            offline_here(self.offline),
            self._variables_checked(),
            self._within_budget(),
        ):
            yield

    def bound_root(self) -> BaseNode:
        """Makes these the package's default overrides, and returns its root agent.

        This is for a host that is given an agent and nothing else, such as ADK's Runner.
        """
        for agent in (self.package.root, *self.package.agents):
            bind_context(agent, self.applied)
        return self.package.root

    @property
    def _uses_embeddings(self) -> bool:
        return not (self.mock or self.offline or self.forbids_real_models)

    def _reaches_outside(self, agent: BaseAgent) -> bool:
        """Says whether this is an external leaf that will do its real work."""
        node = self.package.node_of(agent)
        if self.offline or not (node and self.package.shim.external_of(agent)):
            return False
        return not (self.script and has_results(self.script, node))

    @contextmanager
    def _variables_checked(self) -> Iterator[None]:
        """Turns off the package's own check, which would ask for those of mocked nodes too."""
        with ExitStack() as stack:
            for agent_class in self.package.agent_classes:
                if setting := getattr(agent_class, "is_checked_by_host", None):
                    stack.callback(setting.reset, setting.set(True))
            yield

    @contextmanager
    def _within_budget(self) -> Iterator[None]:
        """Counts and guards every call, also those of the user's code and of embeddings."""
        if not self.budget:
            yield
            return
        with metering(listener=self.budget.add) as meter:
            meter.guard = self.budget.check
            yield

    def _substitute(self, agent: BaseAgent) -> BaseAgent:
        node = self.package.node_of(agent)
        if node is None:
            # The user's Python has made this agent, which only a mock has to reach.
            if isinstance(agent, LlmAgent) and (self.mock or self.forbids_real_models):
                return self.mocks.with_mock_model(agent, agent.name)
            return agent
        if not self._uses_embeddings:
            agent = without_embeddings(agent)
        if isinstance(agent, LlmAgent):
            agent = self._model_agent(agent, node)
        else:
            agent = self._other_agent(agent, node)
        for edit in self.edits:
            agent = edit(agent)
        if self.offline and isinstance(agent, LlmAgent):
            replies = self.mocks.script.get(node, ())
            calls = (call for reply in replies for call in tool_calls_in(reply))
            return without_remote_servers(agent, [call["tool"] for call in calls])
        return agent

    def _model_agent(self, agent: LlmAgent, node: str) -> LlmAgent:
        visit = None
        if self._is_mocked(node):
            agent = self.mocks.with_mock_model(agent, node)
        else:
            agent = self._with_chosen_model(agent, warns=False)
            if self.cache:
                visit = CachedVisit(self.cache, self.repeat, self.package.shim.queueing)
                agent = visit.attached_to(agent)
        interceptors = self._interceptors_for(node, visit)
        return intercepted(agent, node, interceptors) if interceptors else agent

    def _other_agent(self, agent: BaseAgent, node: str) -> BaseAgent:
        shim = self.package.shim
        external = shim.external_of(agent)
        if external and self.records_prompts and hasattr(agent, "_request"):
            agent = with_recorded_request(agent)
        # A leaf for which no result is made up only works on this machine.
        reaches_outside = external and external["result"] is not None
        if self.script and has_results(self.script, node):
            agent = scripted(agent, shim, partial(self.mocks.next_result, node))
        elif self.mock and (function := self.package.function_that_cannot_run(agent)):
            schema = result_schema(function)
            made_up = partial(self.mocks.placeholder_result, node, schema)
            agent = scripted(agent, shim, made_up)
        elif external and reaches_outside and self.offline and self.mock:
            made_up = partial(self.mocks.placeholder_result, node, external["result"])
            agent = scripted(agent, shim, made_up)
        elif reaches_outside and self.offline:
            agent = scripted(agent, shim, refuse_request)
        elif self.mock and not self.forbids_real_models:
            # A scenario forbids real models, and has to see what a search really finds.
            constraints = self.mocks.constraints.get(node, [])
            agent = with_enough_passages(agent, node, constraints)
        if external and self.records_calls:
            return with_recorded_result(agent, node)
        return agent

    def _is_mocked(self, node: str) -> bool:
        return self.forbids_real_models or self.mocks.answers_for(node)

    def _with_chosen_model(self, agent: LlmAgent, warns: bool) -> LlmAgent:
        if not self.model:
            return agent
        model = self.package.model_named(self.model)
        # Without such a tool, the node would make up what it was meant to look up.
        if tool := gemini_only_tool(agent, model):
            if warns:
                message = "warning: %s keeps its own model, as `%s` needs Gemini"
                _log.warning(message, agent.name, tool)
            return agent
        return with_other_model(agent, model)

    def _interceptors_for(
        self, node: str, visit: CachedVisit | None
    ) -> list[Interceptor]:
        interceptors: list[Interceptor] = []
        # Only the run of a generated package can be drawn, or saved as a scenario.
        if self.package.manifest:
            if self.records_prompts:
                interceptors.append(record_request)
            # A scenario that had this reply would not write the keys of the node's tools.
            if self.records_calls and not self.mocks.writes_for(node):
                interceptors.append(record_replies)
        interceptors += self.interceptors
        queueing, budget = self.package.shim.queueing, self.budget
        queues: list[Interceptor] = []
        if self.throttle:
            queues.append(partial(self.throttle.intercept, queueing))
        if self._is_mocked(node) or not (budget or visit):
            return interceptors + queues
        if budget and budget.limit is not None:
            queues.append(partial(budget.intercept, queueing))
        # A cached reply waits in no queue.
        cache = [visit.intercept] if visit else []
        return [*interceptors, time_node, *cache, *queues, time_model]


def in_force(
    overrides: Overrides | None, root: BaseNode
) -> AbstractContextManager[None]:
    """Applies a run's overrides, or else the defaults of its package, if it has any."""
    if overrides:
        return overrides.applied()
    applied = bound_context(root)
    return applied() if applied else nullcontext()
