"""Temporary folders do not pile up, however their processes end."""

import os
import subprocess
from pathlib import Path

import pytest

from ..cli.processes import CANVASC, save, wait_until
from ..support.canvases import canvas, node

pytestmark = pytest.mark.usefixtures("command")
STEPS = """
import pathlib, time
def f(state):
    if state["user_input"] == "wait":
        pathlib.Path("waiting").touch()
        time.sleep(100)
    assert state["user_input"] != "fail"
"""


@pytest.fixture
def environment(tmp_path):
    save("steps.py", STEPS)
    save("c.json", canvas(node("step", "custom", function="steps.py:f")))
    Path("temp").mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "temp")}


def test_commands_that_end_leave_nothing(environment):
    save("c.test.json", {"scenarios": [{"message": "fail"}, {"message": "pass"}]})
    for words in (["run", "c.json", "fail"], ["test"]):
        done = subprocess.run(
            [*CANVASC, *words], env=environment, capture_output=True, check=False
        )
        assert (done.returncode, os.listdir("temp")) == (1, [])


def test_the_folder_of_a_killed_run_is_removed_by_the_next(environment):
    def run_another():
        subprocess.run([*CANVASC, "run", "c.json", "Hi"], env=environment, check=True)
        return set(os.listdir("temp"))

    save("temp/canvasc-notes/mine.txt", "This is no scratch folder.")
    with subprocess.Popen(
        [*CANVASC, "run", "c.json", "wait"], env=environment
    ) as waiting:
        try:
            wait_until(Path("waiting").exists)
            assert len(run_another() - {"canvasc-notes"}) == 1
        finally:
            waiting.kill()
    assert run_another() == {"canvasc-notes"}
