"""An `llm` node calls a model."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ..ir.schemas import TEXT
from ..limits import MAX_ENTRIES
from .config import Config, ModelConfig
from .field_types import (
    AnyCase,
    Count,
    Integer,
    JsonModel,
    KeysWritten,
    Language,
    Mark,
    Refs,
    Template,
)
from .form_hints import (
    MORE,
    NODE_ID,
    WORDS,
    control,
    keys_from,
    labels,
    one_of,
    only_if,
    picker,
    python_picker,
    section,
    when_empty,
)
from .spec import NodeSpec


def _none_if_blank(value: Any) -> Any:
    return None if value == "" else value


class Callbacks(JsonModel):
    """Python functions that ADK calls around a model's work."""

    before_agent: Annotated[Refs, python_picker("before_agent")] = ()
    after_agent: Annotated[Refs, python_picker("after_agent")] = ()
    before_model: Annotated[Refs, python_picker("before_model")] = ()
    after_model: Annotated[Refs, python_picker("after_model")] = ()
    on_model_error: Annotated[Refs, python_picker("on_model_error")] = ()
    before_tool: Annotated[Refs, python_picker("before_tool")] = ()
    after_tool: Annotated[Refs, python_picker("after_tool")] = ()
    on_tool_error: Annotated[Refs, python_picker("on_tool_error")] = ()


class Message(JsonModel):
    """One message of a prompt."""

    role: Annotated[
        Literal["system", "user", "assistant", "conversation"],
        AnyCase,
        labels(
            system="System",
            user="User",
            assistant="Assistant",
            conversation="The conversation so far",
        ),
    ]
    content: Annotated[Template, only_if(role=["", "system", "user", "assistant"])] = ""
    replies: Annotated[
        dict[str, Annotated[Literal["user", "assistant", "reset"], AnyCase]],
        only_if(role=["conversation"]),
        NODE_ID,
    ] = Field({}, description="The role that each node's replies are given.")
    last: Annotated[
        Annotated[Integer, Field(ge=1)] | None, only_if(role=["conversation"])
    ] = Field(None, title="Last messages", description="How many are sent, at most.")


class LlmConfig(Config):
    """A model is called, and may use tools."""

    # An empty list sends no file, not even the user's uploads, or allows no handoff.
    keeps_empty = frozenset(["attach", "handoffTo", "handoff_to"])

    llm: ModelConfig | None = Field(None, alias="modelConfig", title="Model")
    instruction: Annotated[Template, one_of("Prompt", "An instruction")] = Field(
        "", description="What the model is to do."
    )
    instruction_from: Annotated[
        str, MORE, only_if(messages=False), python_picker("instruction")
    ] = Field(
        "",
        title="Instruction function",
        description="Its text follows the instruction.",
    )
    output_key: str = Field("", description="The key that gets the reply.")
    output_schema: Annotated[dict[str, Any] | None, control("schema")] = Field(
        None, description="For a reply with fields, or a list."
    )
    output_defaults: Annotated[
        dict[str, Any] | None,
        MORE,
        only_if(outputSchema=True),
        keys_from("outputSchema"),
    ] = Field(
        None, description="Values for the fields of a reply that are missing or unfit."
    )
    invalid_key: Annotated[str, Mark.WRITES, MORE, only_if(outputDefaults=True)] = (
        Field("", description="Gets what was wrong with the reply.")
    )
    tools: Annotated[tuple[str, ...], picker("tool")] = Field(
        (), description="Functions, nodes, MCP servers and knowledge."
    )
    outputs: Annotated[KeysWritten, MORE, WORDS] = Field(
        (), title="Keys written", description="By its tools and callbacks."
    )
    max_tool_rounds: Annotated[
        Count | None, section("Tool use"), only_if(tools=True, outputSchema=False)
    ] = Field(None, description="After so many, it has to answer.")
    sub_agents: Annotated[tuple[str, ...], NODE_ID, section("Handoffs")] = Field(
        (), title="Hands off to", description="The nodes that it may pass the turn to."
    )
    handoff: Annotated[
        Literal["once", "stay"],
        AnyCase,
        section("Handoffs"),
        only_if(subAgents=True),
        labels(once="For this turn", stay="For later turns too"),
    ] = Field("once", description="How long the other node answers.")
    handoff_to: Annotated[
        tuple[Annotated[Literal["parent", "siblings"], AnyCase], ...] | None,
        section("Handoffs"),
        only_if(isSubAgent=True),
        when_empty("To nobody else"),
        labels(parent="The node that handed off", siblings="That node's other targets"),
    ] = Field(
        None,
        title="May also hand off to",
        description="Once it has been handed the turn.",
    )
    confirm: Annotated[
        Refs, section("Tool use"), only_if(tools=True), picker("own-tool")
    ] = Field((), description="Its tools that need a person's approval.")
    long_running: Annotated[
        Refs, section("Tool use"), only_if(tools=True), picker("own-tool")
    ] = Field((), description="Its functions whose result a person gives later.")
    return_direct: Annotated[
        Refs, section("Tool use"), only_if(tools=True), picker("own-tool")
    ] = Field((), description="Its tools whose result ends the node, and is its reply.")
    allow_empty: Annotated[bool, MORE] = Field(
        False, title="Allow an empty reply", description="Otherwise one fails the node."
    )
    visible: Annotated[bool, section("Conversation")] = Field(
        False,
        title="Show the reply to the user",
        description="Even if it is not the output.",
    )
    callbacks: Annotated[Callbacks | None, MORE] = None
    context: Annotated[
        Literal[
            "conversation", "branch", "latest", "previous", "piped", "request", "auto"
        ],
        AnyCase,
        section("Conversation"),
        only_if(messages=False, input=False),
        labels(
            conversation="The whole conversation",
            branch="Its own branch",
            latest="From the last message on",
            previous="The output before it, quoted",
            piped="The output before it, as the user's",
            request="Only the user's message",
            auto="A brief of the conversation",
        ),
    ] = Field("conversation", description="What it sees beside its instruction.")
    attach: Annotated[
        Refs | None,
        BeforeValidator(_none_if_blank),
        Language.VALUE,
        section("Conversation"),
        when_empty("Send no files"),
    ] = Field(
        None,
        max_length=MAX_ENTRIES,
        title="Attachments",
        description="The files that it is sent, such as `user_files`.",
    )
    input: Annotated[Template, section("Conversation"), only_if(messages=False)] = (
        Field("", description="Shown in place of the context.")
    )
    messages: Annotated[
        tuple[Message, ...], one_of("Prompt", "A list of messages"), control("messages")
    ] = Field((), description="Exactly these are sent.")
    history: Annotated[
        Annotated[Integer, Field(ge=0)] | None,
        section("Conversation"),
        only_if(input=False, context=["conversation", "branch", "auto"]),
    ] = Field(None, description="The most earlier turns to send.")


LLM = NodeSpec("llm", LlmConfig, "Calls a model.", output=TEXT, effect="model")
