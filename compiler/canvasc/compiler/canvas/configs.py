"""The `config` of each type of node."""

from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from .base import (
    EXPRESSION,
    NODE_ID,
    TEMPLATE,
    UNUSUAL,
    Amount,
    AnyCase,
    Count,
    Expression,
    Formula,
    Fraction,
    Key,
    Part,
    Phrase,
    Refs,
    Seconds,
    Template,
)


class ModelConfig(Part):
    """Which model answers, and how it samples."""

    provider: Annotated[str, AnyCase] = Field(
        "",
        description="Or any other prefix that LiteLLM knows.",
        examples=["gemini", "openai", "anthropic", "ollama", "custom"],
    )
    model: str = ""
    base_url: str = Field("", description="A server's address.")
    api_key_env_var: str = Field("", description="The variable that holds the key.")
    temperature: Amount | None = None
    top_p: Fraction | None = None
    max_tokens: Count | None = None
    timeout: Seconds | None = Field(
        None, description="The seconds of silence after which a call is made again."
    )


class Config(Part):
    """What any node may have."""

    ignored = frozenset(
        ["id", "name", "type", "createdAt", "updatedAt", "agentId", "stateSchema"]
        + ["maxIterations"]
    )

    description: str = Field("", description="A model that may call on it reads this.")
    is_active: Annotated[bool, UNUSUAL] = Field(True, description="It has to be true.")
    retry: Count = Field(1, description="The attempts in all.")
    timeout: Seconds | None = Field(None, description="The seconds for each attempt.")
    error_key: str = Field("", description="Gets a failure, and the run goes on.")
    # pydantic has taken the name `model_config`.
    llm: ModelConfig | None = Field(
        None, alias="modelConfig", description="The default for the models inside it."
    )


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

    llm: ModelConfig | None = Field(None, alias="modelConfig")
    instruction: Template = Field("", description="What the model is to do.")
    output_key: str = Field("", description="The key that gets the reply.")
    output_schema: dict[str, Any] | None = Field(
        None, description="A JSON Schema, for a reply that is an object."
    )
    tools: tuple[str, ...] = Field(
        (),
        description="`file.py:function`, one of ADK's, `mcp:SERVER` or `agent:NODE_ID`.",
    )
    outputs: tuple[Key, ...] = Field((), description="The keys that its tools write.")
    sub_agents: Annotated[tuple[str, ...], NODE_ID] = Field(
        (), description="The nodes that it may hand over to."
    )
    handoff: Annotated[Literal["once", "stay"], AnyCase] = Field(
        "once", description="With `stay`, a sub-agent also answers the later turns."
    )
    confirm: Refs = Field((), description="Its tools that need a person's approval.")
    visible: bool = Field(
        False, description="Says its reply to the user, even if that is not the output."
    )
    callbacks: Callbacks | None = None
    context: Annotated[
        Literal["conversation", "previous", "request", "auto"], AnyCase
    ] = Field("conversation", description="What it is shown beside its instruction.")
    input: Template = Field("", description="Shown in place of the context.")


class ContainerConfig(Config):
    """A sequence or a fan-out."""

    sub_agents: Annotated[tuple[str, ...], UNUSUAL] = Field(
        (), description="Another spelling of `children`."
    )


class RepeatingConfig(ContainerConfig):
    until: Expression = Field("", description="Tested after each round.")


class LoopConfig(RepeatingConfig):
    """Children that run in rounds."""

    max_iterations: Count | None = Field(
        None, description="With no condition either, 3."
    )
    repeat_while: Expression = Field(
        "", alias="while", description="Tested before each round."
    )


class ConditionConfig(ContainerConfig):
    """A choice between branches."""

    condition: Expression = Field("", description="For an if/else: `score >= 4`.")
    switch: Annotated[str, EXPRESSION] = Field(
        "", description="Or a value, with a branch for each case."
    )
    router: str = Field("", description="Or a `file.py:function` that chooses.")
    reads: tuple[Key, ...] | None = Field(None, description="The router's keys.")


class CustomConfig(Config):
    """A Python function, a hand-written agent or ADK node, or keys set from templates."""

    function: str = Field("", description="A `file.py:function` of the state.")
    assignments: dict[Key, Annotated[Any, TEMPLATE]] | None = Field(
        None, alias="set", description="Or keys and their values, with no Python."
    )
    agent_class: str = Field("", description="Or a subclass of `BaseAgent`.")
    args: dict[str, Any] | None = Field(None, description="The class's keywords.")
    adk_node: str = Field("", description="Or what was written for ADK.")
    node_name: str = Field("", description="Runs this agent from inside that.")
    route_key: str = Field("", description="Gets the route that it names.")
    reads: tuple[Key, ...] | None = Field(
        None, description="The function's keys, if not all."
    )
    outputs: tuple[Key, ...] = Field((), description="The keys that it writes.")
    output_key: str = Field("", description="The key that gets its `result`.")


class ExitConfig(Config):
    """Leaves a loop or the workflow."""

    scope: Annotated[Literal["loop", "workflow"], AnyCase] | None = Field(
        None, description="By default the loop, if it is in one."
    )
    when: Expression = Field("", description="Without it, always.")


class MapConfig(ContainerConfig):
    """Children that run once for each element of a list."""

    over: Annotated[Formula, EXPRESSION] = Field("", description="The list.")
    item: Key = Field("item", alias="as", description="The key of the element.")
    max_concurrency: Count = Field(8, description="The elements at once.")
    output: Expression = Field("", description="Each element's output.")
    output_key: str = Field("", description="The key that gets the list of outputs.")


class SubflowConfig(Config):
    """Another canvas, with a state of its own."""

    canvas: str = Field("", description="Its path from this file.")
    inputs: dict[Key, Annotated[Formula, EXPRESSION]] | None = Field(
        None, description="Its keys, each with an expression of ours."
    )
    output_key: str = Field("", description="The key that gets its output.")


class HumanConfig(Config):
    """A question that the run waits for a person to answer."""

    prompt: Template = Field("", description="The question.")
    choices: tuple[Phrase, ...] = Field((), description="Without them, any text.")
    output_key: str = Field("", description="The key that gets the answer.")


class HubConfig(RepeatingConfig):
    """A group chat, in which the children speak in turn."""

    announcement: Template = Field("", description="Said before the first round.")
    rounds: Count | None = Field(None, description="With no `until` either, 1.")
    # Editors save it on every node, so it is only warned of.
    max_iterations: SkipJsonSchema[Any] = None
    output: Expression = Field("", description="In place of the transcript.")
    output_key: str = Field("", description="The key that gets the transcript.")


class BroadcastConfig(Config):
    """A message to all who are in the hub."""

    message: Template = Field("", description="Shown as a user's turn.")


class MembershipConfig(Config):
    """Adds participants to the hub, or removes them."""

    add: Annotated[Refs, NODE_ID] = Field((), description="Who joins.")
    remove: Annotated[Refs, NODE_ID] = Field((), description="Who leaves.")


class TeamConfig(Config):
    llm: ModelConfig | None = Field(None, alias="modelConfig")
    task: Template = Field("", description="By default the user's message.")
    planner_instruction: Template = ""
    output_key: str = Field("", description="The key that gets the output.")

    def templates(self) -> dict[str, str]:
        """Those that are given, by their names in the file."""
        fields = (name for name, _ in self if name.endswith(("task", "_instruction")))
        given = {to_camel(name): getattr(self, name) for name in fields}
        return {k: text for k, text in given.items() if text and isinstance(text, str)}


class RoleplayConfig(TeamConfig):
    """Two models, one of which directs the other until the task is done."""

    assistant_role: str = Field("", description="Who does the work.")
    user_role: str = Field("", description="Who directs it.")
    assistant_instruction: Template = ""
    user_instruction: Template = ""
    specifier_instruction: Template = ""
    specify_task: bool = True
    plan_task: bool = True
    max_turns: Count = 10
    done_signal: Annotated[str, Field(pattern=r"\w")] = Field(
        "TASK_DONE", description="What the user role says to end it."
    )
    transcript_key: str = ""


class WorkforceConfig(TeamConfig, ContainerConfig):
    """Workers, among whom a planner and a coordinator share out a task."""

    coordinator_instruction: Template = ""
    reassigner_instruction: Template = ""
    new_worker_instruction: Template = ""
    composer_instruction: Template = ""
    max_attempts: Count = Field(3, description="For each subtask.")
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
