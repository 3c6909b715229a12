import gc
import json
import os
import re
import ssl
import subprocess
import sys
from collections import Counter
from functools import cache
from types import SimpleNamespace

import certifi
import pytest
from google.genai import _api_client
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from .support import quick_imports  # noqa: F401 - importing it is what it does
from .support.canvases import PROJECT, compiled
from .support.mcp_process import serving
from .support.model_server import ModelServer
from .support.random_cases import cases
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
# Hypothesis would search each imported package's source for values to try. That is slow,
# and a test's examples would depend on which tests had run before it.
providers._get_local_constants = Constants

# Workers take these first, so that none is left with a long one at the end.
_SLOWEST_FIRST = (
    "tests/temporal/",
    "tests/studio/",
    "tests/test_",
    "tests/cli/",
    "tests/released/",
    "tests/bsp/",
    "tests/providers/",
    "tests/",
)


def pytest_addoption(parser):
    parser.addoption(
        "--update-expected",
        action="store_true",
        help="rewrite the expected messages and docs/reference/diagnostics.md",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    items[:] = _thinned(items)
    if hasattr(config, "workerinput"):
        items.sort(key=_place_in_queue)
    for item in items:
        if "matches_file" in item.fixturenames:
            item.add_marker("expected")
        # One process takes a whole group, so that its servers are started once, and its
        # like canvases find their statements in the compiler's cache.
        is_temporal = "temporal" in item.fixturenames
        group = "temporal" if is_temporal else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


def _thinned(items):
    """Leaves out half of the items of each test that uses `chat`, except in a long run.

    Each case still meets both targets and both runtimes, and the cases take turns, so
    that each target still meets each runtime.
    """
    cases_seen = Counter()
    for item in items:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if params.keys() >= {"chat", "chat_with"} and cases(1) == 1:
            target, runtime = params["chat"], params["chat_with"]
            number = cases_seen[item.function, target, runtime]
            cases_seen[item.function, target, runtime] += 1
            if (number + (target == "workflow") + (runtime == "bsp")) % 2:
                continue
        yield item


def _place_in_queue(item):
    return [item.nodeid.startswith(start) for start in _SLOWEST_FIRST].index(True)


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
    of_providers = re.compile(
        "GOOGLE_|GEMINI_|OPENAI_|ANTHROPIC_|OLLAMA_|LITELLM_|ADK_|OTEL_|TEMPORAL_"
    )
    with pytest.MonkeyPatch.context() as patch, ModelServer() as running:
        for name in filter(of_providers.match, list(os.environ)):
            patch.delenv(name)
        for name, value in running.environment().items():
            patch.setenv(name, value)
        patch.setenv("CANVASC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        # Each model client loads the trusted certificates, at 20 ms for the usual bundle.
        first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
        (trusted := tmp_path_factory.mktemp("tls") / "one.pem").write_text(first + end)
        patch.setenv("SSL_CERT_FILE", str(trusted))
        # Each Gemini client makes three TLS contexts, and the model server needs none.
        shared = {"create_default_context": cache(ssl.create_default_context)}
        patch.setattr(_api_client, "ssl", SimpleNamespace(**vars(ssl) | shared))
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
