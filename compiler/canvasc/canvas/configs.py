"""The `config` of each type of node."""

from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from .base import (
    Amount,
    AnyCase,
    Count,
    Formula,
    Fraction,
    Key,
    Part,
    Phrase,
    Refs,
    Seconds,
)


class ModelConfig(Part):
    """Which model answers, and how it samples."""

    provider: Annotated[str, AnyCase] = ""
    model: str = ""
    base_url: str = ""
    api_key_env_var: str = ""
    temperature: Amount | None = None
    top_p: Fraction | None = None
    max_tokens: Count | None = None


class Config(Part):
    """What any node may have."""

    ignored = frozenset(
        ["id", "name", "type", "createdAt", "updatedAt", "agentId", "stateSchema"]
        + ["maxIterations"]
    )

    description: str = ""
    is_active: bool = True
    # Attempts in all.
    retry: Count = 1
    timeout: Seconds | None = None
    error_key: str = ""
    # pydantic has taken the name `model_config`.
    llm: ModelConfig | None = Field(None, alias="modelConfig")


class Callbacks(Part):
    """Python functions that ADK calls around a model's work."""

    before_agent: Refs = ()
    after_agent: Refs = ()
    before_model: Refs = ()
    after_model: Refs = ()
    on_model_error: Refs = ()
    before_tool: Refs = ()
    after_tool: Refs = ()
    on_tool_error: Refs = ()


class LlmConfig(Config):
    """A model call."""

    instruction: str = ""
    output_key: str = ""
    output_schema: dict[str, Any] | None = None
    tools: tuple[str, ...] = ()
    outputs: tuple[Key, ...] = ()
    sub_agents: tuple[str, ...] = ()
    callbacks: Callbacks | None = None
    context: Annotated[
        Literal["conversation", "previous", "request", "auto"], AnyCase
    ] = "conversation"
    input: str = ""


class ContainerConfig(Config):
    """A sequence or a fan-out."""

    sub_agents: tuple[str, ...] = ()


class RepeatingConfig(ContainerConfig):
    until: Phrase = ""


class LoopConfig(RepeatingConfig):
    """Children that run in rounds."""

    max_iterations: Count | None = None
    repeat_while: Phrase = Field("", alias="while")


class ConditionConfig(ContainerConfig):
    """A choice between branches."""

    condition: Phrase = ""
    switch: str = ""
    router: str = ""
    reads: tuple[Key, ...] | None = None


class CustomConfig(Config):
    """A Python function, a hand-written agent or ADK node, or keys set from templates."""

    function: str = ""
    agent_class: str = ""
    args: dict[str, Any] | None = None
    adk_node: str = ""
    node_name: str = ""
    route_key: str = ""
    assignments: dict[Key, Any] | None = Field(None, alias="set")
    reads: tuple[Key, ...] | None = None
    outputs: tuple[Key, ...] = ()
    output_key: str = ""


class ExitConfig(Config):
    """Leaves a loop or the workflow."""

    scope: Annotated[Literal["loop", "workflow"], AnyCase] | None = None
    when: Phrase = ""


class MapConfig(ContainerConfig):
    """Children that run once for each element of a list."""

    over: Formula = ""
    item: Key = Field("item", alias="as")
    max_concurrency: Count = 8
    output: Phrase = ""
    output_key: str = ""


class SubflowConfig(Config):
    """Another canvas, with a state of its own."""

    canvas: str = ""
    inputs: dict[Key, Formula] | None = None
    output_key: str = ""


class HumanConfig(Config):
    """A question that the run waits for a person to answer."""

    prompt: str = ""
    choices: tuple[Phrase, ...] = ()
    output_key: str = ""


class HubConfig(RepeatingConfig):
    """A group chat, in which the children speak in turn."""

    announcement: str = ""
    rounds: Count | None = None
    # Editors save it on every node, so it is only warned of.
    max_iterations: SkipJsonSchema[Any] = None
    output: Phrase = ""
    output_key: str = ""


class BroadcastConfig(Config):
    """A message to all who are in the hub."""

    message: str = ""


class MembershipConfig(Config):
    """Adds participants to the hub, or removes them."""

    add: Refs = ()
    remove: Refs = ()


class TeamConfig(Config):
    task: str = ""
    planner_instruction: str = ""
    output_key: str = ""

    def templates(self) -> dict[str, str]:
        """Those that are given, by their names in the file."""
        fields = (name for name, _ in self if name.endswith(("task", "_instruction")))
        given = {to_camel(name): getattr(self, name) for name in fields}
        return {k: text for k, text in given.items() if text and isinstance(text, str)}


class RoleplayConfig(TeamConfig):
    """Two models, one of which directs the other until the task is done."""

    assistant_role: str = ""
    user_role: str = ""
    assistant_instruction: str = ""
    user_instruction: str = ""
    specifier_instruction: str = ""
    specify_task: bool = True
    plan_task: bool = True
    max_turns: Count = 10
    done_signal: Annotated[str, Field(pattern=r"\w")] = "TASK_DONE"
    transcript_key: str = ""


class WorkforceConfig(TeamConfig, ContainerConfig):
    """Workers, among whom a planner and a coordinator share out a task."""

    coordinator_instruction: str = ""
    reassigner_instruction: str = ""
    new_worker_instruction: str = ""
    composer_instruction: str = ""
    max_attempts: Count = 3
    max_subtasks: Count = 12
    max_concurrency: Count = 8
    subtasks_key: str = ""


KeyedConfig = (
    LlmConfig
    | CustomConfig
    | MapConfig
    | SubflowConfig
    | HumanConfig
    | HubConfig
    | TeamConfig
)

CONFIGS: dict[str, type[Config]] = {
    "llm": LlmConfig,
    "sequential": ContainerConfig,
    "parallel": ContainerConfig,
    "loop": LoopConfig,
    "condition": ConditionConfig,
    "custom": CustomConfig,
    "noop": Config,
    "start": Config,
    "end": Config,
    "exit": ExitConfig,
    "map": MapConfig,
    "subflow": SubflowConfig,
    "human": HumanConfig,
    "roleplay": RoleplayConfig,
    "hub": HubConfig,
    "broadcast": BroadcastConfig,
    "membership": MembershipConfig,
    "workforce": WorkforceConfig,
}
