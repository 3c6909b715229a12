"""Tests tools that make a run wait for a person."""

import sys

import pytest

from ..differential.twins import FILES
from ..support.canvases import (
    assign,
    canvas,
    codes,
    compiled,
    diagnostics,
    each,
    human,
    llm,
    loop,
    node,
    par,
    seq,
    subflow,
)
from ..support.model_server import Reply, calling
from ..support.running import Chat

REFUND = calling("refund", amount=5)


def payer(id_="a", **config):
    return llm(id_, tools=["tools.py:refund"], confirm=["refund"], **config)


def effects_of(talk):
    return sys.modules[f"{talk.module.__package__}.user_code.tools"].EFFECTS


@pytest.mark.parametrize(("answer", "effects"), [("yes", ["refund 5"]), ("no", [])])
@pytest.mark.parametrize("settings", [{}, {"retry": 2, "timeout": 30}], ids=str)
def test_the_run_waits_and_then_goes_on_once(
    graph_chat, models, settings, answer, effects
):
    models.script(a=[Reply("I will pay.", "refund", {"amount": 5}), "Done."])
    drawn = canvas(seq(llm("first"), payer(key="x", **settings), llm("receipt", "{x}")))
    talk = graph_chat(drawn, FILES)
    waiting = talk.say()
    assert (list(waiting.questions), waiting.said, waiting.state) == (["a"], [], {})
    assert (models.order, effects_of(talk)) == (["first", "a"], [])
    done = talk.answer("a", answer)
    assert (done.questions, done.said, effects_of(talk)) == ({}, ["receipt 1"], effects)
    assert models.order == ["first", "a", "a", "receipt"]
    assert models.last("receipt").instruction == "I will pay.\n\nDone."


def test_each_round_of_a_loop_asks_for_itself(graph_chat, models):
    models.script(a=[REFUND, "One.", calling("refund", amount=6), "Two."])
    talk = graph_chat(canvas(loop(payer(), maxIterations=2)), FILES)
    talk.say()
    assert list(talk.answer("a", "no").questions) == ["a"]
    assert (talk.answer("a", "yes").said, effects_of(talk)) == (["Two."], ["refund 6"])


def test_two_calls_of_one_reply_are_answered_one_by_one(graph_chat, models):
    models.script(a=Reply(calls=[("refund", {"amount": n}) for n in (1, 2)]))
    talk = graph_chat(canvas(payer()), FILES)
    talk.say()
    assert list(talk.answer("a", "no").questions) == ["a"] and len(models.calls) == 1
    assert (talk.answer("a", "yes").said, effects_of(talk)) == (["a 2"], ["refund 2"])


def test_parallel_branches_wait_apart(graph_chat, models):
    models.script(a=REFUND, b=calling("refund", amount=6))
    fan = par(payer("a"), payer("b"), human("ask", "Sure?"), llm("c"))
    talk = graph_chat(canvas(seq(fan, llm("z"))), FILES)
    assert sorted(talk.say().questions) == ["a", "ask", "b"]
    talk.answer("b", "yes")
    talk.answer("ask", "Sure")
    assert talk.answer("a", "yes").said == ["z 1"]
    assert effects_of(talk) == ["refund 6", "refund 5"]
    assert models.last("z").shown == ["Hello", "a 2", "b 2", "Sure?", "Sure", "c 1"]


def test_a_long_running_tool_waits_for_its_result(graph_chat, models):
    models.script(a=[calling("open_ticket", topic="fan"), "Asked.", "Mended."])
    talk = graph_chat(canvas(seq(llm("a", tools=["tools.py:ticket"]), llm("z"))), FILES)
    assert list(talk.say().questions) == ["a"]
    assert talk.answer("a", "done").said == ["z 1"]
    assert models.last("a").results == [{"result": "done"}]
    assert (effects_of(talk), models.last("z").shown) == (
        ["ticket fan"],
        ["Hello", "Asked.", "Mended."],
    )
    talk.say("More")
    assert models.last("a").results == [{"result": "done"}]


@pytest.mark.parametrize(
    ("tool", "call"),
    [
        ("request_input", calling("adk_request_input", message="Which city?")),
        ("get_user_choice", calling("get_user_choice", options=["Oslo", "Lima"])),
    ],
)
def test_a_request_for_input(graph_chat, models, tool, call):
    models.script(a=call)
    talk = graph_chat(canvas(llm("a", tools=[f"google.adk.tools:{tool}"])))
    assert list(talk.say().questions) == ["a"]
    assert talk.answer("a", "Oslo").said == ["a 2"]
    assert models.last("a").results == [{"result": "Oslo"}]


def test_a_node_that_is_a_tool_can_need_approval(graph_chat, models):
    models.script(a=calling("b", request="it"))
    talk = graph_chat(canvas(llm("a", tools=["agent:b"], confirm=["b"]), llm("b")))
    talk.say()
    assert models.order == ["a"]
    talk.answer("a", "yes")
    assert models.order == ["a", "b", "a"]


def test_the_state_of_the_question_is_there_for_the_answer(graph_chat, models):
    models.script(a=REFUND)
    steps = (
        assign("note", **{"temp:n": "{user_input}"}),
        payer(),
        llm("z", "{temp:n}"),
    )
    talk = graph_chat(canvas(seq(*steps)), FILES)
    talk.say("250")
    talk.answer("a", "yes")
    assert models.last("z").instruction == "250"


UNREADABLE = """
import tools
from google.adk import tools as adk

pay = getattr(adk, "LongRunning" + "FunctionTool")(tools.refund)
"""


@pytest.mark.parametrize("inside", [False, True])
def test_where_it_cannot_wait_the_run_fails_before_the_tool_runs(
    graph_chat, models, inside
):
    models.script(a=REFUND)
    asking = llm("a", tools=["odd.py:pay"])
    drawn = canvas(seq(each("[1]", asking) if inside else asking, llm("receipt")))
    talk = graph_chat(drawn, FILES | {"odd.py": UNREADABLE})
    with pytest.raises(Exception, match="has to wait for a person.*`refund` asks"):
        talk.say()
    assert (models.order, effects_of(talk)) == (["a"], [])


def test_a_hand_written_agent_that_asks_fails_the_run(graph_chat, models):
    own = "import tools\nfrom google.adk.agents import LlmAgent\n"
    own += "inner = LlmAgent(name='a', tools=[tools.guarded_refund])"
    models.script(a=REFUND)
    drawn = canvas(seq(node("own", "custom", adkNode="own.py:inner"), llm("receipt")))
    with pytest.raises(Exception, match="asks for a person"):
        graph_chat(drawn, FILES | {"own.py": own}).say()


def test_a_name_in_confirm_that_no_tool_has_fails_the_run(graph_chat, models):
    drawn = canvas(llm("a", tools=["tools.py:ticket"], confirm=["open_tiket"]))
    with pytest.raises(Exception, match="`confirm` names `open_tiket`"):
        graph_chat(drawn, FILES).say()
    assert not models.calls


@pytest.mark.parametrize(
    "source",
    [
        "from google.adk.tools import FunctionTool\ndef f(): ...\ntool = FunctionTool(f, require_confirmation=lambda: True)",
        "from google.adk.tools import LongRunningFunctionTool as Slow\ndef f(): ...\ntool = Slow(f)",
        "from google.adk.tools import request_input as tool",
        "from tools import guarded_refund as tool",
        "import tools\ndef tool(tool_context):\n    return tools.book_leave(1, tool_context)",
        "import tools\ntool = tools.read_crm",
    ],
)
def test_the_compiler_reads_that_a_tool_waits(source):
    package = compiled(
        canvas(llm("a", tools=["own.py:tool"])), FILES | {"own.py": source}
    )
    assert package.target_reason.startswith("a tool of `a`")


def test_a_tool_beside_one_that_waits_is_not_taken_for_one():
    drawn = canvas(
        each("[1]", llm("a", tools=["tools.py:refund", "tools.py:find_order"]))
    )
    assert not codes(drawn, FILES)
    assert (
        compiled(canvas(llm("a", tools=["tools.py:refund"])), FILES).manifest.target
        == "agents"
    )


@pytest.mark.parametrize(
    ("drawn", "code", "words"),
    [
        (canvas(each("[1]", payer())), "CANNOT_WAIT", "inside the map"),
        (
            canvas(llm("boss", tools=["agent:a"]), payer()),
            "CANNOT_WAIT",
            "inside the tool",
        ),
        (canvas(subflow("s", "inner.json")), "CANNOT_WAIT", "inside a subflow"),
        (canvas(payer(), target="agents"), "WRONG_TARGET", "needs approval"),
        (
            canvas(llm("a", tools=["tools.py:refund"], confirm=["refnud"])),
            "INVALID_TOOL",
            "no tool `refnud`",
        ),
        (
            canvas(llm("a", tools=["google_search"], confirm=["google_search"])),
            "INVALID_TOOL",
            "without a tool call",
        ),
    ],
)
def test_check_says_where_approval_cannot_be_had(drawn, code, words):
    first, *_ = diagnostics(drawn, FILES | {"inner.json": canvas(payer())})
    assert first.code == code and words in first.message


def test_adk_s_events_say_whom_each_question_asks(build, models):
    models.script(a=REFUND)
    drawn = canvas(
        par(payer(), human("boss", "Ok?", ask="reviewer"), human("me", "Name?"))
    )
    asks = {
        event.author: event.custom_metadata["ask"][call.id]
        for event in Chat(build(drawn, FILES)).say().events
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ())
    }
    assert asks == {"a": "reviewer", "boss": "reviewer", "me": "user"}
