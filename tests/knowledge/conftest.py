import pytest

from ..support.running import Chat


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Each test starts with an empty cache, which is in this folder."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CANVASC_CACHE_DIR", str(folder))
    return folder / "knowledge"


@pytest.fixture
def finder(build, models):
    """Builds a package, and returns a function that gives the passages for a query."""

    def open_package(drawn, files=None):
        chat = Chat(build(drawn, files))
        return lambda query: chat.say(query).state["found"]

    return open_package
