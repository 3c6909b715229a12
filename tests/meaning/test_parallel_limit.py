"""Tests a `parallel` node's `maxConcurrency`."""

import sys
from itertools import accumulate

from ..support.canvases import canvas, each, human, llm, loop, node, par, seq

STEPS = {
    "s.py": """
import asyncio

LOG = []

async def work(name, seconds=0.002):
    LOG.append(f"+{name}")
    await asyncio.sleep(seconds)
    LOG.append(f"-{name}")
    return name
"""
}


def work(name, **arguments):
    arguments["name"] = repr(name)
    return node(name, "custom", function="s.py:work", arguments=arguments)


def log_of(talk):
    return sys.modules[f"{talk.module.__package__}.user_code.s"].LOG


def most_at_once(log):
    return max(accumulate(1 if entry[0] == "+" else -1 for entry in log))


def test_a_branch_keeps_its_slot_until_it_ends(chat):
    inner = par(work("c"), work("d"), id_="inner")
    fan = par(seq(work("a"), work("b")), inner, work("e"), maxConcurrency=1)
    talk = chat(canvas(loop(fan, maxIterations=2)), STEPS)
    talk.say()
    log = log_of(talk)
    assert "".join(entry[1] for entry in log).replace("d", "c") == "aabbccccee" * 2
    assert most_at_once(log) == 2


def test_limits_nest(chat):
    rows = [
        par(
            *(work(row + cell, seconds=0.02) for cell in "xyz"),
            id_=row,
            maxConcurrency=2,
        )
        for row in "abc"
    ]
    talk = chat(canvas(par(*rows, maxConcurrency=2)), STEPS)
    talk.say()
    assert (len(log_of(talk)), most_at_once(log_of(talk))) == (18, 4)


def test_the_result_and_what_models_see_are_as_without_a_limit(run, models):
    def observed(**limit):
        models.reset()
        fan = par(llm("a"), seq(llm("b"), llm("c"), id_="bc"), llm("d"), **limit)
        output = run(canvas(seq(llm("first"), fan))).output
        return output, [models.last(name).shown for name in "abcd"]

    assert observed(maxConcurrency=1) == observed()


def test_each_element_of_a_map_has_slots_of_its_own(graph_chat):
    fan = par(work("a", seconds=0.05), work("b"), maxConcurrency=1)
    talk = graph_chat(canvas(each([1, 2], fan)), STEPS)
    talk.say()
    assert most_at_once(log_of(talk)) == 2


def test_a_branch_that_waits_for_a_person_gives_up_its_slot(graph_chat):
    branches = [
        seq(
            work(f"{name}1"), human(name, "Go on?"), work(f"{name}2"), id_=f"{name}_all"
        )
        for name in "ab"
    ]
    talk = graph_chat(canvas(par(*branches, work("c"), maxConcurrency=1)), STEPS)
    assert list(talk.say().questions) == ["a", "b"]
    talk.answer("b", "yes")
    assert talk.answer("a", "yes").output == '["a2", "b2", "c"]'
    assert [entry[1:] for entry in log_of(talk)[::2]] == ["a1", "b1", "c", "b2", "a2"]


def test_waiting_for_a_slot_does_not_count_against_a_timeout(graph_chat):
    branches = (work(f"w{n}", seconds=0.05) for n in range(12))
    fan = par(*branches, maxConcurrency=1, timeout=0.5, errorKey="error")
    assert "error" not in graph_chat(canvas(fan), STEPS).say().state


def test_a_failed_branch_does_not_hold_up_a_retry(graph_chat):
    failing = node("bad", "custom", assign={"x": "1 // 0"})
    fan = par(failing, work("a"), maxConcurrency=1, retry=2, errorKey="error")
    assert "ZeroDivisionError" in graph_chat(canvas(fan), STEPS).say().state["error"]
