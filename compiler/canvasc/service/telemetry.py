"""Sends traces where OpenTelemetry's `OTEL_*` variables ask.

Spans leave without prompts, replies or the text of errors, as those may quote a key
or a user's data.
"""

import os
from collections.abc import Sequence
from importlib.metadata import entry_points

from opentelemetry import trace
from opentelemetry.sdk.trace import Event, ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import (
    BatchSpanProcessor,
    SpanExporter,
    SpanExportResult,
)
from opentelemetry.trace import Status

from ..bsp.tracing import is_tracing
from ..run.mock.offline import offline_here
from .environment import is_switched_on
from .reporting import Reporter

_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_TEXTS = ("exception.message", "exception.stacktrace")


def export_traces_if_asked(reporter: Reporter) -> None:
    """Sets the process's tracer provider, unless it has one already."""
    names = _exporter_names()
    if not names or is_tracing():
        return
    # ADK would put every prompt and reply on its spans.
    os.environ.setdefault("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", "false")
    if "service.name" not in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", ""):
        os.environ.setdefault("OTEL_SERVICE_NAME", "canvasc")
    provider = TracerProvider()
    for name in names:
        installed = [*entry_points(group="opentelemetry_traces_exporter", name=name)]
        if installed:
            exporter = _WithoutErrorText(installed[0].load()())
            provider.add_span_processor(BatchSpanProcessor(exporter))
            continue
        message = f"the trace exporter `{name}` is not installed"
        if name == "otlp_proto_http":
            message += "; canvasc's extra `otlp` adds it"
        reporter.warning("canvasc", message)
    trace.set_tracer_provider(provider)


def _exporter_names() -> list[str]:
    """Returns the entry points of the exporters that the environment asks for."""
    setting = os.environ.get("OTEL_TRACES_EXPORTER")
    if not setting and _otlp_setting("ENDPOINT"):
        setting = "otlp"
    if not setting or setting == "none" or is_switched_on("OTEL_SDK_DISABLED"):
        return []
    protocol = _otlp_setting("PROTOCOL") or "http/protobuf"
    otlp = _OTLP_EXPORTERS.get(protocol, protocol)
    names = [name.strip() for name in setting.split(",")]
    return [otlp if name == "otlp" else name for name in names]


def _otlp_setting(name: str) -> str | None:
    for_traces = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return for_traces or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


class _WithoutErrorText(SpanExporter):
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
            event.name,
            {k: v for k, v in (event.attributes or {}).items() if k not in _TEXTS},
            event.timestamp,
        )
        for event in span.events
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
