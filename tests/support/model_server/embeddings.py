"""Imitates the embedding APIs of OpenAI, Gemini and Ollama.

A text's vector counts its words, and the words in one of the server's `synonyms` count as
the same. So a test decides what is close in meaning.
"""

import base64
import re
import struct
import zlib
from typing import NamedTuple

from . import gemini, ollama, openai
from .calls import Refusal

ROUTES = {"/embeddings": openai, ":batchEmbedContents": gemini, "/api/embed": ollama}

_DIMENSIONS = 256
_OPENAI_FIELDS = {"model", "input", "encoding_format", "dimensions", "user"}


class EmbeddingCall(NamedTuple):
    path: str
    headers: dict
    body: dict
    texts: list[str]


def read(provider, path, headers, body):
    if provider is gemini:
        parts = [part for r in body["requests"] for part in r["content"]["parts"]]
        return EmbeddingCall(path, headers, body, [part.get("text") for part in parts])
    texts = body.get("input", [])
    return EmbeddingCall(
        path, headers, body, [texts] if isinstance(texts, str) else texts
    )


def check(provider, call, server):
    count = len(call.texts)
    if server.max_embedding_batch and count > server.max_embedding_batch:
        # Self-hosted servers have a limit of their own, such as 32.
        raise Refusal(f"batch size {count} > maximum allowed batch size", 413)
    if provider is openai:
        # These limits are in the docstring of `input` in OpenAI's Python client.
        if not (count and all(call.texts)) or count > 2048:
            raise Refusal("'$.input' is invalid.")
        tokens = [len(text.encode()) // 3 for text in call.texts]
        if max(tokens) > 8192 or sum(tokens) > 300_000:
            raise Refusal("This model's maximum context length is 8192 tokens.")
        if unknown := call.body.keys() - _OPENAI_FIELDS:
            raise Refusal(f"Unrecognized request argument supplied: {min(unknown)}")
        if call.body.get("encoding_format", "float") not in ("float", "base64"):
            raise Refusal("Invalid value for 'encoding_format'.")
    elif provider is gemini:
        # Users of Gemini quote these two messages in bug reports.
        if count > 100:
            raise Refusal("at most 100 requests can be in one batch")
        if not all(call.texts):
            raise Refusal("EmbedContentRequest.content contains an empty Part.")


def whole(provider, call, server):
    size = call.body.get("dimensions", _DIMENSIONS)
    vectors = [_vector(text, size, server.synonyms) for text in call.texts]
    if provider is gemini:
        return {"embeddings": [{"values": vector} for vector in vectors]}
    if provider is ollama:
        return {"embeddings": vectors, "prompt_eval_count": len(vectors)}
    if call.body.get("encoding_format") == "base64":
        packed = (struct.pack(f"<{size}f", *vector) for vector in vectors)
        vectors = [base64.b64encode(data).decode() for data in packed]
    return {
        "object": "list",
        "model": call.body["model"],
        "data": [
            {"object": "embedding", "index": index, "embedding": vector}
            for index, vector in enumerate(vectors)
        ],
        "usage": {"prompt_tokens": len(vectors), "total_tokens": len(vectors)},
    }


def _vector(text, size, synonyms):
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()):
        group = next((group for group in synonyms if word in group), None)
        meaning, weight = (group[0], 5) if group else (word, 1)
        vector[zlib.crc32(meaning.encode()) % size] += weight
    return vector
