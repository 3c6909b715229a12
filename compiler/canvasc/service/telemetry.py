"""Exporting spans without the text of errors, which may quote a key, a prompt or a reply."""

from collections.abc import Sequence

from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.trace import Status

from ..run.mock.offline import offline_here

_TEXTS = ("exception.message", "exception.stacktrace")


class WithoutErrorText(SpanExporter):
    def __init__(self, exporter: SpanExporter) -> None:
        self._exporter = exporter

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        # The user has asked for traces, also of a run that is offline.
        with offline_here(False):
            return self._exporter.export([*map(_without_error_text, spans)])

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._exporter.force_flush(timeout_millis)

    def shutdown(self) -> None:
        self._exporter.shutdown()


def _without_error_text(span: ReadableSpan) -> ReadableSpan:
    events = [
        Event(
            one.name,
            {k: v for k, v in (one.attributes or {}).items() if k not in _TEXTS},
            one.timestamp,
        )
        for one in span.events
    ]
    return ReadableSpan(
        span.name,
        span.context,
        span.parent,
        span.resource,
        span.attributes,
        events,
        span.links,
        span.kind,
        status=Status(span.status.status_code),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
    )
