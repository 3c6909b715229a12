"""Every use that canvasc's runtimes and its importer make of a private part of ADK.

Nothing here has a fallback, so a release that moves one of these parts fails loudly.

ADK has no way to change a model, a tool or an agent's work for one run. So this module
also wraps `run_async`, through which every agent starts, to let a run
substitute a changed copy for it. Outside such a run the wrapper changes nothing.
"""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from google.adk.agents import (
    BaseAgent,
    InvocationContext,
    LoopAgent,
    ParallelAgent,
    RunConfig,
    SequentialAgent,
)
from google.adk.agents._streaming_mode import StreamingMode
from google.adk.events import Event
from google.adk.flows.llm_flows.agent_transfer import _get_transfer_targets
from google.adk.models import LlmCapabilities
from google.adk.telemetry.context import TelemetryConfig
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import BaseNode, FunctionNode
from google.genai.types import FunctionDeclaration
from pydantic import BaseModel

from ..shim.core.agent_tree import Role

if TYPE_CHECKING:
    from google.adk.models.lite_llm import LiteLlm

_Model = TypeVar("_Model", bound=BaseModel)
_Agent = TypeVar("_Agent", bound=BaseAgent)
_Events = AsyncGenerator[Event, None]
Substitute = Callable[[BaseAgent], BaseAgent]
Watch = Callable[[BaseAgent, InvocationContext, _Events], _Events]
ContextFactory = Callable[[], AbstractContextManager[None]]

_substitute: ContextVar[Substitute | None] = ContextVar("substitute", default=None)
_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)
# While this is false the scheduler skips the look-up, which would slow a step by a third.
functions_are_substituted = ContextVar("functions are substituted", default=False)
# These are keys in an agent's `__dict__`, which the clones that ADK makes inherit.
_IS_SUBSTITUTE, _BOUND_CONTEXT = "canvasc_is_substitute", "canvasc_bound_context"

_STOCK_CONTAINERS = {
    SequentialAgent._run_async_impl: Role.SEQUENCE,
    ParallelAgent._run_async_impl: Role.PARALLEL,
    LoopAgent._run_async_impl: Role.LOOP,
}


def stock_container(agent: BaseAgent) -> Role | None:
    """Says which of ADK's containers the agent is, unless it runs in a way of its own."""
    kind = type(agent)
    if kind.run_async is not BaseAgent.run_async:
        return None
    return _STOCK_CONTAINERS.get(kind._run_async_impl)


def copy_with(original: _Model, **attributes: Any) -> _Model:
    """Returns a shallow copy of an agent or a model, with other fields or methods."""
    return original.model_copy(update=attributes)


def with_work(agent: _Agent, work: Callable[[InvocationContext], _Events]) -> _Agent:
    """Returns a copy that keeps the agent's callbacks and place, and runs `work(ctx)`."""
    return copy_with(agent, _run_async_impl=work)


@contextmanager
def substituting(substitute: Substitute, changes_functions: bool) -> Iterator[None]:
    """Runs `substitute(agent)` in place of each agent that starts inside the block.

    `changes_functions` says whether it may change a step, a router or a condition.
    """
    token = _substitute.set(substitute)
    functions_token = functions_are_substituted.set(changes_functions)
    try:
        yield
    finally:
        functions_are_substituted.reset(functions_token)
        _substitute.reset(token)


@contextmanager
def watching_agents(watch: Watch) -> Iterator[None]:
    """Passes the events of each agent that starts inside the block through `watch`."""
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)


def substitute_for(agent: _Agent) -> _Agent:
    """Returns the agent whose function the scheduler is to call, without starting it."""
    return _substituted(agent) if functions_are_substituted.get() else agent


def _substituted(agent: _Agent) -> _Agent:
    substitute = _substitute.get()
    if substitute is None or _IS_SUBSTITUTE in agent.__dict__:
        return agent
    copy = substitute(agent)
    if copy is not agent:
        copy.__dict__[_IS_SUBSTITUTE] = True
    return cast(_Agent, copy)


def bind_context(agent: BaseNode, context: ContextFactory) -> None:
    """Makes the agent run inside `context()` where no run substitutes for it."""
    agent.__dict__[_BOUND_CONTEXT] = context


def bound_context(agent: BaseNode) -> ContextFactory | None:
    return agent.__dict__.get(_BOUND_CONTEXT)


def streaming_config(config: RunConfig) -> RunConfig:
    """Returns a copy under which models stream."""
    return config.model_copy(update={"streaming_mode": StreamingMode.SSE})


def with_telemetry_settled(config: RunConfig) -> RunConfig:
    """Reads ADK's variables for telemetry now, which it would do several times a call."""
    if config.telemetry:
        return config
    return config.model_copy(update={"telemetry": TelemetryConfig()})


def allow_substitutes(agent_class: type[BaseAgent]) -> None:
    """Wraps `run_async` in the class and its bases, wherever it is not wrapped yet.

    A subclass that overrides the method has to see the substitute too, and not only ADK.
    """
    for base in agent_class.__mro__:
        method = vars(base).get("run_async")
        if method and not hasattr(method, "canvasc_substitutes"):
            base.run_async = _substituting_method(method)  # type: ignore[attr-defined]


def _substituting_method(original: Callable[..., _Events]) -> Callable[..., _Events]:
    @wraps(original)
    def run_async(self: BaseAgent, *args: Any, **kwargs: Any) -> _Events:
        context = bound_context(self)
        if context is None or _substitute.get():
            events = original(_substituted(self), *args, **kwargs)
            if watch := _watch.get():
                return watch(
                    self, args[0] if args else kwargs["parent_context"], events
                )
            return events
        with context():
            return _inside(context, original(_substituted(self), *args, **kwargs))

    run_async.canvasc_substitutes = True  # type: ignore[attr-defined]
    return run_async


async def _inside(context: ContextFactory, events: _Events) -> _Events:
    """Leaves the context at each `yield`, where it would spread to the consumer."""
    try:
        while True:
            with context():
                event = await anext(events, None)
            if event is None:
                return
            yield event
    finally:
        with context():
            await events.aclose()


def declaration_of(tool: BaseTool) -> FunctionDeclaration | None:
    return tool._get_declaration()


def transfer_targets_of(agent: BaseAgent) -> list[BaseAgent]:
    """Returns the agents that ADK lets a hand-written agent hand off to."""
    return _get_transfer_targets(agent)


def keywords_given_to(model: object) -> dict[str, Any]:
    """Returns a LiteLlm's extra keywords. Any other model has all its settings in fields."""
    if not _is_litellm(model):
        return {}
    return cast("LiteLlm", model)._additional_args


def with_capabilities_from(
    model: _Model, recall: Callable[[Callable[[], LlmCapabilities]], LlmCapabilities]
) -> _Model:
    """Returns a copy of a LiteLlm that asks `recall`, where it would import LiteLLM.

    `recall` is given the function that does ask LiteLLM. Any other model stays as it is.
    """
    if not _is_litellm(model):
        return model
    resolve = cast("LiteLlm", model)._resolve_capabilities
    return copy_with(model, _resolve_capabilities=partial(recall, resolve))


def _is_litellm(model: object) -> bool:
    return any(kind.__name__ == "LiteLlm" for kind in type(model).__mro__)


def function_of(node: BaseNode) -> Callable[..., Any] | None:
    return node._func if isinstance(node, FunctionNode) else None


def confirmation_of(tool: FunctionTool) -> bool | Callable[..., Any]:
    """Returns whether the tool needs approval, or the function that decides for each call."""
    return tool._require_confirmation


def mcp_settings_of(toolset: Any) -> dict[str, Any]:
    """Returns the keywords that an McpToolset was given, without those that are unset."""
    settings = {
        "connection_params": toolset._connection_params,
        "tool_filter": toolset.tool_filter,
        "tool_name_prefix": toolset.tool_name_prefix,
        "auth_scheme": toolset._auth_scheme,
        "auth_credential": toolset._auth_credential,
        "require_confirmation": toolset._require_confirmation,
        "header_provider": toolset._header_provider,
        "use_mcp_resources": toolset._use_mcp_resources,
        "sampling_callback": toolset._sampling_callback,
        "elicitation_callback": toolset._elicitation_callback,
    }
    return {name: value for name, value in settings.items() if value}


class DeclaredTool(BaseTool):
    """A tool that a model is told of by its name and description alone."""

    def _get_declaration(self) -> FunctionDeclaration:
        return FunctionDeclaration(name=self.name, description=self.description)
