"""Turns the vendor, model and settings that a source names into a `modelConfig`.

A vendor that LiteLLM knows goes by its prefix. Any other is reached through its
OpenAI-compatible API, with a key variable of its own, so no key goes to another's host.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ...compiler.diagnostics import code_span
from ...compiler.providers import DEFAULT_MODEL
from ...shim.llm.model_names import BASE_URL
from ..canvas.builder import CanvasBuilder
from ..result import Json, Origin
from ..secrets.patterns import replace_in_setting, variable_name
from .settings import settings_for

# This gives our own name for a vendor that sources spell in several ways.
_ALIASES = {
    "google": "gemini",
    "googlegenerativeai": "gemini",
    "googlevertexai": "vertexai",
    "azureopenai": "azure",
    "awsbedrock": "bedrock",
    "mistralai": "mistral",
    "x": "xai",
    "together": "togetherai",
    "fireworks": "fireworksai",
    "huggingfacehub": "huggingface",
    "volcenginemaas": "volcengine",
    "tongyi": "dashscope",
    "alibabatongyi": "dashscope",
    "zhipu": "zhipuai",
    "wenxin": "qianfan",
    "baiduwenxin": "qianfan",
    "nvidiacatalog": "nvidia",
    "openaiapicompatible": "openaicompatible",
    "openaicustom": "openaicompatible",
}
_PREFIXES = {
    "anthropic": "anthropic",
    "azure": "azure",
    "bedrock": "bedrock",
    "cerebras": "cerebras",
    "cohere": "cohere",
    "deepinfra": "deepinfra",
    "deepseek": "deepseek",
    "fireworksai": "fireworks_ai",
    "gemini": "gemini",
    "groq": "groq",
    "huggingface": "huggingface",
    "mistral": "mistral",
    "ollama": "ollama",
    "openai": "openai",
    "openrouter": "openrouter",
    "perplexity": "perplexity",
    "replicate": "replicate",
    "sagemaker": "sagemaker_chat",
    "togetherai": "together_ai",
    "vertexai": "vertex_ai",
    "volcengine": "volcengine",
    "xai": "xai",
}
# Several of these vendors have a second address for other regions, so each is only a default.
_COMPATIBLE_URLS = {
    "aihubmix": "https://aihubmix.com/v1",
    "baichuan": "https://api.baichuan-ai.com/v1",
    "dashscope": "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "hunyuan": "https://api.hunyuan.cloud.tencent.com/v1",
    "minimax": "https://api.minimaxi.com/v1",
    "modelscope": "https://api-inference.modelscope.cn/v1",
    "moonshot": "https://api.moonshot.cn/v1",
    "novita": "https://api.novita.ai/v3/openai",
    "nvidia": "https://integrate.api.nvidia.com/v1",
    "qianfan": "https://qianfan.baidubce.com/v2",
    "sambanova": "https://api.sambanova.ai/v1",
    "siliconflow": "https://api.siliconflow.cn/v1",
    "spark": "https://spark-api-open.xf-yun.com/v1",
    "stepfun": "https://api.stepfun.com/v1",
    "yi": "https://api.lingyiwanwu.com/v1",
    "zhipuai": "https://open.bigmodel.cn/api/paas/v4",
}
# People run these servers themselves, and by default they ask for no key.
_LOCAL_URLS = {
    "lmstudio": "http://localhost:1234/v1",
    "localai": "http://localhost:8080/v1",
    "ollama": "http://localhost:11434",
    "xinference": "http://localhost:9997/v1",
}
_AWS_KEY = "For models on AWS. Delete this line to use a profile or a role."
_AWS_VARIABLES = {
    "AWS_ACCESS_KEY_ID": _AWS_KEY,
    "AWS_SECRET_ACCESS_KEY": _AWS_KEY,
    "AWS_REGION_NAME": "The AWS region of the models.",
}
# These providers take a cloud's credentials, for which a canvas names no variable.
_CLOUD_VARIABLES = {
    "bedrock": _AWS_VARIABLES,
    "sagemaker": _AWS_VARIABLES,
    "vertexai": {
        "GOOGLE_APPLICATION_CREDENTIALS": "The key file for Vertex AI. Delete this line to use gcloud's login.",
        "VERTEXAI_PROJECT": "The Google Cloud project of the models.",
        "VERTEXAI_LOCATION": "The Google Cloud region of the models.",
    },
}


def model_config(
    builder: CanvasBuilder,
    origin: Origin,
    vendor: str,
    model: str,
    settings: Mapping[str, Any] | None = None,
    *,
    base_url: str = "",
    own_model: str = "",
) -> Json:
    """Returns a `modelConfig` that `check` accepts, and notes what it could not keep.

    `vendor` and the names of the `settings` may be in any case, with or without
    underscores. `base_url` is the server's address, if the source holds one. `own_model`
    takes the place of `model`, and unlike the source's text it may read the environment.
    """
    name = vendor_name(vendor)
    model = model.strip()
    if not name and not model:
        text = f"no model is chosen, so `{DEFAULT_MODEL}` answers, unless `MODEL` names another"
        builder.note("differs", origin, text)
        config: Json = {"model": f"${{MODEL:-{DEFAULT_MODEL}}}"}
    elif not name:
        text = f"{code_span(model)} has no provider. Set `MODEL` to it, as in `openai/gpt-5`"
        builder.note("differs", origin, text)
        config = {"model": "${MODEL}"}
    else:
        if not model or "${" in model:
            model = f"${{{variable_name(name, 'model')}}}"
        config = _endpoint(builder, origin, name, own_model or model, base_url.strip())
    return config | settings_for(builder, origin, config, settings or {})


def vendor_name(vendor: str) -> str:
    """Returns our name for a vendor, also from a name such as `chatOpenAI` or `groqChat`."""
    words = re.sub(r"^chat(?=[A-Z])|(?<=[a-z])Chat(?![a-z])", "", vendor)
    name = re.sub(r"[^a-z0-9]", "", words.lower())
    return _ALIASES.get(name, name)


def _endpoint(
    builder: CanvasBuilder, origin: Origin, vendor: str, model: str, base_url: str
) -> Json:
    """Returns the fields that say where a call goes, and with which key."""
    if prefix := _PREFIXES.get(vendor):
        is_plain_gemini = prefix == "gemini" and model.startswith("gemini-")
        config = {"model": model if is_plain_gemini else f"{prefix}/{model}"}
    else:
        config = {"provider": "custom", "model": model}

    stem = "OPENAI_COMPATIBLE" if vendor == "openaicompatible" else vendor
    url_variable = variable_name(stem, "api_base")
    key_variable = variable_name(stem, "api_key")
    if host := _host_of(base_url):
        namer = builder.vault.namer(origin)
        wanted = variable_name(host, "secret")
        config["baseUrl"] = replace_in_setting("url", base_url, wanted, namer)
        if vendor not in _LOCAL_URLS:
            config["apiKeyEnvVar"] = variable_name(host, "api_key")
    elif vendor in _LOCAL_URLS:
        config["baseUrl"] = f"${{{url_variable}:-{_LOCAL_URLS[vendor]}}}"
    elif vendor in _COMPATIBLE_URLS:
        config["baseUrl"] = f"${{{url_variable}:-{_COMPATIBLE_URLS[vendor]}}}"
        config["apiKeyEnvVar"] = key_variable
    elif vendor == "azure" or not prefix or base_url:
        if base_url and vendor != "azure":
            # The address is not the vendor's own, so the vendor's key must not go there.
            url_variable = variable_name(stem, "server_url")
            key_variable = variable_name(stem, "server_key")
        config |= {"baseUrl": f"${{{url_variable}}}", "apiKeyEnvVar": key_variable}
        if not prefix:
            text = f"set `{url_variable}` to the address of the models' OpenAI-compatible server, which the export lacks"
            builder.note("secret", origin, text)
    else:
        builder.variable_descriptions |= _CLOUD_VARIABLES.get(vendor, {})
    return config


def _host_of(url: str) -> str:
    """Returns "" for text that is not a whole address, such as one with a placeholder."""
    if "{" in url or not BASE_URL.fullmatch(url):
        return ""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
