"""What a run takes from its surroundings: `.env`, the `OTEL_*` variables, and extras."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..errors import CannotRun
from ..shim.core.env_file import UnusableEnvFile, load_env_file
from .terminal import show_remark

_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def read_environment(source: Path) -> None:
    """As ADK does: the nearest `.env` at or above it, below the environment."""
    home = Path(os.path.abspath(source if source.is_dir() else source.parent))
    nearest = (
        f / ".env" for folder in (home, Path.cwd()) for f in (folder, *folder.parents)
    )
    if not _is_on("ADK_DISABLE_LOAD_DOTENV") and (
        file := next(filter(os.path.isfile, nearest), None)
    ):
        try:
            load_env_file(file)
        except UnusableEnvFile as fault:
            raise CannotRun(*fault.args) from None


def require_temporal() -> None:
    if not find_spec("temporalio"):
        raise CannotRun(
            "Temporal's SDK is not installed",
            "install canvasc with its extra: `pip install '.[temporal]'` in its folder",
        )


@cache
def export_traces_if_asked() -> None:
    names = os.environ.get("OTEL_TRACES_EXPORTER") or "otlp" * bool(_otlp("ENDPOINT"))
    if not names or names == "none" or _is_on("OTEL_SDK_DISABLED"):
        return
    from importlib.metadata import entry_points

    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    from ..bsp.tracing import is_tracing
    from ..service.telemetry import WithoutErrorText

    # As it is under `opentelemetry-instrument`.
    if is_tracing():
        return
    # ADK would put every prompt and reply on its spans.
    os.environ.setdefault("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", "false")
    if "service.name" not in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", ""):
        os.environ.setdefault("OTEL_SERVICE_NAME", "canvasc")
    provider, protocol = TracerProvider(), _otlp("PROTOCOL") or "http/protobuf"
    for name in (name.strip() for name in names.split(",")):
        name = _OTLP.get(protocol, protocol) if name == "otlp" else name
        if found := [*entry_points(group="opentelemetry_traces_exporter", name=name)]:
            provider.add_span_processor(
                BatchSpanProcessor(WithoutErrorText(found[0].load()()))
            )
        else:
            hint = "; canvasc's extra `otlp` adds it" * (name == "otlp_proto_http")
            show_remark(
                "warning",
                "canvasc",
                f"the trace exporter `{name}` is not installed{hint}",
            )
    trace.set_tracer_provider(provider)


def _otlp(setting: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{setting}") or os.environ.get(
        f"OTEL_EXPORTER_OTLP_{setting}"
    )


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")
