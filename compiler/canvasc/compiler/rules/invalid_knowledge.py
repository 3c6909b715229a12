"""A knowledge base cannot be searched, or a node names one that does not exist.

An entry of `knowledge` has either `files` or a `retriever`. Each file has to be a
document: plain text in UTF-8 or UTF-16, Markdown, HTML, CSV, PDF, Word, Excel or
PowerPoint. An `embedding` goes with `files`, and names one embedding model. A base that
no node uses, and an empty document, are only warnings, and are left out of the package.
"""

import re
from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.document import KnowledgeSpec
from ..dataflow.knowledge import bases_named_by
from ..diagnostics import (
    Code,
    Diagnostic,
    Hint,
    JsonPath,
    Location,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..nodes.config import ModelConfig
from ..providers import InvalidModelConfig, endpoint_of
from .rule import Rule, make_canvas, make_node

_EMBEDDING_FIELDS = (
    "provider",
    "model",
    "baseUrl",
    "apiKeyEnvVar",
    "timeout",
    "params",
)
_CHAT_MODEL = re.compile(r"gemini-[0-9]|openai/gpt-|anthropic/")
_NAME_A_MODEL = (
    "name one such as `gemini-embedding-001` or `openai/text-embedding-3-small`"
)


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    bases, used = analysis.knowledge, set()
    for node in analysis.fields:
        for name, path in bases_named_by(node):
            if name in bases:
                used.add(name)
                continue
            hint: str = Hint(
                'add it to the canvas\'s `knowledge`, as in `{"files": ["docs/*.md"]}`',
                in_forms="click the background, and add it to the canvas's `knowledge`",
            )
            if bases:
                hint = f"the canvas's `knowledge` has {listed(bases)}"
            if meant := closest(name, bases):
                used.add(meant)
            message = f"there is no knowledge base {code_span(name)}"
            yield _error(message, Location(path), did_you_mean(meant, hint))
    for name, base in bases.items():
        yield from _check_entry(name, base.spec)
        if name not in used:
            message = f"no node searches the knowledge base {code_span(name)}"
            tool = code_span(f"knowledge:{name}")
            hint = f"name it in a `retrieve` node's `from`, or give a model the tool {tool}"
            location = Location(("knowledge", name), on_name=True)
            yield _error(message, location, hint)._replace(severity="warning")


def _check_entry(name: str, spec: KnowledgeSpec) -> Iterator[Diagnostic]:
    path, title = ("knowledge", name), f"the knowledge base {code_span(name)}"
    has_files = any(pattern.strip() for pattern in spec.files)
    if has_files and spec.retriever:
        message = f"{title} has both `files` and a `retriever`"
        hint = "make it two bases: a `retrieve` node can search both"
        yield _error(message, Location((*path, "retriever")), hint)
    elif not (has_files or spec.retriever):
        message = f"{title} has no `files` and no `retriever`"
        hint = Hint(
            'list its documents, as in `"files": ["docs/*.md"]`',
            in_forms="add a path such as `docs/*.md` to its `files`",
        )
        yield _error(message, Location(path, on_name=True), hint)
    elif spec.embedding and spec.retriever:
        message = f"{title} has a `retriever`, so nothing would use its `embedding`"
        hint = "remove it: a retriever does its own search"
        yield _error(message, Location((*path, "embedding"), on_name=True), hint)
    elif spec.embedding:
        yield from _check_embedding(spec.embedding, (*path, "embedding"))


def _check_embedding(config: ModelConfig, path: JsonPath) -> Iterator[Diagnostic]:
    for field in config.model_dump(by_alias=True, exclude_unset=True):
        if field not in _EMBEDDING_FIELDS:
            hint = f"remove it: an `embedding` takes {listed(_EMBEDDING_FIELDS)}"
            if field == "fallbacks":
                hint = "remove it: the vectors of two models cannot be compared"
            location = Location((*path, field), on_name=True)
            yield _error(f"an embedding model has no `{field}`", location, hint)
    try:
        endpoint = endpoint_of(config)
    except InvalidModelConfig:
        # The rule INVALID_MODEL reports this.
        return
    if not (endpoint and config.model):
        yield _error("this `embedding` names no model", Location(path), _NAME_A_MODEL)
    elif _CHAT_MODEL.match(endpoint.model) and not endpoint.base_url:
        message = f"{code_span(endpoint.model)} is not an embedding model"
        yield _error(message, Location((*path, "model")), _NAME_A_MODEL)


def _error(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_KNOWLEDGE, message, location, hint)


RULE = Rule(
    Code.INVALID_KNOWLEDGE,
    __doc__,
    example=make_canvas(
        make_node("find", "retrieve", **{"from": ["polices"]}),
        knowledge={"policies": {"retriever": "shop.search:policies"}},
    ),
    fix=("polices", "policies"),
    check=check,
    severity="error or warning",
)
