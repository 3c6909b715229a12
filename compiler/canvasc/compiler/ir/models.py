"""These say which model a node calls, where, and with which settings."""

from typing import Literal, NamedTuple


class WrittenModel(NamedTuple):
    """These are a config's `provider` and `model`, as the canvas writes them."""

    provider: str
    model: str


class Endpoint(NamedTuple):
    client: Literal["gemini", "litellm"]
    # Each variable in it that has a default is replaced with that.
    model: str
    base_url: str = ""
    key_variable: str = ""
    # It has this only if the model or the URL is read from the environment.
    written: WrittenModel | None = None

    @property
    def has_variable_provider(self) -> bool:
        if not self.written or self.written.provider:
            return False
        before_variable, is_variable, _ = self.written.model.partition("${")
        is_fixed = "/" in before_variable or before_variable.startswith("gemini-")
        return bool(is_variable) and not is_fixed

    @property
    def may_use_litellm(self) -> bool:
        return self.client == "litellm" or self.has_variable_provider


class Sampling(NamedTuple):
    temperature: float | None = None
    top_p: float | None = None
    max_output_tokens: int | None = None
    # The settings from here on differ from one provider to the next.
    top_k: int | None = None
    stop_sequences: tuple[str, ...] | None = None
    seed: int | None = None
    reasoning_effort: str | None = None
    thinking_budget: int | None = None
    # Each is a category and its threshold.
    safety_settings: tuple[tuple[str, str], ...] | None = None
    # Each is a name, and its value as JSON text.
    params: tuple[tuple[str, str], ...] | None = None

    @property
    def depends_on_provider(self) -> bool:
        return self != Sampling(self.temperature, self.top_p, self.max_output_tokens)


class Fallback(NamedTuple):
    endpoint: Endpoint
    sampling: Sampling
    timeout: float | None
