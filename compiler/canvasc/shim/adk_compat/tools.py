"""The private parts of ADK that tools, handoffs and output schemas need."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.flows.llm_flows.extensions import _agent_transfer
from google.adk.tools.base_tool import BaseTool
from google.adk.utils._schema_utils import validate_schema
from google.adk.utils._sync_runner import use_executor_for_sync_callables
from google.genai.types import FunctionDeclaration
from pydantic import BaseModel


class SelfDeclaredTool(BaseTool):
    """A tool that tells the model of itself by `declaration`."""

    def declaration(self) -> FunctionDeclaration:
        raise NotImplementedError

    def _get_declaration(self) -> FunctionDeclaration:
        return self.declaration()


def is_abandoned_pause(result: object) -> bool:
    """Says whether AgentTool met a question, which it reports only to the model."""
    return isinstance(result, str) and result.endswith("which AgentTool cannot resume.")


def structured_value(schema: type[BaseModel], text: str) -> Any:
    """Returns a reply as ADK would store it under an `output_key`, but 7 stays 7."""
    value = validate_schema(schema, text)
    try:
        return _with_integers_of(json.loads(text), value)
    except ValueError:
        return value


def _with_integers_of(written: Any, value: Any) -> Any:
    """Undoes pydantic's turning of each `number` into a float, which would print as 7.0."""
    if isinstance(written, dict) and isinstance(value, dict):
        return {k: _with_integers_of(written.get(k), item) for k, item in value.items()}
    if isinstance(written, dict) and isinstance(value, list) and len(written) == 1:
        # A reply that is a list is asked for inside an object.
        (written,) = written.values()
    if isinstance(written, list) and isinstance(value, list):
        return list(map(_with_integers_of, written, value))
    return written if type(written) is int and isinstance(value, float) else value


def transfer_instruction(tool: str, targets: Mapping[str, str], parent: str) -> str:
    """Returns what ADK tells a model of the agents that it can transfer to."""
    infos = [
        _agent_transfer._TransferTargetInfo(name=name, description=description)
        for name, description in targets.items()
    ]
    caller = LlmAgent(name="caller")
    caller.parent_agent = BaseAgent(name=parent) if parent else None
    return _agent_transfer._build_transfer_instructions(tool, caller, infos)


def plain_functions_run_by(
    executor: ThreadPoolExecutor,
) -> AbstractContextManager[None]:
    """Makes each FunctionTool hand its plain function to this executor meanwhile."""
    return use_executor_for_sync_callables(executor)


def tools_of_agent(context: ReadonlyContext) -> list[Any]:
    """Lists the `tools` of the agent that is running, as they were given to it."""
    agent = context._invocation_context.agent
    return list(agent.tools) if isinstance(agent, LlmAgent) else []
