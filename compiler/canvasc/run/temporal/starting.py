"""Starts the Temporal workflow of a run, for the command line and for a server alike."""

from datetime import timedelta
from typing import Any

from opentelemetry import propagate
from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy

from ..overrides import Overrides
from .build import Build
from .connection import RPC_TIMEOUT
from .payloads import OVERRIDES, WORKFLOW, pack

# A run waits so long for a worker that died while it was deciding.
DECIDING = timedelta(seconds=5)


def run_settings(
    build: Build, overrides: Overrides, most_models: int | None = None
) -> dict[str, Any]:
    """Returns the part of a workflow's argument that says what runs, and how."""
    trace: dict[str, str] = {}
    propagate.inject(trace)
    return {
        "build": build.id,
        OVERRIDES: overrides.to_json(),
        "calls": overrides.mocks.calls,
        "most_models": most_models,
        "trace": trace,
        "fingerprints": list(build.graph.fingerprints.values()),
    }


async def start_run(
    client: Client,
    queue: str,
    run_id: str,
    memo: str,
    start: dict[str, Any],
    *,
    is_once: bool = False,
) -> str:
    """Starts the workflow, and returns Temporal's id for this execution of it.

    With `is_once`, Temporal refuses the run's id even if its workflow has ended.
    """
    reuse = WorkflowIDReusePolicy
    handle = await client.start_workflow(
        WORKFLOW,
        pack(start, "the message with its inputs"),
        id=run_id,
        id_reuse_policy=reuse.REJECT_DUPLICATE if is_once else reuse.ALLOW_DUPLICATE,
        task_queue=queue,
        task_timeout=DECIDING,
        memo={"session": memo},
        rpc_timeout=RPC_TIMEOUT,
    )
    return str(handle.result_run_id)
