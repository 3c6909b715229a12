import pytest

from ..support.temporal_server import BINARY, HOW_TO_GET, TemporalServer

# The server would hold each continued workflow back for a second, and each task for 50 ms.
WITHOUT_PAUSES = [
    'history.workflowIdReuseMinimalInterval="0s"',
    "history.transferProcessorMaxPollRPS=1000",
    # It would also put off deleting a workflow for up to 30 s.
    'history.transferProcessorUpdateAckInterval="0.3s"',
    'history.visibilityProcessorUpdateAckInterval="0.3s"',
]


@pytest.fixture(scope="package")
def temporal(tmp_path_factory):
    if not BINARY:
        pytest.skip(HOW_TO_GET)
    with (
        TemporalServer(tmp_path_factory.mktemp("temporal"), *WITHOUT_PAUSES) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("TEMPORAL_ADDRESS", server.address)
        patch.setenv(
            "TEMPORAL_CONFIG_FILE",
            str(tmp_path_factory.mktemp("profile") / "none.toml"),
        )
        yield server


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
