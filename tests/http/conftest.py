import asyncio

import pytest
from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.sessions import InMemorySessionService, Session

from canvasc.shim.core import errors
from canvasc.shim.core.template import Template
from canvasc.shim.http import variables
from canvasc.shim.nodes.http import HttpAgent

from ..support.web_server import WebServer


@pytest.fixture
def other_web():
    """A second server, which is another host to a client because its port differs."""
    with WebServer() as running:
        yield running


@pytest.fixture
def send(monkeypatch):
    """Runs the shim's agent by itself, which is much quicker than building a package."""
    monkeypatch.setattr(errors, "manifest", lambda: {"nodes": {}})

    def run(url, state=None, **fields):
        fields = {name: _with_templates(value) for name, value in fields.items()}
        if isinstance(fields.get("body"), str):
            fields["body"] = Template(fields["body"])
        agent = HttpAgent(name="call", url=Template(url), **fields)
        session = Session(id="s", app_name="app", user_id="user", state=state or {})
        context = InvocationContext(
            session_service=InMemorySessionService(),
            invocation_id="turn",
            agent=agent,
            session=session,
        )
        with errors.blamed_on("call"):
            return asyncio.run(agent.work(ReadonlyContext(context)))

    yield run
    variables.needed_by.clear()


def _with_templates(data):
    if isinstance(data, dict):
        return {name: _with_templates(item) for name, item in data.items()}
    if isinstance(data, list):
        return [_with_templates(item) for item in data]
    return Template(data) if isinstance(data, str) and "{" in data else data
