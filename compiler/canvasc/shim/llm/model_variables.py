"""Makes the client of a model whose name or address is read from the environment.

The variables are read as the package is loaded. A fault in them is reported before the
model is called, and not by the import, so that a mock run needs none of them.
"""

import os
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from ..core.env_file import UnusableEnvFile, load_nearest_env_file
from ..core.errors import Unusable
from ..core.placeholders import VARIABLE_WITH_DEFAULT
from .api_keys import KeyedGemini
from .model_names import BASE_URL, litellm_name, split_provider


class _UnusableModel(BaseLlm):
    """Takes the place of a model that the environment does not describe."""

    canvasc_fault: str

    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        raise Unusable(self.canvasc_fault)


def model_from_env(
    model: str, provider: str = "", base_url: str = "", api_key_env_var: str = ""
) -> BaseLlm:
    """`model` and `base_url` may hold `${NAME}` and `${NAME:-default}`."""
    try:
        # `python -m` imports the package before any other code could load the file.
        if os.environ.get("ADK_DISABLE_LOAD_DOTENV", "").lower() not in ("1", "true"):
            load_nearest_env_file(Path(__file__).parents[2])
        chosen, name, url = resolved(model, provider, base_url)
    except (Unusable, UnusableEnvFile) as fault:
        return _UnusableModel(model=model, canvasc_fault=fault.args[0])
    if chosen != "gemini":
        return _litellm(litellm_name(chosen, name), url, api_key_env_var)
    if url or api_key_env_var:
        return KeyedGemini(
            model=name, base_url=url or None, api_key_env_var=api_key_env_var or None
        )
    return Gemini(model=name)


def resolved(model: str, provider: str, base_url: str) -> tuple[str, str, str]:
    """Returns the provider, the model's name and the URL, with their variables read."""
    chosen, name = split_provider(provider, _expanded(model, "model"))
    if not (chosen and name):
        raise Unusable(
            f"its model, `{model}`, gives {name!r}, which does not name a provider "
            "and a model as `openai/gpt-5` does"
        )
    url = _expanded(base_url, "baseUrl")
    if (url or chosen == "custom") and not BASE_URL.fullmatch(url):
        raise Unusable(f"its baseUrl, `{base_url}`, gives no http or https URL")
    return chosen, name, url


def _expanded(text: str, field: str) -> str:
    """As in a shell, a variable that is empty gets its default."""

    def value_of(match: Any) -> str:
        name, default = match.groups()
        value = os.environ.get(name, "").strip() or default
        if value is None:
            raise Unusable(f"the environment variable {name} (its {field}) is not set")
        return str(value)

    return VARIABLE_WITH_DEFAULT.sub(value_of, text).strip()


def _litellm(model: str, url: str, key_variable: str) -> BaseLlm:
    # A package whose provider can only be Gemini has neither of these.
    from google.adk.models.lite_llm import LiteLlm

    from .litellm_key import key_from, no_key

    arguments: dict[str, Any] = {"api_base": url, **no_key()} if url else {}
    if key_variable:
        arguments |= key_from(key_variable)
    return LiteLlm(model=model, **arguments)
