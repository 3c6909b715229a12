import sys

import pytest

from ..support.running import Chat


@pytest.fixture(autouse=True)
def nothing_is_refused(models):
    """A test that expects a refusal takes it out of the list."""
    yield
    assert not models.refusals


@pytest.fixture
def talk(build):
    """Opens a conversation under ADK's Runner, in which retries come at once.

    A call of a model is the same code on each runtime, so few tests here need both.
    """

    def open_chat(drawn, files=None, runtime=Chat):
        chat = runtime(build(drawn, files))
        sys.modules[f"{chat.module.__package__}._shim.llm.retry"].BACK_OFF[:] = [0] * 4
        return chat

    return open_chat
