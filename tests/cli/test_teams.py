"""Role-plays, hubs and workforces through the commands."""

import pytest

from ..support.canvases import canvas, hub, llm, node, plan, roleplay, seq, workforce
from ..support.model_server import Reply
from .processes import call, document, save

pytestmark = pytest.mark.usefixtures("canvasc")
FAILS = Reply(status=400)


def failed_and_resumed(drawn, models):
    assert (
        document("run", save("c.json", drawn), "Hi", "--run-id", "r")["status"]
        == "failed"
    )
    before = len(models.calls)
    return document("resume", "r"), models.order[before:]


def test_a_role_play_in_a_hub_resumes_mid_way(models):
    models.script(pair_assistant=["First", FAILS])
    talk = hub(
        llm("a"), node("out", "membership", remove="a"), roleplay(maxTurns=2), llm("b")
    )
    result, calls = failed_and_resumed(canvas(talk), models)
    assert calls == ["pair_assistant", "b"]
    assert models.last("pair_assistant").shown == [
        "Hi",
        "a 1",
        "pair_user 1",
        "First",
        "pair_user 2",
    ]
    assert result["path"] == ["a", "out", "pair", "b"]


def test_a_subtask_that_was_given_up_starts_afresh_with_its_worker_mended(models):
    models.script(
        team_planner=plan(x="a", y="b x"),
        team_coordinator=[{"worker": worker} for worker in "abb"],
        b=[FAILS] * 2,
    )
    save("c.json", canvas(workforce(llm("a"), llm("b"), maxAttempts=2)))
    assert (
        call("run", "c.json", "Hi", "--run-id", "r").stderr.count(
            "in an attempt at the subtask 'y'"
        )
        == 2
    )
    save("c.json", canvas(workforce(llm("a"), llm("b", "Mended."), maxAttempts=2)))
    result = document("resume", "r")
    assert models.order[-4:] == ["b", "team_coordinator", "b", "team_composer"]
    assert [one["result"] for one in result["state"]["team_subtasks"]] == ["a 1", "b 3"]
    call("runs", "r", "--save-test", "c.test.json")
    assert call("test").returncode == 0


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_replies_name_a_part_or_the_whole_and_a_mock_does_the_rest(runtime):
    replies = {"pair": ["Write", "Written", "TASK_DONE"], "team/composer": ["Composed"]}
    drawn = canvas(seq(roleplay(outputKey="text"), workforce(llm("a"))))
    words = save("c.json", drawn), "Hi", "--replies", save("r.json", replies), "--mock"
    result = document("run", *words, "--runtime", runtime)
    assert (result["state"]["text"], result["output"]) == ("Written", "Composed")
    assert result["path"] == ["pair", "a"]
