"""With `history`, a turn reads no more of a long conversation than of a short one."""

import asyncio

import pytest
from google.adk.events import Event
from google.adk.runners import InMemoryRunner

from ..support.canvases import canvas, llm, node, par, seq
from ..support.running import BspChat, import_package

EXACT = [{"role": "user", "content": "{user_input}"}]


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_later_turn_reads_no_more_events(build, models, monkeypatch, target):
    looked_at, usual = set(), Event.get_function_responses

    def counted(event):
        looked_at.add(event.id)
        return usual(event)

    monkeypatch.setattr(Event, "get_function_responses", counted)
    fan = par(llm("a", history=1), node("b", "llm", messages=EXACT, history=1))
    talk = BspChat(build(canvas(seq(fan, llm("c", history=0)), target=target)))
    counts = []
    for number in range(6):
        looked_at.clear()
        talk.say(f"Turn {number}")
        counts.append(len(looked_at))
    assert counts[3] == counts[5] > 0
    assert models.last("a").shown == ["Turn 4", "a 5", " 5", "c 5", "Turn 5"]


def test_turns_that_were_taken_back_do_not_count(build, models):
    package = import_package(build(canvas(llm("a", history=1))))
    runner, who = (
        InMemoryRunner(package.root_agent),
        {"user_id": "u", "session_id": "s"},
    )

    async def talk():
        await runner.run_debug(["1", "2"], quiet=True, **who)
        events = await runner.run_debug(["3", "4", "5"], quiet=True, **who)
        third = events[0].invocation_id
        await runner.rewind_async(rewind_before_invocation_id=third, **who)
        await runner.run_debug("6", quiet=True, **who)

    asyncio.run(talk())
    assert models.last("a").shown == ["2", "a 2", "6"]
