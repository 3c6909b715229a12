"""These are the fields that several types of node share."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .field_types import (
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
from .form_hints import (
    MORE,
    UNUSUAL,
    WORDS,
    control,
    labels,
    only_if,
    picker,
    section,
    when_empty,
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
        labels(
            HARM_CATEGORY_HARASSMENT="Harassment",
            HARM_CATEGORY_HATE_SPEECH="Hate speech",
            HARM_CATEGORY_SEXUALLY_EXPLICIT="Sexually explicit",
            HARM_CATEGORY_DANGEROUS_CONTENT="Dangerous content",
            HARM_CATEGORY_CIVIC_INTEGRITY="Civic integrity",
            HARM_CATEGORY_JAILBREAK="Jailbreak",
        ),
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
        labels(
            BLOCK_LOW_AND_ABOVE="Block low and above",
            BLOCK_MEDIUM_AND_ABOVE="Block medium and above",
            BLOCK_ONLY_HIGH="Block only high",
            BLOCK_NONE="Block none",
            OFF="Off",
        ),
    ]


class SingleModelConfig(JsonModel):
    """One model, and how it samples."""

    provider: Annotated[str, AnyCase, picker("provider")] = Field(
        "",
        examples=["gemini", "openai", "anthropic", "ollama", "custom"],
        description="Any prefix that LiteLLM knows.",
    )
    model: Annotated[str, picker("model")] = Field(
        "", description="It may hold `${VAR}` or `${VAR:-default}`."
    )
    base_url: Annotated[str, section("Model settings")] = Field(
        "", description="A server of your own. It may hold `${VAR}`."
    )
    api_key_env_var: Annotated[str, section("Model settings")] = Field(
        "", title="API key variable", description="Its name, and never the key."
    )
    temperature: Annotated[Amount | None, section("Model settings")] = Field(
        None, description="Higher is more varied."
    )
    top_p: Annotated[Fraction | None, section("Model settings")] = Field(
        None, title="Top P", description="From 0 to 1."
    )
    top_k: Annotated[
        Annotated[Count, Field(lt=2**31)] | None, section("Model settings")
    ] = Field(None, title="Top K", description="Samples from so many tokens.")
    max_tokens: Annotated[Count | None, section("Model settings")] = Field(
        None, description="The longest reply."
    )
    stop: Annotated[_StopTexts | None, section("Model settings"), WORDS] = Field(
        None, title="Stop sequences", description="Texts that end the reply."
    )
    seed: Annotated[
        Annotated[Integer, Field(ge=-(2**31), lt=2**31)] | None,
        section("Model settings"),
    ] = Field(None, description="For repeatable sampling.")
    reasoning_effort: Annotated[
        Annotated[_Effort, AnyCase] | None,
        section("Model settings"),
        only_if(thinkingBudget=False),
    ] = None
    thinking_budget: Annotated[
        Annotated[Integer, Field(ge=-1, lt=2**31)] | None,
        section("Model settings"),
        only_if(reasoningEffort=False),
    ] = Field(None, description="In tokens: 0 for none, -1 for automatic.")
    safety_settings: Annotated[
        tuple[SafetySetting, ...] | None,
        section("Model settings"),
        only_if(provider=["", "gemini", "google", "vertex_ai"]),
    ] = Field(None, description="Only Gemini has these.")
    params: Annotated[dict[str, Any] | None, section("Model settings")] = Field(
        None,
        title="Extra parameters",
        description="More fields of the request, sent as they are.",
    )
    timeout: Annotated[Seconds | None, section("Model settings")] = Field(
        None, title="Call timeout", description="Seconds of silence before a new try."
    )


class ModelConfig(SingleModelConfig):
    """Which model answers, and how it samples."""

    # An empty list turns off what would be inherited.
    keeps_empty = frozenset(["fallbacks"])

    fallbacks: Annotated[
        tuple[SingleModelConfig, ...] | None,
        section("Model settings"),
        when_empty("Inherit no fallbacks"),
    ] = Field(None, description="Tried in turn if the model is down or rate-limited.")


class Config(JsonModel):
    """Every type of node has these fields."""

    ignored = frozenset(
        ["id", "name", "type", "createdAt", "updatedAt", "agentId", "stateSchema"]
        + ["maxIterations"]
    )

    description: Annotated[str, MORE] = Field(
        "", description="A model that may call on it reads this."
    )
    is_active: Annotated[bool, UNUSUAL] = Field(
        True, title="Active", description="It has to be true."
    )
    retry: Annotated[Count, section("On failure")] = Field(
        1, title="Attempts", description="In all, with the first."
    )
    retry_delay: Annotated[
        Amount | None, section("On failure"), only_if(retry=True)
    ] = Field(None, description="Seconds between attempts.")
    timeout: Annotated[Seconds | None, section("On failure")] = Field(
        None, description="Seconds for each attempt."
    )
    error_key: Annotated[str, section("On failure")] = Field(
        "", description="Gets a failure, and the run goes on."
    )
    parameters: Annotated[
        dict[str, Any] | None,
        section("As a tool"),
        only_if(isTool=True),
        control("fields"),
    ] = Field(None, description="What a model passes. This node reads each as a key.")
    tool_name: Annotated[str, section("As a tool"), only_if(isTool=True)] = Field(
        "", description="What models call it."
    )
    # pydantic has taken the name `model_config`.
    llm: Annotated[ModelConfig | None, MORE, only_if(isContainer=True)] = Field(
        None,
        alias="modelConfig",
        title="Default model",
        description="The default for the models inside it.",
    )


class ContainerConfig(Config):
    """A sequence or a fan-out."""

    sub_agents: Annotated[tuple[str, ...], UNUSUAL] = Field(
        (), description="Another spelling of `children`."
    )


class RepeatingConfig(ContainerConfig):
    """A loop and a hub share this field."""

    until: Condition = Field("", description="Stops when this holds after a round.")
