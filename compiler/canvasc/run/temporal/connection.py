"""Connects to a Temporal server, and finds out whether a worker is there for a build."""

import asyncio
import os
from datetime import timedelta
from time import monotonic
from typing import Any, NamedTuple

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError

from ...errors import CannotRun

RPC_TIMEOUT = timedelta(seconds=10)


class Server(NamedTuple):
    """Says where a run is sent. It is stored with the run, so it holds no keys."""

    address: str
    namespace: str
    task_queue: str

    @staticmethod
    def named(given: dict[str, str]) -> "Server":
        """Fills in what the user has not given from Temporal's settings, or the defaults."""
        settings = _settings()
        return Server(
            given.get("address") or settings.get("target_host") or "localhost:7233",
            given.get("namespace") or settings.get("namespace") or "default",
            given.get("task_queue")
            or os.environ.get("TEMPORAL_TASK_QUEUE")
            or "canvasc",
        )

    def queue_for(self, build: str) -> str:
        """Each build has a queue to itself, so no worker is offered another's steps."""
        return f"{self.task_queue}@{build}"

    async def connect(self) -> Client:
        settings: dict[str, Any] = _settings() | {
            "target_host": self.address,
            "namespace": self.namespace,
        }
        # The SDK would log each retry of a failure that we report in one line.
        quiet = TelemetryConfig(logging=LoggingConfig(TelemetryFilter("OFF", "OFF")))
        try:
            async with asyncio.timeout(RPC_TIMEOUT.seconds):
                client = await Client.connect(
                    **settings, runtime=Runtime(telemetry=quiet)
                )
        except (RuntimeError, ValueError, TimeoutError) as error:
            raise CannotRun(
                f"cannot reach a Temporal server at {self.address}: {_cause_of(error)}",
                "start one with `temporal server start-dev`, or give `--address`",
            ) from None
        # This fails at once for a wrong namespace or key.
        await self._has_pollers(client, self.task_queue)
        return client

    async def check_workers(self, client: Client, queue: str) -> None:
        """Raises CannotRun if the queue has no worker. It waits for one that is starting."""
        deadline = monotonic() + RPC_TIMEOUT.seconds
        while not await self._has_pollers(client, queue):
            if monotonic() > deadline:
                raise self.no_worker(queue)
            await asyncio.sleep(0.2)

    def no_worker(self, queue: str) -> CannotRun:
        return CannotRun(
            f"no worker holds this build of the workflow (task queue {queue} at {self.address})",
            "start `canvasc worker` with the same canvas or package, target and canvasc version",
        )

    def refusal(self, error: RPCError) -> CannotRun:
        return CannotRun(
            f"the Temporal server at {self.address} did not take a request: {error.message}",
            "check the server, `--namespace`, and the TEMPORAL_* variables",
        )

    async def _has_pollers(self, client: Client, queue: str) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=self.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        try:
            described = await client.workflow_service.describe_task_queue(
                request, retry=True, timeout=RPC_TIMEOUT
            )
        except RPCError as error:
            raise self.refusal(error) from None
        return bool(described.pollers)


def _settings() -> dict[str, Any]:
    """Reads Temporal's own environment variables and profile file."""
    try:
        return dict(ClientConfig.load_client_connect_config())
    except (RuntimeError, OSError) as error:
        raise CannotRun(
            f"cannot read Temporal's settings: {error}",
            "check the TEMPORAL_* variables",
        ) from None


def _cause_of(error: Exception) -> str:
    """The SDK's text is a dump of nested errors, of which the last says the most."""
    quoted = str(error).split('"')[1::2]
    if quoted:
        return quoted[-1]
    return str(error) or "it does not answer"
