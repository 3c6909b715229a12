"""Makes a call of Gemini cheap, and leaves what is sent as it is.

ADK builds a client for each agent, which takes 50 ms and has connections of its own. That
client then tries each message against every type that a message may have, and searches
it for every field, which is most of the time that a call takes in a long conversation.
"""

from functools import cached_property
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.utils._event_loop_cache import per_loop_value
from google.genai import Client, _common, models
from google.genai.types import (
    AutomaticFunctionCallingConfig,
    Content,
    GenerateContentConfig,
    HttpOptions,
    Tool,
)
from pydantic import ConfigDict

# ADK keeps a table of clients on this object for each event loop.
_SHARED = SimpleNamespace()
_CALLS_NO_FUNCTIONS = AutomaticFunctionCallingConfig(disable=True)


class SharedGemini(Gemini):
    """A Gemini that has one client with all others whose settings are the same."""

    model_config = ConfigDict(defer_build=True)

    @property
    def api_client(self) -> Client:
        clients: dict[object, Client] = per_loop_value(_SHARED, "clients", dict)
        # These are all that ADK builds a client from, beside the environment.
        settings = (
            self.base_url,
            self.api_version,
            self.retry_options and self.retry_options.model_dump_json(),
            self.model.startswith("projects/"),
            *(self.client_kwargs or {}).items(),
        )
        if settings not in clients:
            client = super().api_client
            client.aio._models = _QuickModels(client._api_client)
            clients[settings] = client
        return clients[settings]

    async def _preprocess_request(self, llm_request: LlmRequest) -> None:
        await super()._preprocess_request(llm_request)
        config = llm_request.config
        # The client would copy every declaration, in search of functions to call itself.
        if all(isinstance(tool, Tool) for tool in config.tools or ()):
            given = config.automatic_function_calling
            config.automatic_function_calling = given or _CALLS_NO_FUNCTIONS


def with_shared_client(model: BaseLlm) -> BaseLlm:
    """Returns a `SharedGemini` for a stock Gemini, unless the user has set up its client."""
    if type(model) is not Gemini:
        return model
    if model.client or model.client_kwargs or "api_client" in vars(model):
        return model
    shared = model.model_copy()
    object.__setattr__(shared, "__class__", SharedGemini)
    return shared


class _QuickConfig(GenerateContentConfig):
    def __contains__(self, name: object) -> bool:
        """The client asks this for each field. Pydantic says no too, after a search."""
        return False


class _QuickModels(models.AsyncModels):
    """Sends the messages and the instruction as an `extra_body`, which the client does not look into.

    These two methods lie beneath context caching and tracing, which see the messages.
    """

    async def _generate_content(self, **request: Any) -> Any:
        await self._skip_idle_lookups()
        return await super()._generate_content(**self._converted(**request))

    async def _generate_content_stream(self, **request: Any) -> Any:
        await self._skip_idle_lookups()
        return await super()._generate_content_stream(**self._converted(**request))

    async def _skip_idle_lookups(self) -> None:
        """Keeps aiohttp from looking for a proxy and a `.netrc`, in two threads a call."""
        if self._api_client._use_aiohttp() and not self._has_proxy_or_netrc:
            session = await self._api_client._get_aiohttp_session()
            session._trust_env = False

    @cached_property
    def _has_proxy_or_netrc(self) -> bool:
        # The client uses aiohttp only where something else has installed it.
        helpers = import_module("aiohttp.helpers")
        return bool(helpers.proxies_from_env() or helpers.netrc_from_env())

    def _converted(
        self, model: str, contents: list[Content], config: GenerateContentConfig
    ) -> dict[str, Any]:
        options = config.http_options or HttpOptions()
        body: dict[str, Any] = {"contents": list(map(self._as_sent, contents))}
        config = config.model_copy()
        if isinstance(text := config.system_instruction, str):
            body["systemInstruction"] = {"parts": [{"text": text}], "role": "user"}
            config.system_instruction = None
        _common.recursive_dict_update(body, options.extra_body or {})
        config.http_options = options.model_copy(update={"extra_body": body})
        object.__setattr__(config, "__class__", _QuickConfig)
        return {"model": model, "contents": None, "config": config}

    def _as_sent(self, message: Content) -> dict[str, Any]:
        data = message.model_dump(exclude_none=True)
        if all(part.keys() == {"text"} for part in data.get("parts", ())):
            return data
        if self._api_client.vertexai:
            data = models._Content_to_vertex(data)
        else:
            data = models._Content_to_mldev(data)
        return _common.encode_unserializable_types(_common.convert_to_dict(data))
