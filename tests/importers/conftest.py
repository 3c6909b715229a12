import pytest

from ..cli.conftest import canvasc  # noqa: F401 - a fixture


@pytest.fixture(autouse=True)
def in_empty_folder(canvasc):  # noqa: F811
    """Each test runs in an empty folder, which the `canvasc` fixture changes to."""
