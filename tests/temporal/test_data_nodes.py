"""Expressions, a map's options and a limit on branches mean the same on Temporal."""

from ..support.canvases import canvas, each, human, llm, node, par, seq
from .test_parity import compare  # noqa: F401 - it is a fixture

STEPS = """
import asyncio

tried, running = set(), []

def once(n):
    if n == 2 and n not in tried:
        tried.add(n)
        raise ValueError("only the first time")
    return [n, n]

async def crowd():
    running.append(1)
    await asyncio.sleep(0.05)
    most = len(running)
    running.pop()
    return most
"""


def calling(id_, function, **arguments):
    called = node(id_, "custom", function=f"steps.py:{function}", outputKey=id_)
    called["data"]["config"]["arguments"] = arguments
    return called


def test_a_tolerated_failure_stands_across_workflows(compare):  # noqa: F811
    twice = calling("twice", "once", n="item + at")
    steps = (
        node("start", "custom", assign={"ns": "[int(n) for n in '1,1,1'.split(',')]"}),
        each(
            "ns",
            twice,
            index="at",
            onError="null",
            flatten=True,
            outputKey="all",
            maxConcurrency=1,
        ),
    )
    ((state, _, _),) = compare(canvas(seq(*steps)), {"steps.py": STEPS}, 4, ["Go"])
    assert state["all"] == [1, 1, None, 3, 3]


def test_a_failed_elements_answers_stand_across_workflows(compare):  # noqa: F811
    steps = node("say", "answer", text="{item},"), calling("twice", "once", n="item")
    drawn = canvas(each("[1, 2, 3]", *steps, onError="skip", maxConcurrency=1))
    ((_, _, output),) = compare(drawn, {"steps.py": STEPS}, 4, ["Go"])
    assert output == "1,2,3,"


def test_limited_branches_run_alone_and_get_past_a_question(compare):  # noqa: F811
    asking = seq(human("boss", "Ok?", ask="reviewer"), calling("a", "crowd"), id_="ask")
    fan = par(
        asking, calling("b", "crowd"), calling("c", "crowd"), llm("d"), maxConcurrency=1
    )
    _, (state, _, _) = compare(canvas(fan), {"steps.py": STEPS}, 15, ["Go"])
    assert [state[key] for key in "abc"] == [1, 1, 1]
