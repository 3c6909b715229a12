"""Makes OpenTelemetry spans for runs and nodes, if the program has set a provider."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .nodes import Lane, Outcome, Waiting


def is_tracing() -> bool:
    # Whoever set a provider has imported this, so others are spared the import.
    trace = sys.modules.get("opentelemetry.trace")
    return trace is not None and not isinstance(
        trace.get_tracer_provider(),
        trace.ProxyTracerProvider | trace.NoOpTracerProvider,
    )


@contextmanager
def run_span(
    workflow: str, run_id: str | None
) -> Iterator[Callable[[str | None], None]]:
    """Opens a run's span, and yields a function to call with the run's error or None."""
    if not is_tracing():
        yield lambda error: None
        return
    with _span(f"run {workflow}", {"canvasc.run.id": run_id or ""}) as span:
        yield lambda error: None if error is None else _mark_failed(span, "RunFailed")


@contextmanager
def node_span(name: str, began: float | None = None) -> Iterator[Any]:
    with _span(f"node {name}", {"canvasc.node.id": name}, began) as span:
        yield span


async def traced(lane: Lane) -> Outcome:
    """Runs a lane's node, in a span if the node has a label."""
    node = lane.node
    assert node.run
    if not node.label:
        return await node.run(lane)
    with node_span(node.label) as span:
        outcome = await node.run(lane)
        span.set_attribute("canvasc.node.tokens", outcome.usage.tokens)
        return outcome


@contextmanager
def _span(
    name: str, attributes: dict[str, str], began: float | None = None
) -> Iterator[Any]:
    from opentelemetry import trace

    with trace.get_tracer("canvasc").start_as_current_span(
        name,
        attributes=attributes,
        start_time=int(began * 1e9) if began else None,
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except Waiting:
            span.set_attribute("canvasc.node.waiting", True)
            raise
        except Exception as error:
            _mark_failed(span, type(error).__name__)
            raise


def _mark_failed(span: Any, kind: str) -> None:
    """Marks a span as failed, without the message, which may quote the user's data."""
    from opentelemetry.trace import StatusCode

    span.set_status(StatusCode.ERROR)
    span.set_attribute("error.type", kind)
