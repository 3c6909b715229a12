from ..cli.conftest import canvasc as command  # noqa: F401 - a fixture
