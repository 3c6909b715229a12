"""An `llm` node calls a model."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ..ir.schemas import TEXT
from ..limits import MAX_ENTRIES
from .config import Config, ModelConfig
from .field_types import (
    NODE_ID,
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
from .spec import NodeSpec


def _none_if_blank(value: Any) -> Any:
    return None if value == "" else value


class Callbacks(JsonModel):
    """Python functions that ADK calls around a model's work."""

    before_agent: Refs = ()
    after_agent: Refs = ()
    before_model: Refs = ()
    after_model: Refs = ()
    on_model_error: Refs = ()
    before_tool: Refs = ()
    after_tool: Refs = ()
    on_tool_error: Refs = ()


class Message(JsonModel):
    """One message of a prompt."""

    role: Annotated[Literal["system", "user", "assistant", "conversation"], AnyCase]
    content: Template = ""
    replies: dict[str, Annotated[Literal["user", "assistant", "reset"], AnyCase]] = (
        Field(
            {},
            description="In a `conversation`, the role of each node's replies, by its id.",
        )
    )
    last: Annotated[Integer, Field(ge=1)] | None = Field(
        None, description="How many messages of a `conversation` are sent, at most."
    )


class LlmConfig(Config):
    """A model is called, and may use tools."""

    # An empty list sends no file, not even the user's uploads, or allows no handoff.
    keeps_empty = frozenset(["attach", "handoffTo", "handoff_to"])

    llm: ModelConfig | None = Field(None, alias="modelConfig")
    instruction: Template = Field("", description="What the model is to do.")
    instruction_from: str = Field(
        "", description="A `file.py:function` whose text follows the instruction."
    )
    output_key: str = Field("", description="The key that gets the reply.")
    output_schema: dict[str, Any] | None = Field(
        None, description="A JSON Schema, for a reply that is an object or a list."
    )
    output_defaults: dict[str, Any] | None = Field(
        None, description="Values for the fields of a reply that are missing or unfit."
    )
    invalid_key: Annotated[str, Mark.WRITES] = Field(
        "", description="With `outputDefaults`, gets what was wrong with the reply."
    )
    tools: tuple[str, ...] = Field(
        (),
        description="`file.py:function`, one of ADK's, `mcp:SERVER` or `agent:NODE_ID`.",
    )
    outputs: KeysWritten = Field((), description="The keys that its tools write.")
    max_tool_rounds: Count | None = Field(
        None, description="After so many rounds of tool calls, it has to answer."
    )
    sub_agents: Annotated[tuple[str, ...], NODE_ID] = Field(
        (), description="The nodes that it may hand off to."
    )
    handoff: Annotated[Literal["once", "stay"], AnyCase] = Field(
        "once", description="With `stay`, a sub-agent also answers the later turns."
    )
    handoff_to: tuple[Annotated[Literal["parent", "siblings"], AnyCase], ...] | None = (
        Field(None, description="For a sub-agent: whom else it may hand off to.")
    )
    confirm: Refs = Field((), description="Its tools that need a person's approval.")
    long_running: Refs = Field(
        (), description="Its functions whose result a person gives later."
    )
    return_direct: Refs = Field(
        (), description="Its tools whose result ends the node, and is its reply."
    )
    allow_empty: bool = Field(
        False, description="An empty reply is accepted, and does not fail the node."
    )
    visible: bool = Field(
        False, description="Says its reply to the user, even if that is not the output."
    )
    callbacks: Callbacks | None = None
    context: Annotated[
        Literal[
            "conversation", "branch", "latest", "previous", "piped", "request", "auto"
        ],
        AnyCase,
    ] = Field("conversation", description="What it is shown beside its instruction.")
    attach: Annotated[Refs | None, BeforeValidator(_none_if_blank), Language.VALUE] = (
        Field(
            None,
            max_length=MAX_ENTRIES,
            description="Expressions for the files that it is sent, such as `user_files`.",
        )
    )
    input: Template = Field("", description="Shown in place of the context.")
    messages: tuple[Message, ...] = Field(
        (), description="Exactly these are sent, with no instruction and no context."
    )
    history: Annotated[Integer, Field(ge=0)] | None = Field(
        None, description="How many earlier turns it is sent, at most."
    )


LLM = NodeSpec("llm", LlmConfig, "Calls a model.", output=TEXT, effect="model")
