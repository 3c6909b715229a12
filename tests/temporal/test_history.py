"""Histories that a test's own workers do not write in a reasonable time are still read."""

import json
import lzma

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent

from canvasc.bsp import NodeFailed, NodeStarted
from canvasc.run.temporal.history import HistoryReader
from canvasc.run.temporal.payloads import STEP, pack, unpack


@pytest.mark.parametrize("how", ["timed_out", "failed", "cancel_requested"])
def test_a_step_without_a_reply_is_reported_and_the_run_goes_on(how):
    reader, heard = HistoryReader(None, None, "run", "", ""), []
    reader.listener = heard.append
    step = {"activity_id": "1 slow", "activity_type": {"name": STEP}}
    lost = {f"activity_task_{how}_event_attributes": {"scheduled_event_id": 5}}
    reader._handle(
        HistoryEvent(event_id=5, activity_task_scheduled_event_attributes=step)
    )
    reader._handle(HistoryEvent(event_id=6, **lost))
    assert (heard, reader.ending) == (
        [NodeStarted("slow"), NodeFailed("slow", 0)],
        None,
    )


def test_a_large_payload_of_this_version_or_the_first_is_read():
    value = {"b": "é" * 100_000, "a": 1}
    packed = pack(value, "").payload
    data = lzma.compress(json.dumps(value).encode(), preset=0)
    assert (
        unpack(packed) == unpack(Payload(metadata=packed.metadata, data=data)) == value
    )
    assert len(packed.data) < 1000
