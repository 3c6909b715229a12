"""These are the fields that several types of node share."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .field_types import (
    UNUSUAL,
    Amount,
    AnyCase,
    Condition,
    Count,
    Fraction,
    Integer,
    JsonModel,
    Seconds,
    as_list,
)


def _upper_case(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


_Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh"]
_StopTexts = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(as_list, json_schema_input_type=str | list[str]),
]


class SafetySetting(JsonModel):
    """How readily Gemini blocks one kind of harm."""

    category: Annotated[
        Literal[
            "HARM_CATEGORY_HARASSMENT",
            "HARM_CATEGORY_HATE_SPEECH",
            "HARM_CATEGORY_SEXUALLY_EXPLICIT",
            "HARM_CATEGORY_DANGEROUS_CONTENT",
            "HARM_CATEGORY_CIVIC_INTEGRITY",
            "HARM_CATEGORY_JAILBREAK",
        ],
        BeforeValidator(_upper_case),
    ]
    threshold: Annotated[
        Literal[
            "BLOCK_LOW_AND_ABOVE",
            "BLOCK_MEDIUM_AND_ABOVE",
            "BLOCK_ONLY_HIGH",
            "BLOCK_NONE",
            "OFF",
        ],
        BeforeValidator(_upper_case),
    ]


class SingleModelConfig(JsonModel):
    """One model, and how it samples."""

    provider: Annotated[str, AnyCase] = Field(
        "",
        description="Or any other prefix that LiteLLM knows.",
        examples=["gemini", "openai", "anthropic", "ollama", "custom"],
    )
    model: str = Field("", description="It may hold `${VAR}` or `${VAR:-default}`.")
    base_url: str = Field("", description="A server's address. It may hold `${VAR}`.")
    api_key_env_var: str = Field("", description="The variable that holds the key.")
    temperature: Amount | None = None
    top_p: Fraction | None = None
    top_k: Annotated[Count, Field(lt=2**31)] | None = None
    max_tokens: Count | None = None
    stop: _StopTexts | None = Field(None, description="Texts that end the reply.")
    seed: Annotated[Integer, Field(ge=-(2**31), lt=2**31)] | None = None
    reasoning_effort: Annotated[_Effort, AnyCase] | None = None
    thinking_budget: Annotated[Integer, Field(ge=-1, lt=2**31)] | None = Field(
        None, description="Tokens for thinking: 0 for none, -1 as the model sees fit."
    )
    safety_settings: tuple[SafetySetting, ...] | None = Field(
        None, description="Only Gemini has these."
    )
    params: dict[str, Any] | None = Field(
        None, description="More fields of the request, sent as they are."
    )
    timeout: Seconds | None = Field(
        None, description="The seconds of silence after which a call is made again."
    )


class ModelConfig(SingleModelConfig):
    """Which model answers, and how it samples."""

    # An empty list turns off what would be inherited.
    keeps_empty = frozenset(["fallbacks"])

    fallbacks: tuple[SingleModelConfig, ...] | None = Field(
        None,
        description="These are tried at once if the model is down or rate-limited.",
    )


class Config(JsonModel):
    """Every type of node has these fields."""

    ignored = frozenset(
        ["id", "name", "type", "createdAt", "updatedAt", "agentId", "stateSchema"]
        + ["maxIterations"]
    )

    description: str = Field("", description="A model that may call on it reads this.")
    is_active: Annotated[bool, UNUSUAL] = Field(True, description="It has to be true.")
    retry: Count = Field(1, description="The attempts in all.")
    retry_delay: Amount | None = Field(None, description="The seconds between them.")
    timeout: Seconds | None = Field(None, description="The seconds for each attempt.")
    error_key: str = Field("", description="Gets a failure, and the run goes on.")
    parameters: dict[str, Any] | None = Field(
        None, description="For a tool: a JSON Schema, whose fields it reads as keys."
    )
    tool_name: str = Field(
        "", description="For a tool: the name that models call it by."
    )
    # pydantic has taken the name `model_config`.
    llm: ModelConfig | None = Field(
        None, alias="modelConfig", description="The default for the models inside it."
    )


class ContainerConfig(Config):
    """A sequence or a fan-out."""

    sub_agents: Annotated[tuple[str, ...], UNUSUAL] = Field(
        (), description="Another spelling of `children`."
    )


class RepeatingConfig(ContainerConfig):
    """A loop and a hub share this field."""

    until: Condition = Field("", description="Tested after each round.")
