"""Tests `retry`, `timeout` and `errorKey`."""

import asyncio

import pytest

from ..support.canvases import canvas, codes, if_, llm, loop, node, par, seq
from ..support.model_server import Reply

BAD, SLOW = Reply(status=400), Reply("late", delay=1.5)


@pytest.fixture
def chat(graph_chat):
    return graph_chat


def test_retry_counts_attempts(run, models):
    models.script(a=[BAD, "At last", BAD, BAD])
    assert run(canvas(llm("a", key="x", retry=2))).state == {"x": "At last"}
    with pytest.raises(Exception, match="a failed"):
        run(canvas(llm("a", key="x", retry=2)))
    assert len(models.calls) == 4


def test_timeout(run, models):
    models.script(a=SLOW)
    with pytest.raises(
        Exception, match=r"a failed: it timed out, at the end of its 0.3 s"
    ):
        run(canvas(seq(llm("a", timeout=0.3), llm("b"))))


@pytest.mark.parametrize(
    "test", ["error", "'error' in state", "state.get('error') != None"]
)
@pytest.mark.parametrize("fails", [True, False])
def test_a_condition_tests_the_error_key(run, models, test, fails):
    models.script(a=BAD if fails else "Fine")
    choice = if_(test, llm("sorry", "{error}"), llm("use", "{x}"))
    result = run(canvas(seq(llm("a", key="x", errorKey="error"), choice)))
    assert models.calls[-1].instruction.startswith("a failed:" if fails else "Fine")
    assert [*result.state] == ["error" if fails else "x"]


def test_what_a_failing_node_writes_may_be_unset_until_its_error_is_ruled_out():
    risky = llm("a", key="x", errorKey="error")
    assert codes(canvas(seq(risky, llm("b", "{x}")))) == ["MAYBE_UNSET_KEY"]
    other = llm("c", errorKey="error")
    assert codes(canvas(seq(risky, other, if_("not error", llm("b", "{x}"))))) == [
        "MAYBE_UNSET_KEY"
    ]


def test_a_later_success_clears_the_error(run, models):
    models.script(a=[BAD, "Fine"])
    result = run(canvas(loop(llm("a", key="x", errorKey="error"), until="not error")))
    assert (result.state, len(models.calls)) == ({"x": "Fine"}, 2)


def test_a_container_is_retried_as_a_whole(run, models):
    models.script(b=[BAD])
    run(
        canvas(
            seq(
                seq(llm("a"), par(llm("b"), llm("c")), llm("d"), id_="s", retry=2),
                llm("e"),
            )
        )
    )
    assert sorted(models.order) == [*"aabbccde"]


def test_a_container_that_keeps_failing_fails_with_the_cause(run, models):
    models.script(a=[BAD, BAD])
    with pytest.raises(Exception, match="a failed"):
        run(canvas(seq(llm("a"), llm("b"), retry=2)))
    assert models.order == ["a", "a"]


@pytest.mark.parametrize(
    ("risky", "cause"),
    [
        (
            seq(
                llm("a"), llm("slow"), llm("never"), id_="s", timeout=0.7, errorKey="e"
            ),
            "timed out",
        ),
        (loop(llm("a"), while_="true", errorKey="e"), "after 2 rounds"),
        (
            node("c", "condition", llm("never"), router="copy:copy", errorKey="e"),
            "router returned",
        ),
    ],
)
def test_containers_and_conditions_have_error_keys_too(run, models, risky, cause):
    models.script(slow=SLOW)
    assert cause in run(canvas(seq(risky, llm("after")), maxVisits=2)).state["e"]
    assert (models.order[-1], models.calls_of("never")) == ("after", [])


def test_retry_delay_replaces_the_back_off(run, models, monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def recorded(seconds, *more):
        waits.append(seconds)
        await sleep(0 if seconds == 77 else seconds, *more)

    monkeypatch.setattr(asyncio, "sleep", recorded)
    models.script(a=[BAD, BAD, "At last"])
    run(canvas(llm("a", retry=3, retryDelay=77)))
    assert waits.count(77) == 2
    assert codes(canvas(seq(llm("a"), retry=2, retryDelay=1))) == ["INVALID_FIELD"]
