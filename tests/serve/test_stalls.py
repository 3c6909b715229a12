"""Tests that the log names the code which blocks a server's event loop."""

from canvasc.server.api import stalls

from ..support.canvases import canvas, llm
from .servers import served_canvases

STEPS = """
import time


def moderate(callback_context, llm_request):
    time.sleep(0.3)
"""


def test_a_callback_that_blocks_is_named_once(tmp_path, models, monkeypatch, caplog):
    monkeypatch.setattr(stalls, "STALL_SECONDS", 0.02)
    guarded = llm("bot", callbacks={"beforeModel": ["steps.py:moderate"]})
    drawn = canvas(guarded, name="guarded")
    with served_canvases(tmp_path, drawn, files={"steps.py": STEPS}) as api:
        assert api.run("guarded").json()["status"] == "finished"
    assert caplog.text.count("`moderate` (steps.py:6) has held up") == 1
