"""The step that gives what Dify calls `sys.user_id`, `sys.conversation_id` and the like."""

import time
from typing import Any


def run_details(ctx: Any) -> dict[str, Any]:
    """Says whose run this is. ADK passes the node's context as `ctx`."""
    return {
        "user_id": ctx.user_id,
        "conversation_id": ctx.session.id,
        "workflow_run_id": ctx.invocation_id,
        "timestamp": int(time.time()),
    }
