"""Tests deleting runs, conversations and users from a store."""

import sqlite3
from contextlib import closing
from random import Random

import pytest
from google.adk.agents import BaseAgent, Context
from google.adk.events import Event, EventActions
from google.genai.types import Content, Part

from canvasc.bsp import START, Graph, RunFailed, Store, StoreError
from canvasc.run import Runner

from ..support.random_cases import cases


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


class Keeper(BaseAgent):
    """Puts each message everywhere that a conversation can keep something."""

    during: object = None

    async def _run_async_impl(self, ctx):
        text, context = ctx.user_content.parts[0].text, Context(ctx)
        if self.during:
            self.during()
        await context.save_artifact("last", Part(text=text))
        writes = {"log": [*ctx.session.state.get("log", []), text]}
        if text.startswith("mine"):
            await context.save_artifact("user:last", Part(text=text))
            await context.add_session_to_memory()
            writes["user:last"] = text
        picture = Part.from_bytes(data=text.encode(), mime_type="image/png")
        yield Event(
            author=self.name,
            invocation_id=ctx.invocation_id,
            content=Content(role="model", parts=[Part(text=text), picture]),
            actions=EventActions(state_delta=writes),
        )


def keeper(store, during=None):
    return Runner(Keeper(name="keeper", during=during), store=store)


def contents(store):
    files = (path for path in store.folder.rglob("*") if path.is_file())
    return b"".join(file.read_bytes() for file in files)


def rows_left(store):
    with closing(sqlite3.connect(store.folder / "runs.db")) as database:
        query = "SELECT name FROM sqlite_master WHERE type = 'table'"
        tables = {name for (name,) in database.execute(query)} - {"sqlite_sequence"}
        return {t for t in tables if database.execute(f"SELECT 1 FROM {t}").fetchone()}


@pytest.mark.parametrize("length", [1, 30_000])
def test_a_deleted_conversation_is_freed_and_unreadable(store, length):
    runner = keeper(store)
    # While another has the store open, SQLite keeps its log.
    with store.holding("other"):
        for _ in range(3):
            runner.invoke("kept", conversation="d")
            runner.invoke("SECRET" * length, conversation="c")
        assert b"SECRET" in contents(store)
        assert len(store.delete_conversation("c")) == 3
        assert b"SECRET" not in contents(store) and len(contents(store)) < 260_000
    assert [conversation.id for conversation in store.conversations()] == ["d"]
    assert runner.invoke("on", conversation="d").state["log"] == ["kept"] * 3 + ["on"]
    assert runner.invoke("new", conversation="c", user="bob").state["log"] == ["new"]


def test_compacting_can_be_put_off(store):
    runner = keeper(store)
    runner.invoke("kept", conversation="d")
    runner.invoke("SECRET" * 100_000, conversation="c")
    size = len(contents(store))
    store.delete_conversation("c", compact=False)
    assert b"SECRET" * 1000 not in contents(store)
    assert len(contents(store)) > size / 2
    store.compact()
    assert b"SECRET" not in contents(store) and len(contents(store)) < 260_000
    assert runner.invoke("on", conversation="d").state["log"] == ["kept", "on"]


def test_a_user_keeps_their_own_until_they_are_deleted(store):
    runner = keeper(store)
    runner.invoke("mine ANN", conversation="a", user="ann")
    runner.invoke("mine BOB", conversation="b", user="bob")
    store.delete_conversation("a")
    assert runner.invoke("Hi", user="ann", run_id="r").state["user:last"] == "mine ANN"
    assert store.delete_user("ann") == ["r"] and b"ANN" not in contents(store)
    assert runner.invoke("Hi", user="bob").state["user:last"] == "mine BOB"
    store.delete_user("bob")
    assert rows_left(store) == set()


def test_deleting_the_last_turn_takes_the_conversation_back(store):
    runner = keeper(store)
    runner.invoke("one", conversation="c")
    store.delete_run(runner.invoke("SECRET" * 500, conversation="c").run_id)
    assert b"SECRET" not in contents(store)
    result = runner.invoke("two", conversation="c")
    assert (result.state["log"], len(result.conversation.events)) == (["one", "two"], 4)


def test_a_turn_after_a_deleted_run_stores_what_it_needs(store):
    first = keeper(store).invoke("one" * 500)
    store.delete_run(first.run_id)
    assert rows_left(store) == set()
    second = keeper(store).invoke("two", after=first)
    assert len(keeper(store).resume(second.run_id).conversation.events) == 4


@pytest.mark.parametrize("seed", range(cases(2)))
def test_deleting_runs_in_any_order_breaks_no_other_and_leaves_nothing(store, seed):
    random, runner, results = Random(seed), keeper(store), []
    for number in range(8):
        text = random.choice(["mine", "not"]) + random.choice(["x", str(number)]) * 1500
        results.append(runner.invoke(text, after=random.choice([None, *results[-3:]])))
    random.shuffle(results)
    while results:
        store.delete_run(results.pop().run_id)
        for kept in results:
            again = keeper(store).resume(kept.run_id)
            assert (again.state, again.files) == (kept.state, kept.files)
            ids = [[e.id for e in r.conversation.events] for r in (again, kept)]
            assert ids[0] == ids[1]
    assert rows_left(store) == set()
    assert list((store.folder / "reply-files").iterdir()) == []


def test_a_reply_file_stays_while_another_run_has_it(store):
    first, second = (keeper(store).invoke("same") for _ in range(2))
    store.delete_run(first.run_id)
    assert [str(file) for file in store.folder.glob("reply-files/*")] == second.files


def test_what_is_running_is_not_deleted(store):
    def try_deleting():
        for delete, name in [
            (store.delete_run, "second"),
            (store.delete_conversation, "c"),
            (store.delete_user, "user"),
        ]:
            with pytest.raises(StoreError, match="is running"):
                delete(name)
        store.delete_run("first")

    keeper(store).invoke("one" * 500, conversation="c", run_id="first")
    keeper(store, try_deleting).invoke("two", conversation="c", run_id="second")
    assert store.get_conversation("c").runs == ["second"]
    log = keeper(store).invoke("three", conversation="c").state["log"]
    assert log == ["one" * 500, "two", "three"]


def test_a_graphs_run_is_deleted_and_its_number_is_not_used_again(store):
    graph = Graph().add_node("a", lambda state: 1 / 0).add_edge(START, "a").compile()
    numbers = set()
    for _ in range(2):
        with pytest.raises(RunFailed):
            graph.invoke({"k": "SECRET" * 500}, store=store, run_id="r")
        numbers.add(store.find("r").number)
        store.delete_run("r")
    assert (len(numbers), rows_left(store)) == (2, set())


def test_deleting_what_is_not_there_is_refused_and_makes_no_store(store):
    with pytest.raises(StoreError, match="there is no run 'x'"):
        store.delete_run("x")
    with pytest.raises(StoreError, match="there is no conversation 'x'"):
        store.delete_conversation("x")
    assert store.delete_user("x") == [] and not store.folder.exists()
