import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from canvasc.bsp import Store
from canvasc.service.hosting import Limits
from canvasc.service.hosting.local.host import hosting
from canvasc.service.hosting.workflows import hosted

from .workflows import FOLDER_VARIABLE, save_canvases


@pytest.fixture(scope="package")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted")
    store = Store(folder / "store")
    with hosted(save_canvases(folder), store) as workflows:
        yield workflows, store


@pytest.fixture(autouse=True)
def record_folder(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))


@pytest.fixture
def store(loaded):
    shutil.rmtree(loaded[1].folder, ignore_errors=True)
    return loaded[1]


@pytest.fixture
def open_host(loaded, store, models):
    """Starts a host. Each one in a test finds what the one before it has left."""

    @asynccontextmanager
    async def opened(**limits):
        with hosting(loaded[0], store, Limits(**limits)) as host:
            await host.start_up()
            try:
                async with asyncio.timeout(30):
                    yield host
            finally:
                await host.drain(0)

    return opened
