from contextlib import ExitStack
from pathlib import Path

import pytest

from ..cli.processes import save
from .browser import CHROMIUM, HOW_TO_GET, chromium, new_window, opened, served
from .forked_runs import fork_runs


# The browser lasts only for a module, as no other event loop can run beside Playwright's.
@pytest.fixture(scope="module")
def window():
    if not CHROMIUM:
        pytest.skip(HOW_TO_GET)
    with chromium() as launched:
        shared = new_window(launched)
        # A window closes with its last tab, and is slow to open again.
        shared.new_page()
        yield shared


@pytest.fixture
def studio(window, tmp_path, monkeypatch):
    """Opens `canvas.json` in an empty folder, having saved this content in it, if any."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def open_studio(content=None):
            if content is not None:
                save("canvas.json", content)
            address = stack.enter_context(served("canvas.json", prepare=fork_runs))
            return stack.enter_context(opened(window, address, Path("canvas.json")))

        yield open_studio
