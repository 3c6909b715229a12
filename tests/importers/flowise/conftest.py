from pathlib import Path

import pytest

from ...support.running import Chat
from .flows import imported


@pytest.fixture
def open_flow(canvasc, models):
    """Imports a flow, builds it, and opens a conversation with it under ADK's Runner."""

    def open_chat(*paths, replies=()):
        project = imported(*paths)
        assert [d.message for d in project.diagnostics if d.code != "OPEN_WORK"] == []
        built = canvasc("build", "flow.json", "-o", "built")
        assert built.exit_code == 0, built.output
        models.script(**{"": list(replies)})
        (agent,) = Path("built").rglob("manifest.json")
        chat = Chat(agent.parent.resolve())
        chat.project = project
        return chat

    return open_chat
