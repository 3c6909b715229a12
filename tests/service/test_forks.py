"""Running a stored run again from one of its steps."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from canvasc.bsp import Store
from canvasc.errors import CannotRun, InvalidState, StaleSteps, Start, StartsEarlier

from ..cli.processes import save
from ..support.canvases import (
    assign,
    canvas,
    each,
    human,
    if_,
    llm,
    loop,
    node,
    par,
    plan,
    record,
    seq,
    subflow,
    workforce,
)
from ..support.random_cases import cases
from ..support.random_graphs import Interpreter, canvas_of, random_flow, reply
from .forking import fork, fork_with, loaded_to_fork, ran_anew, resume, run, visit

pytestmark = pytest.mark.usefixtures("command")
both_targets = pytest.mark.parametrize("target", ["agents", "workflow"])


def text(id_, template, key=None):
    return node(id_, "template", template=template, outputKey=key)


def diamond(right="Right of {draft}.", start="Start.", *more):
    branches = par(
        llm("left", key="l"), seq(llm("right", right, "r"), llm("deep"), id_="arm")
    )
    return canvas(
        seq(llm("start", start, "draft"), branches, llm("end", "{l} {r}"), *more)
    )


@both_targets
def test_only_the_step_and_what_depends_on_it_run_and_cost_again(models, target):
    first = run(diamond(), target=target)
    models.reset()
    forked = fork("right", drawn=diamond("Anew: {draft}"))
    assert models.order == ["right", "deep", "end"]
    assert models.last("right").instruction.endswith(f"Anew: {first.state['draft']}")
    assert (forked.path, forked.usage.calls) == (first.path, 3)
    with Store().read(Store().find("first")) as journal:
        assert journal.summary() == first._replace(files=[], questions=[])
    Store().delete_run("first")
    models.reset()
    fork("fan", of="fork", id_="second", draft="Edited")
    assert sorted(models.order) == ["deep", "end", "left", "right"]
    # The conversation has the edited reply too, and not the old one.
    for call in models.calls:
        assert "Edited" in str(call.shown) and first.state["draft"] not in str(
            call.shown
        )
    assert fork("end", of="second", id_="third").state["draft"] == "Edited"
    with pytest.raises(
        InvalidState, match="`l` is written by `left`, in a branch beside"
    ):
        fork("right", of="fork", id_="x", l="mine")


@both_targets
def test_an_edited_earlier_node_is_named_and_later_changes_are_fine(models, target):
    run(diamond(), target=target if target == "workflow" else None)
    edited = diamond(start="Another start.")
    with pytest.raises(StaleSteps, match="`start` has been edited") as refusal:
        fork("end", drawn=edited)
    assert refusal.value.starts == [Start("start")] and not Store().get("fork")
    fork("end", keep=True)
    assert ran_anew() == ["end"]
    # A person needs the target `workflow`, whatever the original had.
    later = diamond("Right of {draft}.", "Start.", human("sure", "Sure?"))
    later["nodes"][-2] |= {
        "id": "last",
        "data": later["nodes"][-2]["data"] | {"label": "end"},
    }
    later["nodes"][0]["data"]["children"][2] = "last"
    models.reset()
    assert fork("deep", drawn=later, id_="asks").status == "waiting"
    assert models.order == ["deep", "end"] and len(models.last("end").shown) > 1
    inserted = diamond()
    inserted["nodes"][0]["data"]["children"].insert(1, "new")
    inserted["nodes"].append(llm("new"))
    with pytest.raises(StartsEarlier, match="`new` comes first") as refusal:
        fork("end", drawn=inserted, id_="x")
    assert refusal.value.starts == [Start("new")]
    shorter = canvas(
        seq(llm("start", "Start.", "draft"), llm("left", key="l"), llm("end"))
    )
    thinner = diamond("Right of {draft}.", "Start.", llm("last"))
    thinner["nodes"][4]["data"]["children"].remove("deep")
    thinner["nodes"].pop(6)
    with pytest.raises(StaleSteps, match="what comes before `end` has changed"):
        fork("last", drawn=thinner, id_="x")
    fork("left", drawn=shorter, id_="shorter")


@both_targets
def test_rounds_conditions_and_containers(target):
    count = node("count", "custom", assign={"n": "n + 1"})
    rounds = loop(
        seq(count, llm("say", "{n}", "said"), id_="round"),
        until="n >= 3",
        maxIterations=9,
    )
    choice = if_("n > 5", llm("big"), llm("small"))
    first = run(
        canvas(seq(assign("zero", n=0), rounds, choice)), target=target, mock=True
    )
    with loaded_to_fork() as forking:
        assert fork_with(forking, visit("say", 2)).state == first.state
        assert ran_anew() == ["count", "say", "say", "small"]
        fork_with(forking, "round", id_="last round")
        assert ran_anew("last round") == ["count", "say", "small"]
        assert fork_with(forking, "again", id_="loop", n="7").path == [
            "zero",
            "count",
            "say",
            "big",
        ]
        assert fork_with(forking, "choice", id_="branch", n="6").path[-1] == "big"
        assert ran_anew("branch") == ["big"]
        assert fork_with(forking, "main", id_="all").state == first.state
        for start, texts, message in [
            ("big", {}, "`big` has not run in first"),
            ("sayy", {}, "there is no node `sayy`"),
            ("choice", {"n": "many"}, "`n` must be a number"),
            ("choice", {"saidd": "x"}, "no key `saidd`"),
        ]:
            with pytest.raises(CannotRun, match=message):
                fork_with(forking, start, id_="x", **texts)


def test_one_element_of_a_map_and_a_step_of_a_subflow():
    save("inner.json", canvas(seq(llm("a", "{topic}", "x"), text("b", "<{x}>"))))
    body = each(
        "items",
        llm("say", "{item} {tone}", "said"),
        subflow("sub", "inner.json", inputs={"topic": "said"}),
        outputKey="all",
    )
    drawn = canvas(
        seq(assign("give", items=[1, 2, 3], tone="calm"), body, text("end", "{tone}"))
    )
    first = run(drawn, mock=True)
    with loaded_to_fork() as forking:
        assert fork_with(forking, visit("say", 2)).state == first.state
        assert ran_anew() == ["a", "b", "each", "end", "say", "sub"]
        inner = fork_with(forking, visit("b", 1), id_="inner", x="mine")
        assert {*inner.state["all"]} - {*first.state["all"]} == {"<mine>"}
        assert ran_anew("inner") == ["b", "each", "end", "sub"]
        assert fork_with(forking, "say", id_="tone", tone="loud").output == "loud"
    drawn["nodes"][3]["data"]["config"]["instruction"] = "Edited {item}"
    fork(visit("say", 1), drawn=drawn, id_="edited")
    assert ran_anew("edited") == ran_anew()
    with pytest.raises(StaleSteps, match="^`say` has been edited") as refusal:
        fork("end", id_="x")
    assert refusal.value.starts == [Start("each")]


def test_later_elements_run_again_if_the_map_carries_a_key():
    add = node("add", "custom", assign={"total": "total + item"})
    run(canvas(seq(assign("zero", total=0), each("[1, 2, 3]", add, carry=["total"]))))
    assert fork(visit("add", 2), total="10").state["total"] == 15
    assert ran_anew() == ["add", "add", "each"]


def test_a_worker_in_a_team_and_a_node_that_is_a_tool():
    script = {"team/planner": [{"json": plan(one="w", two="w one")}]}
    team = workforce(llm("w", description="Works."))
    drawn = canvas(
        seq(llm("boss", tools=["agent:helper"]), team),
        llm("helper", description="Helps."),
    )
    first = run(drawn, mock=True, replies=str(Path(save("r.json", script)).absolute()))
    with loaded_to_fork() as forking:
        assert fork_with(forking, "w").output == first.output
        assert ran_anew().count("w") == 1 and "team/planner" not in ran_anew()
        with pytest.raises(StartsEarlier, match="`helper` is a tool") as refusal:
            fork_with(forking, "helper", id_="x")
        assert refusal.value.starts == [Start("boss")]


def test_questions_are_asked_again_only_after_the_start_and_edits_outlast_a_pause():
    shape = record(score="integer")
    drawn = canvas(
        seq(
            human("name", "Name?", "who"),
            llm("rate", key="mark", outputSchema=shape),
            text("draft", "{who}", "d"),
            human("ok", "Send {d}?"),
            text("end", "{d} {mark.score}"),
        )
    )
    run(drawn, mock=True)
    resume("first", "Ann")
    resume("first", "yes")
    with pytest.raises(InvalidState, match="`mark.score` must be a whole number"):
        fork("draft", mark='{"score": "high"}')
    big = 2**64 + 1
    (question,) = fork("draft", who="Bob", mark=json.dumps({"score": big})).questions
    assert question.prompt == "Send Bob?"
    Store().delete_run("first")
    assert resume("fork", "yes").output == f"Bob {big}"


def test_a_failed_step_is_a_start_and_its_neighbour_is_kept():
    save("steps.py", "def half(state):\n    return {'result': 8 / state['n']}\n")
    half = node("half", "custom", function="steps.py:half", outputKey="h")
    assert run(
        canvas(seq(assign("give", n=0), par(half, llm("other")))), mock=True
    ).error
    assert fork("half", n="2").state["h"] == 4 and ran_anew() == ["half"]


def test_a_turn_is_forked_into_a_conversation_of_its_own(models):
    drawn = canvas(seq(llm("a", key="x"), llm("b")))
    photo = Path(save("note.txt", "a note"))
    for number, message in enumerate(["one", "two", "three"]):
        run(drawn, message, f"turn{number}", "chat", files=[photo][: 1 - number])
    fork("b", of="turn1")
    shown = str(models.last("b").shown)
    assert "one" in shown and "two" in shown and "three" not in shown
    assert Store().find("fork").about["fork"]["earlierRunIds"] == ["turn0"]
    run(drawn, "four", "turn3", "chat")
    assert "three" in str(models.last("b").shown)
    Store().delete_conversation("chat")
    run(drawn, "five", "next", "fork")
    shown = str(models.last("b").shown)
    assert "two" in shown and "three" not in shown and "four" not in shown
    assert models.last("b").attachments or "a note" in shown


def test_a_run_on_adks_runner_is_refused():
    run(canvas(llm("a")), mock=True, runtime="adk")
    with pytest.raises(CannotRun, match="ran on ADK's own Runner"):
        fork("a")


@pytest.mark.parametrize("seed", range(cases(3)))
def test_a_fork_with_no_edit_gives_the_same_result_and_runs_only_what_follows(seed):
    flow, reference = random_flow(Random(seed), 5), Interpreter(seed)
    reference.run(flow)
    script = {
        name: [reply(seed, name, number + 1) for number in range(count)]
        for name, count in reference.calls.items()
    }
    first = run(canvas_of(flow), replies=str(Path(save("r.json", script)).absolute()))
    visits = [
        (name, n) for name, count in reference.calls.items() for n in range(count)
    ]
    with loaded_to_fork() as forking:
        for name, number in Random(seed).sample(visits, min(len(visits), cases(4))):
            id_ = f"{name} {number}"
            forked = fork_with(forking, visit(name, number + 1), id_=id_)
            assert forked[:4] == first[:4]
            said = script[name][number]
            followers = Counter(
                later for later, n in visits if said in reference.shown[later][n]
            )
            followers[name] += 1
            assert Counter(ran_anew(id_)) <= followers and name in ran_anew(id_)
