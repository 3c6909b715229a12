"""Searches by meaning, with the vectors that an embedding model gives through LiteLLM.

A passage's vector is cached by the passage's text as soon as it arrives. So it is paid
for once, even if indexing is stopped half way or the rest of its document changes.
"""

import asyncio
import json
import os
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import embedding_reports
from ..core.errors import Unusable
from ..core.redaction import key_variables
from ..core.threads import awaitable, run_to_end
from ..llm.api_keys import NO_KEY, read_key
from ..llm.model_names import litellm_name
from ..llm.model_settings import with_variables_read
from ..llm.model_variables import resolved
from ..llm.retry import status_of, wait_before_retry
from . import cache
from .index import Index
from .progress import Progress

# Gemini takes 100 texts in a call, and Cohere 96. If a batch is refused, it is halved.
_BATCH_SIZE = 64
_CALLS_AT_ONCE = 4
_TOO_LARGE = (400, 413, 422)
# A query is cut to the size of a passage or two, which every model accepts.
_MAX_QUERY_LENGTH = 2000
# LiteLLM would take a text that starts so for a file, and have Gemini read that.
_LIKE_A_FILE = re.compile("data:|files/|gs://|https://")
_VERTEX_AI_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")


@dataclass(frozen=True)
class Embedding:
    """This is an embedding model. With `base_url`, it gets no key but the named one."""

    # These fields are those of a `modelConfig`.
    model: str
    provider: str = ""
    base_url: str = ""
    api_key_env_var: str = ""
    timeout: float = 300
    params: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.api_key_env_var:
            key_variables.add(self.api_key_env_var)

    def endpoint(self) -> tuple[str, str, str]:
        """Returns its provider, its name and its URL, with environment variables read."""
        return resolved(self.model, self.provider, self.base_url)

    def vectors_of(
        self, title: str, index: Index, sources: Collection[str]
    ) -> "Vectors":
        """Returns the vectors of the index's passages that are from these sources."""
        # This import takes seconds, which belong to the preparation and not to a query.
        _litellm()
        places = [n for n, source in enumerate(index.sources) if source in sources]
        settings = json.dumps(
            [self.endpoint(), with_variables_read(self.params)], sort_keys=True
        )
        keys = [cache.key_for(settings, index.contents[place]) for place in places]
        texts = {key: index.contents[place] for key, place in zip(keys, places)}
        vectors = cache.read("vector", texts)
        if len(vectors) < len(texts):
            progress = Progress(f"Embedding {title}")
            with progress, cache.locked(cache.key_for(settings), progress):
                vectors |= cache.read("vector", texts.keys() - vectors.keys())
                missing = {key: texts[key] for key in texts if key not in vectors}
                vectors |= run_to_end(self._embed_all(missing, progress))
        rows = [np.frombuffer(vectors[key], np.float32) for key in keys]
        if len({len(row) for row in rows}) > 1:
            raise self.changed_size()
        return Vectors(self, len(index.contents), np.array(places), np.array(rows))

    def changed_size(self) -> Unusable:
        return Unusable(
            f"the vectors of {self.model} differ in size from its cached ones. "
            f"If another model has taken that name, delete {cache.folder()}"
        )

    async def _embed_all(
        self, texts: dict[bytes, str], progress: Progress
    ) -> dict[bytes, bytes]:
        vectors: dict[bytes, bytes] = {}
        keys = list(texts)
        waiting = [keys[n : n + _BATCH_SIZE] for n in range(0, len(keys), _BATCH_SIZE)]

        async def work() -> None:
            while waiting:
                progress.status = f"{len(vectors):,} of {len(texts):,} passages"
                batch = waiting.pop(0)
                try:
                    rows = await self.embed([texts[key] for key in batch])
                except Exception as error:
                    if len(batch) == 1 or status_of(error) not in _TOO_LARGE:
                        waiting.clear()
                        raise
                    half = len(batch) // 2
                    waiting[:0] = batch[:half], batch[half:]
                    continue
                new = {key: row.tobytes() for key, row in zip(batch, rows, strict=True)}
                cache.write("vector", new)
                vectors.update(new)

        # After a failure the calls under way are awaited, as they are paid for.
        workers = (work() for _ in range(_CALLS_AT_ONCE))
        for error in await asyncio.gather(*workers, return_exceptions=True):
            if error:
                raise error
        return vectors

    async def embed(self, texts: Sequence[str]) -> NDArray[Any]:
        """Returns a vector of length 1 for each text. It retries as a model's call does."""
        failures = 0
        while True:
            started = time.monotonic()
            try:
                return np.asarray(await awaitable(self._call)(texts))
            except Exception as error:
                failures += 1
                lost = time.monotonic() - started
                if not await wait_before_retry(error, failures, self.model, lost):
                    raise

    def _call(self, texts: Sequence[str]) -> NDArray[Any]:
        for guard in embedding_reports.guards:
            guard()
        destination = self._destination()
        response = _litellm().embedding(
            input=[f" {text}" if _LIKE_A_FILE.match(text) else text for text in texts],
            timeout=self.timeout,
            max_retries=0,
            **with_variables_read(self.params) | destination,
        )
        tokens = getattr(response.usage, "prompt_tokens", 0) or 0
        for listener in embedding_reports.listeners:
            listener(destination["model"], self.endpoint()[2], tokens)
        items = sorted(response.data, key=lambda item: item["index"])
        rows = np.array([item["embedding"] for item in items], np.float32)
        if rows.ndim != 2 or len(rows) != len(texts) or not np.isfinite(rows).all():
            raise Unusable(f"{self.model} did not give one vector for each text")
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        np.divide(rows, lengths, out=rows, where=lengths > 0)
        return rows

    def _destination(self) -> dict[str, Any]:
        """Returns LiteLLM's keywords for the model, the server and the key."""
        provider, name, api_base = self.endpoint()
        if provider == "gemini":
            name = name.removeprefix("models/")
        # Ollama's usual prefix in LiteLLM is only for chat.
        model = litellm_name(provider, name).replace("ollama_chat/", "ollama/")
        keywords = {"model": model, "api_base": api_base or None}
        if self.api_key_env_var:
            keywords["api_key"] = read_key(self.api_key_env_var)
        elif api_base:
            keywords["api_key"] = NO_KEY
        if provider == "ollama":
            # LiteLLM would ask Ollama's usual address for the price of an unknown model.
            free = {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}
            entry = {"litellm_provider": provider, "mode": "embedding", **free}
            _litellm().model_cost.setdefault(model, entry)
        elif provider == "gemini":
            # The texts go where ADK sends Gemini's prompts, by variables that LiteLLM ignores.
            if "api_key" not in keywords and _is_on_vertex_ai():
                return {
                    "model": f"vertex_ai/{name}",
                    "vertex_project": os.environ.get("GOOGLE_CLOUD_PROJECT"),
                    "vertex_location": os.environ.get("GOOGLE_CLOUD_LOCATION"),
                }
            if server := api_base or os.environ.get("GOOGLE_GEMINI_BASE_URL"):
                keywords["api_base"] = f"{server.rstrip('/')}/v1beta"
        return keywords


@dataclass(frozen=True, eq=False)
class Vectors:
    """These are the vectors of some of an index's passages."""

    model: Embedding
    passage_count: int
    # Row n of the matrix is the vector of the passage at `places[n]`.
    places: NDArray[Any]
    matrix: NDArray[Any]

    async def scores(self, query: str) -> NDArray[Any]:
        """Returns each passage's cosine similarity to the query, or 0 if it has no vector."""
        scores = np.zeros(self.passage_count, np.float32)
        if len(self.places):
            # A lone surrogate cannot be sent as UTF-8.
            text = query.strip()[:_MAX_QUERY_LENGTH].encode(errors="replace").decode()
            (vector,) = await self.model.embed([text])
            if len(vector) != self.matrix.shape[1]:
                raise self.model.changed_size()
            scores[self.places] = await awaitable(np.matmul)(self.matrix, vector)
        return scores


def _is_on_vertex_ai() -> bool:
    values = (os.environ.get(name, "").lower() for name in _VERTEX_AI_SWITCHES)
    return any(value in ("1", "true") for value in values)


def _litellm() -> Any:
    # In its default mode LiteLLM loads a `.env` file by itself. ADK turns that off too.
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    return litellm
