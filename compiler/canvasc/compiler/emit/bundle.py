"""Chooses the modules of the shim that are copied into a package.

A package gets the modules that its code names, those of the features that its agents
need, and all that these import. The shim's `core.features` says how a feature plugs in.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from ... import shim
from ..ir import module as ir
from ..ir.tools import HandoffTool

# Parsing each module instead would take a tenth of a small build.
_RELATIVE_IMPORT = re.compile(r"^from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_FOLDER = Path(shim.__file__).parent
# `python -m` starts from the first, and canvasc's runtimes from the second.
_ENTRY_POINTS = ("core.command_line", "protocol")


def features_for(main: ir.Module, agents: Sequence[ir.Agent]) -> dict[str, str]:
    """Returns the classes of the features that these agents need, with their modules."""
    kinds = {type(agent) for agent in agents}
    models = [agent for agent in agents if isinstance(agent, ir.Llm)]
    called = [model for agent in models for model in agent.models]
    endpoints = {model.endpoint for model in called}
    tools = [tool for model in models for tool in model.tools]
    is_graph = ir.Graph in kinds
    # A hand-written agent may have a ParallelAgent inside it.
    may_fan_out = ir.Parallel in kinds or ir.OwnAgent in kinds
    has_unchecked_writes = (
        tools or ir.AdkNode in kinds or any(model.callbacks for model in models)
    )
    calls = (agent for agent in agents if isinstance(agent, ir.Call))
    requests = [call.arguments for call in calls if call.module == "nodes.http"]
    has_attach = any(model.attach is not None for model in models)
    sends_files = models and (main.takes_files or has_attach)
    has_documents = any(
        isinstance(agent, ir.Call) and agent.module == "nodes.document"
        for agent in agents
    )
    is_needed = {
        "agents.parallel_transcript:ParallelTranscript": may_fan_out and not is_graph,
        "files.terminal:TerminalFiles": main.takes_files,
        "llm.attachments:Attachments": sends_files,
        "http.uploads:FileUploads": any(
            "form" in request or "body" in request for request in requests
        ),
        "llm.context_modes:ContextModes": any(
            model.message or model.context in ("previous", "piped", "request", "auto")
            for model in models
        ),
        "llm.branch_context:BranchContext": any(
            model.context in ("branch", "latest") for model in models
        ),
        "llm.empty_replies:EmptyReplies": any(model.allow_empty for model in models),
        "llm.exact_messages:ExactMessages": any(model.messages for model in models),
        "llm.history_cap:HistoryCap": any(
            model.history is not None and not model.messages for model in models
        ),
        "llm.tool_rounds:ToolRounds": any(model.max_tool_rounds for model in models),
        "llm.documents_as_text:DocumentsAsText": (
            models and has_documents and main.reads_user_files
        ),
        "llm.handoffs:Handoffs": any(isinstance(tool, HandoffTool) for tool in tools),
        "llm.isolated_state:IsolatedState": models and has_unchecked_writes,
        "llm.litellm_files:LiteLlmFiles": (
            sends_files and any(e.may_use_litellm for e in endpoints)
        ),
        # `model_from_env` imports this only once it knows the provider.
        "llm.litellm_key:key_from": any(
            e.written and e.may_use_litellm for e in endpoints
        ),
        "llm.litellm_model:LiteLlmCall": any(e.may_use_litellm for e in endpoints),
        "llm.mended_replies:MendedReplies": any(model.defaults for model in models),
        "llm.model_settings:ModelSettings": any(
            model.sampling.depends_on_provider for model in called
        ),
        "llm.output_schemas:StructuredOutput": any(model.schema for model in models),
        "llm.request_variables:RequestVariables": models and requests,
        "llm.tools:ToolUse": tools,
        "llm.waiting:Waiting": models and is_graph,
        "workflow.graph_transcript:GraphTranscript": is_graph,
        "workflow.terminal_questions:TerminalQuestions": is_graph,
    }
    needed = (feature.split(":") for feature in is_needed if is_needed[feature])
    return {name: module for module, name in needed}


def shim_files(modules: Iterable[str]) -> dict[str, str]:
    """Returns the text of these modules, and of all that they import, by path."""
    texts: dict[str, str] = {}
    waiting = [*_ENTRY_POINTS, *modules]
    while waiting:
        path, text, imported = _module(waiting.pop())
        if path not in texts:
            texts[path] = text
            waiting += imported
    return {f"_shim/{path}": texts[path] for path in sorted(texts)}


@cache
def _module(name: str) -> tuple[str, str, list[str]]:
    """Returns a module's path, its text, and the modules that importing it imports."""
    file = _file_of(name)
    assert file, name
    text, parent = file.read_text("utf-8"), name.rpartition(".")[0]
    package = name if file.name == "__init__.py" else parent
    imported = [parent]
    for relative, names in _RELATIVE_IMPORT.findall(text):
        source = resolve_name(relative, f"shim.{package}".rstrip("."))
        submodules = (f"{source}.{name}" for name in re.findall(r"\w+", names))
        imported += (module.partition(".")[2] for module in (source, *submodules))
    path = file.relative_to(_FOLDER).as_posix()
    return path, text, [module for module in imported if _file_of(module)]


@cache
def _file_of(name: str) -> Path | None:
    base = _FOLDER.joinpath(*name.split("."))
    files = (base / "__init__.py", base.with_suffix(".py"))
    return next((file for file in files if file.is_file()), None)
