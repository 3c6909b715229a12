"""These are the fields that several types of node share."""

from typing import Annotated

from pydantic import Field

from .field_types import (
    UNUSUAL,
    Amount,
    AnyCase,
    Condition,
    Count,
    Fraction,
    JsonModel,
    Seconds,
)


class ModelConfig(JsonModel):
    """These settings choose the model, and how it samples."""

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


class Config(JsonModel):
    """Every type of node has these fields."""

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


class ContainerConfig(Config):
    """A sequence or a fan-out."""

    sub_agents: Annotated[tuple[str, ...], UNUSUAL] = Field(
        (), description="Another spelling of `children`."
    )


class RepeatingConfig(ContainerConfig):
    """A loop and a hub share this field."""

    until: Condition = Field("", description="Tested after each round.")
