"""Reaches the invocation behind one of ADK's contexts."""

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools._forwarding_artifact_service import ForwardingArtifactService


def invocation_of(context: ReadonlyContext | InvocationContext) -> InvocationContext:
    if isinstance(context, InvocationContext):
        return context
    return context._invocation_context


def caller_of(ctx: InvocationContext) -> InvocationContext:
    """Returns the context of the model whose AgentTool runs this session."""
    assert isinstance(ctx.artifact_service, ForwardingArtifactService)
    return invocation_of(ctx.artifact_service.tool_context)
