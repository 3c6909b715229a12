"""Tests nodes that run the user's functions and hand-written agents."""

import pytest

from ..support.canvases import canvas, codes, llm, loop, node, par, seq
from ..support.model_server import Reply


def step(id_="step", function="f", **config):
    return node(id_, "custom", function=f"steps.py:{function}", **config)


def returning(expression):
    return {"steps.py": f"def f(state):\n    return {expression}\n"}


@pytest.mark.parametrize(
    "code",
    [
        "def f(state):\n    return {'n': 1}",
        "async def f(state):\n    return {'n': 1}",
        "def f(state):\n    state['n'] = 1\n    return state",
        "def f(state):\n    state['items'].append(2)\n    return {'n': 1}",
    ],
)
def test_a_function_works_on_its_own_copy(run, code):
    drawn = canvas(step(outputs=["n"]), inputs={"items": {"default": [1]}})
    assert run(drawn, {"steps.py": code}).state == {"items": [1], "n": 1}


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("{'n': 1, 'other': 2}", "wrote `other`"),
        ("None", "left `n` unset"),
        ("'text'", "returned a str"),
        ("{'n': {1, 2}}", "`n` must be JSON data"),
        ("1 / 0", "ZeroDivisionError"),
        ("next(iter([]))", "StopIteration"),
        ("__import__('sys').exit(0)", "SystemExit"),
        ("(x for x in ()).throw(GeneratorExit)", "GeneratorExit"),
    ],
)
def test_a_function_that_breaks_its_promise_fails_the_run(run, expression, cause):
    with pytest.raises(Exception, match=f"step failed.*{cause}"):
        run(canvas(step(outputs=["n"])), returning(expression))


def test_a_result_joins_the_conversation_and_fills_the_output_key(run, models):
    result = run(
        canvas(seq(step(outputKey="x"), llm("a"))), returning("{'result': [1]}")
    )
    assert models.last("a").shown == ["Hello", "[1]"]
    assert result.state == {"x": [1]}


def test_history(run):
    code = "def f(state, history):\n    return {'seen': history}"
    drawn = canvas(seq(llm("a-1", label="A"), step(outputs=["seen"])))
    assert run(drawn, {"steps.py": code}).state["seen"] == [
        {"node": None, "role": "user", "content": "Hello"},
        {"node": "a-1", "role": "assistant", "content": "A 1"},
    ]


@pytest.mark.parametrize(
    ("reads", "seen"), [(None, ["early", "user_input"]), (["early"], ["early"])]
)
def test_a_function_never_sees_what_a_concurrent_node_writes(run, models, reads, seen):
    models.script(slow=Reply("done", delay=0.2))
    branch = seq(llm("slow"), step(outputs=["seen"], reads=reads), id_="s")
    drawn = canvas(seq(llm("a", key="early"), par(llm("fast", key="rival"), branch)))
    assert run(drawn, returning("{'seen': sorted(state)}")).state["seen"] == seen


AGENT = """
from google.adk.agents import BaseAgent
from google.adk.events import Event, EventActions

class Counter(BaseAgent):
    limit: int
    key: str = "n"

    async def _run_async_impl(self, ctx):
        n = ctx.session.state.get("n", 0) + 1
        assert self.limit
        actions = EventActions(state_delta={self.key: n}, escalate=n == self.limit)
        yield Event(author=self.name, invocation_id=ctx.invocation_id, actions=actions)
"""


def counter(**args):
    return node(
        "count", "custom", agentClass="steps.py:Counter", args=args, outputs=["n"]
    )


def test_a_hand_written_agent_takes_args_and_can_leave_its_loop(run, models):
    inner = loop(counter(limit=2), llm("a"), id_="inner", maxIterations=5)
    result = run(canvas(loop(inner, llm("b"), maxIterations=1)), {"steps.py": AGENT})
    assert (result.state, models.order) == ({"n": 2}, ["a", "b"])


def test_a_hand_written_agent_is_held_to_its_outputs(run):
    with pytest.raises(Exception, match="count failed: it wrote `other`"):
        run(canvas(counter(limit=9, key="other")), {"steps.py": AGENT})


def test_local_imports_are_copied_and_made_relative(run):
    files = {
        "../common-code/my steps.py": (
            "import json, helper\nimport pkg.deep\nimport pkg.deep as d\n"
            "from space import (  # a folder without __init__.py\n    thing,\n)\n"
            "from . import sibling\n"
            "def f(state):\n    from top import E\n"
            "    return {'x': json.dumps([helper.A, pkg.deep.B, d.B, pkg.P, thing.C, sibling.D, E])}"
        ),
        "../common-code/helper.py": b"\xef\xbb\xbfimport sibling\r\nA = 1\r\n",
        "../common-code/sibling.py": "# coding: latin-1\nD = ord('é')\n".encode(
            "latin-1"
        ),
        "../common-code/pkg/__init__.py": "P = 0",
        "../common-code/pkg/deep.py": "from ..helper import A\nB = A + 1",
        "../common-code/space/thing.py": "C = 3",
        "top.py": "E = 5",
    }
    ref = r"..\common-code\my steps.py:f"
    result = run(canvas(node("s", "custom", function=ref, outputs=["x"])), files)
    assert result.state == {"x": "[1, 2, 2, 0, 3, 233, 5]"}


def test_an_installed_function(run):
    drawn = canvas(seq(node("copy", "custom", function="copy:copy"), llm("a", key="x")))
    assert run(drawn).state == {"x": "a 1"}


def test_a_hand_written_agent_finds_its_keys_unset_each_turn(chat):
    talk = chat(canvas(counter(limit=9)), {"steps.py": AGENT})
    assert [talk.say().state, talk.say().state] == [{"n": 1}, {"n": 1}]


def test_a_hand_written_agents_error_names_its_node(run):
    with pytest.raises(Exception, match="count failed: AssertionError"):
        run(canvas(counter(limit=0)), {"steps.py": AGENT})


def test_a_hand_written_agent_that_escalates_cancels_no_sibling(run, models):
    models.script(a=Reply("done", delay=0.2))
    result = run(
        canvas(loop(par(counter(limit=1), llm("a", key="x")))), {"steps.py": AGENT}
    )
    assert result.state == {"n": 1, "x": "done"}


def test_an_empty_result_of_an_empty_message(chat):
    assert chat(canvas(step()), returning("{'result': ''}")).say("").output == ""


def test_a_step_inside_a_package_imports_as_it_would_there(run):
    files = {
        "src/lib/__init__.py": "",
        "src/lib/logging.py": "",
        "src/lib/data.py": "X = 1",
        "src/lib/steps.py": (
            "import logging\nfrom lib.data import X\n"
            "def f(state):\n    return {'x': [X, logging.INFO]}"
        ),
    }
    drawn = canvas(node("s", "custom", function="src/lib/steps.py:f", outputs=["x"]))
    assert run(drawn, files).state == {"x": [1, 20]}


@pytest.mark.parametrize(
    "files",
    [
        {"steps.py": "def f(state): await state", "other/a.py": "def f(state): pass"},
        {"steps.py": "def f(state): pass", "steps/a.py": "def f(state): pass"},
    ],
)
def test_step_files_that_would_not_import_are_refused(files):
    steps = [node(path, "custom", function=f"{path}:f") for path in files]
    assert codes(canvas(seq(*steps)), files) == ["INVALID_REF"]
