"""Tests stored conversations, on the scheduler and on ADK's Runner."""

import asyncio
import os
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest
from google.adk.agents import BaseAgent
from google.adk.artifacts import InMemoryArtifactService
from google.adk.events import Event, EventActions
from google.adk.memory import InMemoryMemoryService
from google.genai.types import Content, Part

from canvasc.bsp import GraphError, NodeStarted, RunFailed, Store, StoreError
from canvasc.run import AnswerRefused, Runner
from canvasc.run.adk.runtime import AdkRuntime
from canvasc.run.conversations.given_history import StoredReply

from ..cli.processes import forks
from ..support.canvases import canvas, hub, human, if_, llm, seq
from ..support.model_server import Reply, calling
from ..support.running import import_package

# The first node does what the message says, such as `save plan=Buy milk`. The last one
# notes all that it can reach under the key `seen`.
NOTES = """
from google.genai.types import Part


async def note(callback_context):
    context = callback_context
    verb, _, rest = context.user_content.parts[0].text.partition(" ")
    name, _, value = rest.partition("=")
    if verb in ("save", "ask"):
        await context.save_artifact(name, Part(text=value))
    if verb in ("set", "ask") and ":" in name:
        context.state[name] = value
    if verb in ("remember", "ask"):
        await context.add_session_to_memory()


async def look(callback_context):
    context = callback_context
    names = await context.list_artifacts()
    found = await context.search_memory("remember ask")
    state = context.state.to_dict()
    context.state["seen"] = {
        "user": context.user_id,
        "files": {name: (await context.load_artifact(name)).text for name in names},
        "memory": [memory.content.parts[0].text for memory in found.memories],
        "keys": {k: v for k, v in state.items() if k.startswith(("user:", "app:"))},
    }


def pay(amount: int):
    return {"paid": amount}
"""
FILES = {"notes.py": NOTES}
NOTE_TAKER = canvas(
    seq(
        llm("first", callbacks={"beforeAgent": "notes.py:note"}),
        if_("'ask' in user_input", human("sure", "Sure?")),
        llm(
            "last",
            callbacks={"beforeAgent": "notes.py:look"},
            outputs=["seen"],
            tools=["notes.py:pay"],
            confirm=["pay"],
        ),
    ),
    inputs={"topic": {"type": "string", "default": "none"}},
)


def said(role, text):
    return Content(role=role, parts=[Part(text=text)])


class OnEveryRuntime:
    """A subclass gives the fixture `fresh`, which returns a runtime that remembers nothing."""

    @pytest.fixture
    def say(self, fresh):
        return lambda message, **options: asyncio.run(
            fresh().ainvoke(message, **options)
        )

    @pytest.fixture
    def resume(self, fresh):
        return lambda run_id, **options: asyncio.run(fresh().aresume(run_id, **options))

    def test_a_conversation_goes_on_with_its_events_and_state(self, say, models):
        say("One", conversation="c", inputs={"topic": "tea"})
        say("Elsewhere", conversation="d")
        assert say("Two", conversation="c").state["topic"] == "tea"
        assert models.last("first").shown == ["One", "first 1", "last 1", "Two"]

    def test_a_conversation_begins_with_a_given_history(self, say, models):
        history = [said("user", "One"), said("model", "Done")]
        say("Two", conversation="c", history=history)
        assert models.last("last").turns[:2] == [("user", "One"), ("model", "Done")]
        say("Three", conversation="c", history=[said("user", "Ignored")])
        shown = ["One", "Done", "Two", "first 1", "last 1", "Three"]
        assert models.last("first").shown == shown

    def test_a_stored_reply_brings_all_that_its_turn_had_and_nothing_later(
        self, say, models
    ):
        say("save a=1", conversation="c", inputs={"topic": "tea"})
        second = say("save b=2", conversation="c")
        say("save b=secret", conversation="c", inputs={"topic": "secret"})
        history = [
            said("user", "save b=2"),
            StoredReply(said("model", "last 2"), second.run_id),
            said("user", "Lost"),
            StoredReply(said("model", "Gone"), "a deleted run"),
        ]
        state = say("Edited", conversation="d", history=history).state
        assert state["topic"] == "tea"
        assert state["seen"]["files"] == {"a": "1", "b": "2"}
        assert models.last("first").shown == [
            *("save a=1", "first 1", "last 1", "save b=2", "first 2", "last 2"),
            *("Lost", "Gone", "Edited"),
        ]

    def test_a_wrong_input_is_refused_and_spoils_no_later_turn(self, say, models):
        say("One", conversation="c", inputs={"topic": "tea"})
        with pytest.raises(StoreError, match="`topic`.*give it with this message"):
            say("Wrong", conversation="c", inputs={"topic": 7})
        assert say("Two", conversation="c").state["topic"] == "tea"
        assert "Wrong" not in models.last("first").shown

    def test_each_thing_has_its_scope(self, say):
        for message in (
            "save plan=Buy milk",
            "save user:photo=A face",
            "remember the oak",
            "set user:name=Ann",
            "set app:motto=Onward",
        ):
            say(message, conversation="a1", user="ann")
        anns = {
            "user": "ann",
            "files": {"user:photo": "A face"},
            "memory": ["remember the oak"],
            "keys": {"user:name": "Ann", "app:motto": "Onward"},
        }
        assert say("Hi", conversation="a2", user="ann").state["seen"] == anns
        assert say("Hi", user="ann").state["seen"] == anns
        anns["files"]["plan"] = "Buy milk"
        assert say("Hi", conversation="a1", user="ann").state["seen"] == anns
        empty = {"files": {}, "memory": [], "keys": {}}
        bobs = empty | {"user": "bob", "keys": {"app:motto": "Onward"}}
        assert say("Hi", conversation="b1", user="bob").state["seen"] == bobs
        assert say("Hi").state["seen"] == empty | {"user": "user"}

    @pytest.mark.parametrize("where", [{}, {"conversation": "c"}], ids=str)
    def test_a_waiting_run_keeps_its_artifacts_and_memory(
        self, say, resume, models, where
    ):
        waiting = say("ask plan=Buy milk", **where)
        done = resume(waiting.run_id, answer="yes")
        assert done.state["seen"]["files"] == {"plan": "Buy milk"}
        assert done.state["seen"]["memory"] == ["ask plan=Buy milk"]
        later = say("Next", **(where or {"after": done}))
        assert later.state["seen"] == done.state["seen"]
        said = ["ask plan=Buy milk", "first 1", "Sure?", "yes", "last 1", "Next"]
        assert models.last("first").shown == said

    def test_a_new_message_withdraws_the_open_questions(
        self, say, resume, store, models
    ):
        waiting = say("ask plan=Buy milk", conversation="c")
        later = say("Never mind", conversation="c")
        assert later.state["seen"]["files"] == {"plan": "Buy milk"}
        assert models.last("last").shown[:2] == ["ask plan=Buy milk", "first 1"]
        with pytest.raises(AnswerRefused, match="a later message"):
            resume(waiting.run_id, answer="yes")
        assert models.order == ["first", "first", "last"]
        with store.read(run := store.find(waiting.run_id)) as journal:
            assert (run.status, journal.summary().questions) == ("withdrawn", [])

    def test_a_model_remembers_a_tool_that_ran_before_its_question_was_withdrawn(
        self, say, resume, models
    ):
        models.script(last=[calling("pay", amount=1), calling("pay", amount=2)])
        waiting = say("Pay", conversation="c")
        assert resume(waiting.run_id, answer="yes").questions
        assert not say("Stop", conversation="c").questions
        results = models.last("last").results
        assert ({"paid": 1} in results, {"paid": 2} in results) == (True, False)
        assert models.refusals == []

    def test_a_new_message_goes_on_from_what_a_failed_turn_finished(
        self, say, resume, models
    ):
        models.script(last=Reply(status=400))
        with pytest.raises(RunFailed):
            say("One", conversation="c", run_id="r")
        say("Two", conversation="c")
        assert models.last("first").shown == ["One", "first 1", "Two"]
        with pytest.raises(StoreError, match="cannot resume|only with an answer"):
            resume("r")
        assert len(models.calls) == 4

    def test_messages_sent_at_once_take_turns(self, fresh, say, models):
        async def all_at_once():
            turns = (fresh().ainvoke(text, conversation="c") for text in "XYZ")
            await asyncio.gather(*turns)

        asyncio.run(all_at_once())
        assert models.order == ["first", "last"] * 3
        say("End", conversation="c")
        assert sorted(models.last("first").shown[:-1:3]) == [*"XYZ"]

    def test_another_user_is_refused_and_nothing_is_stored(self, say, store):
        first = say("Hi", conversation="c", user="ann")
        for options in (
            {"conversation": "c", "user": "bob"},
            {"conversation": "c"},
            {"after": first, "user": "bob"},
        ):
            with pytest.raises(StoreError, match="another user"):
                say("Hi", **options)
        assert [(run.conversation, run.user) for run in store.runs()] == [("c", "ann")]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def root(build, models):
    return import_package(build(NOTE_TAKER, FILES)).root_agent


class TestConversations(OnEveryRuntime):
    @pytest.fixture(params=[Runner, AdkRuntime])
    def fresh(self, request, root, store):
        return lambda: request.param(root, store=store)


def test_a_failed_run_resumes_with_its_artifacts_and_its_conversation_goes_on(
    root, store, models
):
    models.script(last=Reply(status=400))
    with pytest.raises(RunFailed):
        Runner(root, store=store).invoke("save a=b", conversation="c", run_id="r")
    assert Runner(root, store=store).resume("r").state["seen"]["files"] == {"a": "b"}
    *_, result = Runner(root, store=store).stream("Next", conversation="c")
    assert models.last("first").shown == ["save a=b", "first 1", "last 2", "Next"]
    assert store.get_conversation("c").runs == ["r", result.run_id]


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_new_message_goes_on_from_what_a_stopped_turn_finished(
    root, build, store, models, is_changed
):
    models.script(last=Reply("late", delay=0.2))
    for report in Runner(root, store=store).stream("One", conversation="c", run_id="r"):
        if report == NodeStarted("last"):
            break
    if is_changed:
        root = import_package(build(canvas(seq(llm("first", "Other."))))).root_agent
    Runner(root, store=store).invoke("Two", conversation="c")
    finished = [] if is_changed else ["first 1"]
    assert models.last("first").shown == ["One", *finished, "Two"]
    with pytest.raises(StoreError, match="a later message has gone on"):
        Runner(root, store=store).resume("r")


def test_two_answers_at_once_count_once(root, store, models):
    waiting = Runner(root, store=store).invoke("ask a=b", conversation="c")

    async def answer_twice():
        answers = (
            Runner(root, store=store).aresume(waiting.run_id, answer=answer)
            for answer in ("yes", "no")
        )
        return await asyncio.gather(*answers, return_exceptions=True)

    first, second = asyncio.run(answer_twice())
    assert (first.output, models.order) == ("last 1", ["first", "last"])
    assert isinstance(second, AnswerRefused | StoreError)


def test_resuming_a_finished_turn_does_not_take_its_conversation_back(
    root, store, models
):
    runner = Runner(root, store=store)
    first = runner.invoke("set user:n=1", conversation="c")
    runner.invoke("set user:n=2", after=first)
    assert runner.resume(first.run_id).state["user:n"] == "1"
    assert runner.invoke("Hi", conversation="c").state["user:n"] == "2"
    assert len(models.last("first").shown) == 7


def test_an_answer_goes_on_in_its_own_state_and_undoes_no_later_write(root, store):
    runner = Runner(root, store=store)
    waiting = runner.invoke("ask user:n=1", conversation="c")
    runner.invoke("set user:n=2", conversation="d")
    assert runner.resume(waiting.run_id, answer="yes").state["user:n"] == "1"
    assert runner.invoke("Hi", conversation="c").state["user:n"] == "2"


def test_a_conversation_can_change_its_runtime(root, store, models):
    for kind, message in [(Runner, "save a=b"), (AdkRuntime, "Two"), (Runner, "Three")]:
        result = asyncio.run(kind(root, store=store).ainvoke(message, conversation="c"))
        assert result.state["seen"]["files"] == {"a": "b"}
    assert models.last("first").shown[::3] == ["save a=b", "Two", "Three"]


def test_another_workflow_with_the_same_root_shares_nothing(root, build, store):
    other = import_package(build(NOTE_TAKER | {"name": "Other"}, FILES)).root_agent
    waiting = Runner(root, store=store).invoke("ask app:k=v", conversation="c")
    runner = Runner(other, store=store)
    with pytest.raises(StoreError, match="another workflow"):
        runner.invoke("Hi", conversation="c")
    with pytest.raises(StoreError, match="belongs to the workflow 'Test'"):
        runner.resume(waiting.run_id, answer="yes")
    seen = runner.invoke("Hi", conversation="d").state["seen"]
    assert (seen["keys"], seen["memory"]) == ({}, [])


def test_runs_without_a_user_share_memory_only_within_their_runner(root, store):
    runner = Runner(root, store=store)
    runner.invoke("remember me")
    assert runner.invoke("Hi").state["seen"]["memory"] == ["remember me"]
    assert runner.isolated().invoke("Hi").state["seen"]["memory"] == []
    assert runner.invoke("Hi", conversation="c").state["seen"]["memory"] == []


def test_services_that_are_given_are_used_in_place_of_the_stores(root, store):
    given = {
        "artifact_service": InMemoryArtifactService(),
        "memory_service": InMemoryMemoryService(),
    }
    who = {"conversation": "c", "user": "ann"}
    Runner(root, store=store, **given).invoke("ask a=b", **who)
    assert list(given["artifact_service"].artifacts) == [f"{root.name}/ann/c/a"]
    seen = Runner(root, store=store, **given).invoke("Hi", **who).state["seen"]
    assert (seen["files"], seen["memory"]) == ({"a": "b"}, ["ask a=b"])
    seen = Runner(root, store=store).invoke("Hi", **who).state["seen"]
    assert (seen["files"], seen["memory"]) == ({}, [])


class Counter(BaseAgent):
    """Says how many messages it has been sent, and counts its turns in the state."""

    async def _run_async_impl(self, ctx):
        said = [event for event in ctx.session.events if event.author == "user"]
        turns = ctx.session.state.get("turns", 0) + 1
        await asyncio.sleep(0.002)
        yield Event(
            author=self.name,
            invocation_id=ctx.invocation_id,
            content=Content(role="model", parts=[Part(text=str(len(said)))]),
            actions=EventActions(state_delta={"turns": turns, "user:turns": turns}),
        )


def counter(store):
    return Runner(Counter(name="counter"), store=store)


@pytest.mark.parametrize("name", ["", " c", "a\nb", "\ud800", "c" * 257, 7], ids=ascii)
@pytest.mark.parametrize("option", ["conversation", "user"])
def test_a_bad_name_is_refused(store, option, name):
    with pytest.raises(StoreError, match=f"the name of a {option} is"):
        counter(store).invoke("Hi", **{option: name})
    assert store.runs() == []


@pytest.mark.parametrize("name", ["../../x", "user", "会话 1", "a'; --"])
def test_a_name_is_only_a_name(store, tmp_path, name):
    outputs = [counter(store).invoke("Hi", conversation=name, user=name) for _ in "12"]
    assert [result.output for result in outputs] == ["1", "2"]
    assert list(tmp_path.iterdir()) == [store.folder]


def test_a_conversation_needs_a_store_and_excludes_anothers_turn(store):
    with pytest.raises(GraphError, match="no store"):
        counter(None).invoke("Hi", conversation="c")
    with pytest.raises(StoreError, match="another conversation"):
        counter(store).invoke("Hi", conversation="c", after=counter(store).invoke("Hi"))


def test_turns_after_one_result_are_branches(store):
    runner = counter(store)
    first = runner.invoke("Hi")
    left, right = runner.invoke("L", after=first), runner.invoke("R", after=first)
    assert (left.output, right.output) == ("2", "2")
    resumed = counter(store).resume(right.run_id).conversation.events
    assert [event.content.parts[0].text for event in resumed] == ["Hi", "1", "R", "2"]


def send(folder, messages):
    runner = counter(Store(folder))
    for message in messages:
        runner.invoke(message, conversation="c")


def test_messages_from_several_processes_take_turns(store):
    senders = [
        forks().Process(
            target=send, args=(store.folder, [f"{p}{n}" for n in range(12)])
        )
        for p in "abc"
    ]
    for sender in senders:
        sender.start()
    for sender in senders:
        sender.join()
    assert [sender.exitcode for sender in senders] == [0, 0, 0]
    result = counter(store).invoke("End", conversation="c")
    assert (result.output, result.state["turns"]) == ("37", 37)
    authors = [event.author for event in result.conversation.events]
    assert authors == ["user", "counter"] * 37
    assert list((store.folder / "run-locks").iterdir()) == []


def send_and_die(folder, statements):
    """Takes one turn, and is killed just before it runs so many writes to the store."""
    connect, writes = sqlite3.connect, count(1)

    def die_in_time(statement):
        is_write = statement.startswith(("INSERT", "UPDATE", "COMMIT"))
        if is_write and next(writes) == statements:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(die_in_time)
        return database

    sqlite3.connect = watched
    send(folder, ["Doomed " * 200])


def test_a_kill_before_any_write_leaves_the_conversation_whole(store):
    counter(store).invoke("Hi", conversation="c")
    statuses = set()
    for statements in count(1):
        process = forks().Process(target=send_and_die, args=(store.folder, statements))
        process.start()
        process.join()
        last = store.runs()[0]
        statuses.add(last.status)
        if last.status == "stopped" and statements % 2:
            counter(store).resume(last.id)
        result = counter(store).invoke("Hi", conversation="c")
        turns = 0
        for run in store.runs():
            with store.read(run) as journal:
                turns += journal.step_count
        assert result.state == {"turns": turns, "user:turns": turns}
        assert int(result.output) == len(store.runs())
        if process.exitcode == 0:
            break
    assert statements > 10 and statuses == {"finished", "stopped"}


def test_a_damaged_checkpoint_is_reported(store):
    counter(store).invoke("Pay 100", conversation="c")
    with closing(sqlite3.connect(store.folder / "runs.db")) as database, database:
        database.execute(
            "UPDATE checkpoints SET events = replace(events, 'y 1', 'y 9')"
        )
    with pytest.raises(StoreError, match="damaged.*checksum"):
        counter(store).invoke("Hi", conversation="c")
    assert store.delete_conversation("c") and store.runs() == []


def test_a_new_conversation_keeps_the_memory_of_a_deleted_one_of_its_name(
    build, models, tmp_path
):
    store = Store(tmp_path)
    runner = Runner(import_package(build(NOTE_TAKER, FILES)).root_agent, store=store)
    runner.invoke("remember the oak", conversation="c")
    store.delete_conversation("c")
    seen = runner.invoke("remember the elm", conversation="c").state["seen"]
    assert sorted(seen["memory"]) == ["remember the elm", "remember the oak"]


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_what_a_renamed_node_has_said_stays_in_the_conversation(
    build, models, tmp_path, target
):
    for message, label in (("One", "Helper"), ("Two", "Assistant")):
        drawn = canvas(seq(llm("a"), llm("b", label=label), llm("c")), target=target)
        root = import_package(build(drawn)).root_agent
        Runner(root, store=tmp_path).invoke(message, conversation="c")
    assert models.last("a").shown == ["One", "a 1", "Helper 1", "c 1", "Two"]


@pytest.mark.parametrize("runtime", [Runner, AdkRuntime])
def test_what_was_said_in_a_hub_stays_private_when_it_is_removed(
    build, models, tmp_path, runtime
):
    def say(message, *nodes, **fields):
        root = import_package(build(canvas(seq(llm("a"), *nodes), **fields))).root_agent
        runner = runtime(root, store=Store(tmp_path))
        asyncio.run(runner.ainvoke(message, conversation="c"))
        return models.last("a").shown

    say("One", hub(llm("b"), llm("c", retry=2), announcement="Hush"))
    assert say("Two", llm("b"), target="workflow") == ["One", "a 1", "Two"]
    assert say("Three", target="agents") == ["One", "a 1", "Two", "a 2", "b 2", "Three"]


def test_what_a_renamed_member_has_said_stays_in_its_hub(build, models, tmp_path):
    for message, label in (("One", "Helper"), ("Two", "Assistant")):
        drawn = canvas(seq(llm("a"), hub(llm("b", label=label))))
        root = import_package(build(drawn)).root_agent
        Runner(root, store=tmp_path).invoke(message, conversation="c")
    assert models.last("a").shown == ["One", "a 1", "Two"]
