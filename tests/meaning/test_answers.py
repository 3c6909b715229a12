"""Tests the `answer` and `template` nodes."""

import asyncio
import subprocess
import sys

import pytest
from google.adk.agents import RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.runners import InMemoryRunner

from canvasc.bsp import Text
from canvasc.run import Runner
from canvasc.shim.core.events import text_of, user_message

from ..cli.processes import call, save
from ..support.canvases import (
    arrows,
    canvas,
    each,
    human,
    if_,
    llm,
    loop,
    node,
    par,
    seq,
    subflow,
)
from ..support.model_server import Reply
from ..support.running import import_package

STREAMING = RunConfig(streaming_mode=StreamingMode.SSE)


def answer(id_, text):
    return node(id_, "answer", text=text)


def assert_output(result, output):
    """Only the scheduler returns an output. ADK's clients have only what is said."""
    assert result.returned == (output if result.pieces is None else None)


def test_a_template_is_a_result_like_any_other(run, models):
    report = node(
        "t", "template", template={"jinja": "{{ a | upper }}!"}, outputKey="b"
    )
    result = run(canvas(seq(llm("a", key="a"), report)))
    assert (result.said, result.state["b"]) == (["A 1!"], "A 1!")


def test_answers_are_said_at_once_and_joined_in_canvas_order(run, models):
    models.script(slow=Reply("late", delay=0.1))
    branches = par(seq(llm("slow"), answer("x", "X"), id_="left"), answer("y", "Y"))
    rounds = loop(answer("z", "Z"), maxIterations=2)
    result = run(canvas(seq(answer("w", "W "), branches, rounds, llm("last"))))
    assert sorted(result.said) == ["W ", "X", "Y", "Z", "Z"]
    assert_output(result, "W XYZZ")


def test_without_an_answer_the_last_reply_is_the_output(chat, models):
    talk = chat(canvas(if_("user_input == 'no'", answer("no", "Sorry."), llm("a"))))
    assert talk.say("no").said == ["Sorry."]
    assert talk.say("yes", STREAMING).said == ["a 1"]
    assert "Sorry." in str(models.last("a").body)


def test_an_answer_streams_the_reply_that_it_begins_with(chat, models):
    models.script(a="One two three")
    steps = llm("a", key="reply"), answer("say", "{reply} Bye.")
    talk = chat(canvas(seq(*steps, answer("again", " ({reply})"))))
    result = talk.say("Hi", STREAMING)
    assert result.said == ["One two three", " Bye.", " (One two three)"]
    assert result.pieces is None or "".join(result.pieces) == "One two three"
    assert_output(result, "One two three Bye. (One two three)")


def test_only_the_branch_with_a_model_streams(graph_chat, models):
    fixed = node("t", "template", template="Fixed", outputKey="reply")
    nodes = llm("a", key="reply"), fixed, answer("say", {"jinja": "{{ reply }}."})
    choice = node("c", "condition", condition="user_input == 'a'")
    talk = graph_chat(
        canvas(choice, *nodes, edges=arrows("c>a:true c>t:false a>say t>say"))
    )
    assert talk.say("a").said == ["a 1", "."]
    assert talk.say("b").said == ["Fixed."]


def test_the_canvases_output_comes_first(run, models):
    drawn = canvas(seq(answer("w", "Wait."), llm("a", key="k")), output="[k]")
    result = run(drawn)
    assert result.said == ["Wait.", '["a 1"]']
    assert_output(result, ["a 1"])


def test_answers_come_out_of_maps_and_subflows(graph_chat, models):
    files = {
        "sub.json": canvas(seq(llm("i", key="r"), answer("p", "{r}"), answer("q", "!")))
    }
    elements = each(
        "[1, 2]", answer("n", "{item},"), llm("a"), outputKey="all", maxConcurrency=1
    )
    drawn = canvas(seq(elements, subflow("s", "sub.json", outputKey="sub"), llm("z")))
    result = graph_chat(drawn, files).say()
    assert result.said == ["1,", "2,", "i 1", "!"]
    assert (result.state["all"], result.state["sub"]) == (["a 1", "a 2"], "i 1!")
    assert_output(result, "1,2,i 1!")


def test_a_body_speaks_before_it_ends(build, models):
    models.script(a=Reply(status=400))
    inner = canvas(each("[1]", answer("n", "Working."), llm("a")))
    folder = build(canvas(subflow("s", "sub.json")), {"sub.json": inner})
    runner, said = InMemoryRunner(agent=import_package(folder).root_agent), []

    async def converse():
        who = {"user_id": "u", "session_id": "s"}
        await runner.session_service.create_session(app_name=runner.app_name, **who)
        async for event in runner.run_async(**who, new_message=user_message("Hi")):
            said.append(text_of(event.content))

    with pytest.raises(Exception, match="a failed"):
        asyncio.run(converse())
    assert "".join(said) == "Working."


def test_answers_outlast_the_failure_of_their_body(graph_chat, models):
    models.script(a=Reply(status=400), i=Reply(status=400))
    inner = each("[1, 2]", answer("n", "{item},"), llm("i"), maxConcurrency=1)
    files = {"sub.json": canvas(seq(answer("p", "P,"), inner))}
    skipping = each(
        "[3, 4]", answer("m", "{item},"), llm("a"), onError="skip", maxConcurrency=1
    )
    asks = [{"role": "user", "content": "{user_input}"}]
    last = node("z", "llm", messages=asks, history=1)
    caught = subflow("s", "sub.json", errorKey="e")
    talk = graph_chat(canvas(seq(caught, skipping, answer("q", "Q"), last)), files)
    result = talk.say("A")
    assert result.said == ["P,", "1,", "3,", "4,", "Q"]
    assert_output(result, "P,1,3,4,Q")
    talk.say("B")
    assert models.last("").messages == ["A", "P,1,3,4,Q", "B"]


def cut_off(web):
    """Returns a canvas in which timeouts cut answers off, its files, and its output."""
    web.replies["/2"] = lambda request: web.has_stopped.wait() and None

    def wait(id_):
        return node(id_, "http", url=web.url + "/{item}")

    inner = each("[1, 2, 3]", answer("n", "{item},"), wait("w"), answer("o", "done,"))
    files = {"sub.json": canvas(par(inner, answer("p", "P,")))}
    on_it = subflow("s", "sub.json", timeout=2, errorKey="e")
    around = seq(
        each("[2]", answer("m", "M,"), wait("x")), id_="box", timeout=2, errorKey="f"
    )
    drawn = canvas(seq(par(on_it, around), answer("q", "Q")))
    return drawn, files, "1,done,2,3,done,P,M,Q"


def test_answers_outlast_a_timeout(graph_chat, web):
    drawn, files, output = cut_off(web)
    result = graph_chat(drawn, files).say()
    assert sorted("".join(result.said)) == sorted(output)
    assert_output(result, output)


def test_a_failed_tools_answers_are_not_for_the_user(graph_chat, models):
    models.script(a=Reply(tool="t", arguments={"request": "Go"}), i=Reply(status=400))
    tool = seq(answer("p", "P"), llm("i"), id_="t", description="Helps.")
    caller = llm("a", tools=["agent:t"], errorKey="e")
    result = graph_chat(canvas(seq(caller, answer("q", "Q")), tool)).say()
    assert result.said == ["Q"]
    assert_output(result, "Q")


def test_a_reply_that_may_be_tried_again_is_not_streamed(graph_chat, models):
    models.script(a=[Reply("Rejected", finish="SAFETY"), "Good"])
    steps = llm("a", key="reply", retry=2), answer("say", "{reply}!")
    result = graph_chat(canvas(seq(*steps))).say("Hi", STREAMING)
    assert result.said == ["Good!"]
    assert not result.pieces


def test_a_tools_answers_are_for_its_model(graph_chat, models):
    models.script(a=[Reply(tool="t", arguments={"request": "Go"}), "Done"])
    inner = each("[1]", answer("p", "P"))
    tool = seq(inner, answer("q", "Q"), id_="t", description="Helps.")
    result = graph_chat(canvas(llm("a", tools=["agent:t"]), tool)).say()
    assert result.said == ["Done"]
    assert "PQ" in str(models.last("a").body)


def test_an_answer_before_a_question_is_said_once(graph_chat):
    steps = (
        answer("a", "Hi. "),
        human("ask", "Name?", "name"),
        answer("b", "Bye {name}"),
    )
    talk = graph_chat(canvas(seq(*steps)))
    assert talk.say().said[0] == "Hi. "
    result = talk.answer("ask", "Ann")
    assert "".join(result.said).count("Hi. ") == (result.pieces is None)
    assert_output(result, "Hi. Bye Ann")


CHAT = canvas(
    seq(answer("w", "Wait. "), llm("x"), llm("a", key="r"), answer("say", "{r}!"))
)


def test_a_stream_tells_which_text_is_for_the_user(build, models):
    async def listen():
        runner = Runner(import_package(build(CHAT)).root_agent, run_config=STREAMING)
        return [item async for item in runner.astream("Hi") if isinstance(item, Text)]

    texts = asyncio.run(listen())
    assert "".join(text.text for text in texts if text.is_for_user) == "Wait. a 1!"


@pytest.mark.parametrize("runtime", ["adk", "bsp"])
def test_the_terminal_has_the_output_once(runtime, tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    save("canvas.json", CHAT)
    ended = call("run", "canvas.json", "Hi", "--runtime", runtime)
    assert ended.stdout == "Wait. a 1!\n"
    assert "Wait. \na 1!\n" in ended.stderr


def test_a_script_can_replace_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = node("t", "template", template="T", outputKey="t")
    steps = text, answer("w", "{t}"), llm("a", key="r"), answer("say", "{r}")
    save("canvas.json", canvas(seq(*steps)))
    save(
        "replies.json",
        {"t": [{"returns": "1"}], "a": ["2"], "say": [{"returns": "2+"}]},
    )
    ended = call("run", "canvas.json", "Hi", "--mock", "--replies", "replies.json")
    assert ended.stdout == "12+\n"


def test_a_package_prints_the_answers_as_one_text(build, models):
    models.script(a=Reply("late", delay=0.1))
    left = seq(llm("a", key="r"), answer("x", "{r}!"), id_="left")
    folder = build(
        canvas(seq(par(left, answer("y", "Y")), llm("b", key="s"), answer("z", "{s}.")))
    )
    command = [sys.executable, "-m", folder.name, "Hi"]
    ended = subprocess.run(
        command, cwd=folder.parent, capture_output=True, text=True, check=True
    )
    assert ended.stdout == "late!Yb 1.\n"
    assert "Y\nlate!\nb 1.\n" in ended.stderr
