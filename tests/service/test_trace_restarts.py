"""Each step of a trace says where a fork starts to repeat it."""

from collections import Counter

import pytest

from canvasc.bsp import Store
from canvasc.errors import Start
from canvasc.service.trace.details import details_json
from canvasc.service.trace.reading import Traces

from ..cli.processes import save
from ..support.canvases import canvas, each, human, if_, llm, loop, par, seq, subflow
from ..support.model_server import Reply
from .forking import fork_with, loaded_to_fork, resume, run

pytestmark = pytest.mark.usefixtures("command")

DRAWN = canvas(
    seq(
        llm("boss", tools=["agent:helper"]),
        human("ask", "Who?", "who"),
        loop(llm("round"), maxIterations=2),
        par(llm("left"), llm("right")),
        each("[1, 2]", llm("say", "{item}")),
        subflow("sub", "inner.json"),
        if_("who == 'Ann'", llm("end", "Greet {who}.")),
    ),
    llm("helper", description="Helps."),
)
# These are the calls that the model gets from a fork at a step, given its node and its place.
CALLS = {
    ("ask",): "",
    ("again",): "left right say say a b end",
    ("round", "again, round 1"): "round round left right say say a b end",
    ("round", "again, round 2"): "round left right say say a b end",
    ("left",): "left say say a b end",
    ("each",): "say say a b end",
    ("each", "each, element 1 (1)"): "say a b end",
    ("say", "each, element 2 (2)"): "say a b end",
    ("sub",): "a b end",
    ("b", "sub"): "b end",
    ("choice",): "end",
}


def steps_of(run_id):
    stored = Store().find(run_id)
    with Store().read(stored) as journal:
        trace = Traces().of(stored, journal)
        steps = (details_json(trace, journal, step) for step in trace.steps)
        return {(step["node"], *step["within"]): step for step in steps}


def test_a_fork_at_a_shown_step_repeats_nothing_before_it(models):
    save("inner.json", canvas(seq(llm("a"), llm("b"))))
    models.script(boss=[Reply("", "helper", {"request": "Help"}), "Done"])
    run(DRAWN)
    resume("first", "Ann")
    steps = steps_of("first")
    tool = steps["helper", "called by boss"]["restart"]
    assert tool == steps["boss",]["restart"] | {"isOwn": False}
    with loaded_to_fork() as forking:
        for number, (place, calls) in enumerate(CALLS.items()):
            models.reset()
            start = Start(**steps[place]["restart"]["start"])
            fork_with(forking, start, id_=f"fork{number}")
            assert Counter(models.order) == Counter(calls.split()), place
            shown = steps_of(f"fork{number}")
            assert shown["boss",]["isReused"] and not shown[place]["isReused"], place
            assert not calls or shown.keys() == steps.keys(), place
