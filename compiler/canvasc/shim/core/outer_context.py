"""Lets a node inside a map, a subflow or a team reach the session of the whole run."""

from contextvars import ContextVar

from google.adk.agents import InvocationContext

# While a body runs, this is the context whose session has the user's uploads.
outer_context: ContextVar[InvocationContext | None] = ContextVar("outer", default=None)
