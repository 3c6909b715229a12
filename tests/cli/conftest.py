import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from canvasc.cli import canvasc as command


@pytest.fixture
def canvasc(tmp_path, monkeypatch):
    """Runs a command in an empty folder. A canvas among its words is saved first."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words):
        for drawn in (word for word in words if isinstance(word, dict)):
            Path("canvas.json").write_text(json.dumps(drawn))
        words = ["canvas.json" if isinstance(word, dict) else word for word in words]
        return CliRunner().invoke(command, words, catch_exceptions=False)

    return invoke
