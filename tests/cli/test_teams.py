"""Role-plays, hubs and workforces through the commands."""

import pytest

from ..support.canvases import canvas, hub, llm, node, plan, roleplay, seq, workforce
from ..support.model_server import Reply
from .processes import document, save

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


def test_a_workforce_that_has_given_up_makes_its_last_attempt_again(models):
    models.script(
        team_planner=plan(x="a", y="b x"),
        team_coordinator=[{"worker": "a"}, {"worker": "b"}],
        b=[FAILS] * 2,
    )
    result, calls = failed_and_resumed(
        canvas(workforce(llm("a"), llm("b"), maxAttempts=2)), models
    )
    assert calls == ["b", "team_composer"]
    assert [one["result"] for one in result["state"]["team_subtasks"]] == ["a 1", "b 3"]
    assert result["path"] == ["a", "b", "b"]


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_replies_name_a_part_or_the_whole_and_a_mock_does_the_rest(runtime):
    replies = {"pair": ["Write", "Written", "TASK_DONE"], "team/composer": ["Composed"]}
    drawn = canvas(seq(roleplay(outputKey="text"), workforce(llm("a"))))
    words = save("c.json", drawn), "Hi", "--replies", save("r.json", replies), "--mock"
    result = document("run", *words, "--runtime", runtime)
    assert (result["state"]["text"], result["output"]) == ("Written", "Composed")
    assert result["path"] == ["pair", "a"]
