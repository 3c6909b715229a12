import gc
import json
import os
import re
import subprocess
import sys

import certifi
import pytest
from hypothesis import HealthCheck, settings

from .support import quick_imports  # noqa: F401 - importing it is what it does
from .support.canvases import PROJECT, compiled
from .support.mcp_process import serving
from .support.model_server import ModelServer
from .support.running import CHATS, write_package
from .support.web_server import WebServer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--update-expected",
        action="store_true",
        help="rewrite the expected messages and docs/diagnostics.md",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "matches_file" in item.fixturenames:
            item.add_marker("expected")
        # One process takes these, so that their server and workers are started once.
        if "temporal" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("temporal"))
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


def pytest_xdist_auto_num_workers():
    """Many tests wait for a server or a timeout, so a spare worker keeps the cores busy."""
    return (os.cpu_count() or 1) + 1


def pytest_sessionfinish():
    """Pytest collects garbage as it ends, and would search every imported package for it."""
    gc.freeze()


@pytest.fixture
def small_heap():
    """Makes `gc.collect()` look only at what the test itself creates."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="session", autouse=True)
def server(tmp_path_factory):
    """No test can reach a real provider, or see the developer's keys."""
    providers = re.compile(
        "GOOGLE_|GEMINI_|OPENAI_|ANTHROPIC_|OLLAMA_|LITELLM_|ADK_|OTEL_|TEMPORAL_"
    )
    with pytest.MonkeyPatch.context() as patch, ModelServer() as running:
        for name in filter(providers.match, list(os.environ)):
            patch.delenv(name)
        for name, value in running.environment().items():
            patch.setenv(name, value)
        patch.setenv("CANVASC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        # Each model client loads the trusted certificates, at 20 ms for the usual bundle.
        first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
        (trusted := tmp_path_factory.mktemp("tls") / "one.pem").write_text(first + end)
        patch.setenv("SSL_CERT_FILE", str(trusted))
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def mcp_port():
    """Of a real MCP server that speaks streamable HTTP."""
    with serving("mcp_server.py") as port:
        yield port


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """The folder `generated`, with the package of every example in it."""
    folder = tmp_path_factory.mktemp("examples") / "generated"
    command = [sys.executable, "-m", "canvasc", "build", PROJECT / "canvases"]
    subprocess.run([*command, "-o", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def models(server):
    server.reset()
    return server


@pytest.fixture
def web():
    """A loopback server for `http` nodes."""
    with WebServer() as running:
        yield running


@pytest.fixture(params=CHATS)
def chat_with(request, models):
    """Opens a conversation with a package. A test that uses it runs on both runtimes."""
    return CHATS[request.param]


@pytest.fixture
def build(tmp_path_factory):
    def write(drawn, files=None):
        return write_package(compiled(drawn, files), tmp_path_factory.mktemp("package"))

    return write


@pytest.fixture(params=["", "workflow"], ids=["default", "workflow"])
def chat(request, build, chat_with):
    """On both targets too."""

    def open_chat(drawn, files=None):
        drawn = json.loads(drawn) if isinstance(drawn, bytes) else drawn
        return chat_with(build(drawn | {"target": request.param}, files))

    return open_chat


@pytest.fixture
def graph_chat(build, chat_with):
    """As `chat`, for a canvas that has only the target `workflow`."""
    return lambda drawn, files=None: chat_with(build(drawn, files))


@pytest.fixture
def run(chat):
    """Builds a canvas, and runs one turn of it."""
    return lambda drawn, files=None, **inputs: chat(drawn, files).say(**inputs)


@pytest.fixture
def matches_file(request):
    def compare(text, path):
        if request.config.getoption("--update-expected"):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode())
        assert text == path.read_text("utf-8"), "run `make update` if this is intended"

    return compare
