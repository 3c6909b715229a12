"""What the local host finds in its store when it starts, and what it leaves there."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from canvasc.bsp import Store, StoreError
from canvasc.bsp.database import connected
from canvasc.errors import CannotRun, MissingApiKey
from canvasc.service.hosting import NotFound
from canvasc.service.hosting.local import local_host, queues
from canvasc.service.hosting.local.request_log import Owner, RequestLog
from canvasc.service.runs import WorkflowSession
from canvasc.service.stored_runs import Answer, summary_of

from ..support.canvases import canvas, llm, node
from ..support.model_server import calling
from .callers import in_loop, say, send, until_noted, until_stopped
from .workflows import CANVASES, STEPS, hold, notes, save_canvases


def execute(store, statement, *values):
    with closing(sqlite3.connect(store.folder / "runs.db")) as database, database:
        return database.execute(statement, values).fetchall()


async def kill(host, store):
    """Leaves the store as a kill would. A drain differs in marking its runs as paused."""
    running = execute(store, "SELECT id FROM requests WHERE status = 'running'")
    await host.drain(0)
    for (run_id,) in running:
        execute(store, "UPDATE requests SET status = 'running' WHERE id = ?", run_id)


@in_loop
async def test_unfinished_runs_go_on_in_order_and_repeat_no_finished_node(
    open_host, store
):
    gate = hold("a")
    async with open_host() as host:
        handles = [await send(host, "echo", text, conversation="c") for text in "abc"]
        await until_noted("second a")
        await kill(host, store)
    assert [handle.view.status for handle in handles] == ["running"] * 3
    gate.unlink()
    async with open_host() as host:
        assert (await until_stopped(host, handles[-1].run_id)).output == "a|b|c"
    assert [line for line in notes() if "first" in line] == [
        "first a",
        "first b",
        "first c",
    ]


@in_loop
async def test_an_accepted_answer_goes_on_after_a_restart(open_host, store):
    async with open_host() as host:
        (question,) = (await say(host, "sizes")).questions
    async with open_host() as host:
        await host.answer(question.id, "S", "user")
        await kill(host, store)
    assert notes() == ["first Hi"]
    async with open_host() as host:
        assert (await until_stopped(host, question.run_id)).output == "got S"
    assert notes() == ["first Hi", "after S"]


@in_loop
async def test_a_run_that_had_stopped_just_before_a_kill_does_not_run_again(
    open_host, store
):
    async with open_host() as host:
        views = [await say(host, "echo"), await say(host, "echo", "fail")]
        views.append(await say(host, "sizes"))
    before = notes()
    execute(store, "UPDATE requests SET status = 'running', result = NULL")
    async with open_host() as host:
        assert [await until_stopped(host, view.run_id) for view in views] == views
    assert notes() == before


@in_loop
async def test_a_run_that_a_command_began_is_left_alone(open_host, loaded, store):
    gate = hold("Hi")
    session = WorkflowSession(loaded[0]["echo"].prepared)
    command = asyncio.create_task(session.start("Hi", "by-hand"))
    await until_noted("second Hi")
    command.cancel()
    await asyncio.wait([command])
    gate.unlink()
    async with open_host() as host:
        await say(host, "echo", "other")
        with pytest.raises(NotFound):
            await host.run("by-hand")
    assert store.find("by-hand").status == "stopped"


@in_loop
async def test_a_credential_is_never_stored_and_so_is_asked_for_again(
    open_host, store, models
):
    models.script(agent=[calling("read_crm"), "Read."])
    async with open_host() as host:
        (first,) = (await say(host, "refunds", conversation="c")).questions
        assert first.is_secret
    # This is what a server leaves that dies as soon as it has accepted an answer.
    RequestLog(store.folder).accept(
        RequestLog(store.folder).question(first.id), "hunter1", None
    )
    async with open_host() as host:
        (again,) = (await until_stopped(host, first.run_id)).questions
        assert again.id != first.id
        assert (
            await say(host, "refunds", "hunter2", conversation="c")
        ).output == "Read."
        assert "hunter" not in repr(await host.conversation("refunds", "c"))
        assert not any(
            b"hunter" in f.read_bytes() for f in store.folder.glob("runs.db*")
        )
    assert notes() == ["crm with hunter2"]


@in_loop
async def test_a_run_that_a_command_has_taken_up_is_waited_for(
    open_host, loaded, store
):
    gate = hold("Hi")
    async with open_host() as host:
        run_id = (await send(host, "echo")).run_id
        await until_noted("second Hi")
    command = asyncio.create_task(
        WorkflowSession(loaded[0]["echo"].prepared).resume(run_id)
    )
    await until_noted("second Hi", 2)
    async with open_host() as host:
        await asyncio.sleep(0.02)
        gate.unlink()
        assert (await until_stopped(host, run_id)).output == "Hi"
    assert (await command).result.output == "Hi" and len(notes()) == 3


@in_loop
async def test_commands_and_the_server_see_each_others_work(open_host, loaded, store):
    session = WorkflowSession(loaded[0]["sizes"].prepared)
    async with open_host() as host:
        answered, cancelled = await say(host, "sizes"), await say(host, "sizes")
        await session.resume(answered.run_id, Answer("S"))
        await host.cancel(cancelled.run_id)
        assert await host.questions("user") == []
        assert (await host.run(answered.run_id)).output == "got S"
        await host.drain(10)
        assert store.find(cancelled.run_id).status == "cancelled"
        with pytest.raises(StoreError, match="cancelled"):
            await session.resume(cancelled.run_id)
        store.delete_run(answered.run_id)
        with pytest.raises(NotFound):
            await host.run(answered.run_id)


@in_loop
async def test_only_the_run_that_keeps_killing_the_server_fails(
    open_host, store, monkeypatch
):
    monkeypatch.setattr(queues, "_SUSPECTS_WAIT", 0)
    hold("poison")
    gate = hold("innocent")
    async with open_host() as host:
        poison = await send(host, "echo", "poison", conversation="c")
        later = await send(host, "echo", "later", conversation="c")
        innocent = await send(host, "echo", "innocent")
        await until_noted("second innocent")
        await until_noted("second poison")
        await kill(host, store)
    for deaths in range(1, 5):
        async with open_host() as host:
            await until_noted("second poison", deaths + 1)
            await kill(host, store)
    gate.unlink()
    async with open_host() as host:
        views = [await until_stopped(host, h.run_id) for h in (poison, later, innocent)]
    assert [view.status for view in views] == ["failed", "finished", "finished"]
    assert "died 5 times" in summary_of(store, store.find(poison.run_id)).error


@in_loop
async def test_a_run_whose_workflow_has_changed_fails_and_frees_its_conversation(
    tmp_path,
):
    sources, store = save_canvases(tmp_path, CANVASES[:1]), Store(tmp_path / "store")
    hold("a")
    with local_host(sources, store) as host:
        await host.start_up()
        old, new = [await send(host, "echo", text, conversation="c") for text in "ab"]
        await until_noted("second a")
        await host.drain(0)
    with local_host(sources, store, mock=True) as host:
        await host.start_up()
        assert (await host.health()).runs_in_flight == 0
        await host.drain(0)
    (tmp_path / "steps.py").write_text(STEPS.replace("inner words", "other words"))
    with local_host(sources, store) as host:
        await host.start_up()
        assert (await until_stopped(host, new.run_id)).output == "a|b"
        failed = await host.run(old.run_id)
        await host.drain(0)
    assert failed.status == "failed" and "secret_node" not in failed.error
    assert "has changed" in summary_of(store, store.find(old.run_id)).error


@in_loop
async def test_a_run_that_cannot_begin_fails_and_is_deleted_with_its_conversation(
    open_host, store, monkeypatch
):
    async def refuse(*arguments, **options):
        raise CannotRun("no worker")

    monkeypatch.setattr(WorkflowSession, "start", refuse)
    async with open_host() as host:
        view = await say(host, "echo", conversation="c")
        assert view.status == "failed"
        assert summary_of(store, store.find(view.run_id)).error == "no worker"
        await host.delete_conversation("echo", "c")
    assert store.runs() == []


@in_loop
async def test_deleted_text_leaves_the_store_once_the_server_is_quiet(open_host, store):
    async with open_host() as host:
        for user in (None, "ann"):
            message = f"forget {user} " * 3000
            await say(
                host, "notes", message, conversation="c", user=user, idempotency_key="k"
            )
        await host.delete_conversation("notes", "c")
    assert execute(store, "PRAGMA freelist_count") != [(0,)]
    async with open_host(quiet_seconds=0.01):
        while execute(store, "SELECT * FROM chores"):
            await asyncio.sleep(0.01)
    assert execute(store, "PRAGMA freelist_count") == [(0,)]
    stored = b"".join(path.read_bytes() for path in store.folder.glob("runs.db*"))
    assert b"forget ann" in stored and b"forget None" not in stored


@in_loop
async def test_a_server_that_is_never_quiet_compacts_once_that_is_overdue(
    open_host, store
):
    gate = hold("long")
    async with open_host(quiet_seconds=0.01, overdue_seconds=0) as host:
        running = await send(host, "echo", "long")
        await say(host, "echo", "forget " * 3000, conversation="c")
        await host.delete_conversation("echo", "c")
        await asyncio.sleep(0.05)
        waiting = asyncio.create_task(say(host, "echo", "next"))
        gate.unlink()
        assert (await waiting).output == "next"
        assert execute(store, "SELECT * FROM chores") == []
        assert (await running.wait()).status == "finished"


@in_loop
async def test_a_write_prunes_the_bookmarks_that_have_expired(open_host, store):
    async with open_host() as host:
        await host.bookmarks.set("old", "1", seconds=0)
        await host.bookmarks.set("new", "1", seconds=60)
    assert execute(store, "SELECT key FROM bookmarks") == [("new",)]


@in_loop
async def test_a_deletion_does_not_wait_for_another_process_that_reads(
    open_host, store
):
    async with open_host() as host:
        await say(host, "echo", conversation="c")
        with closing(sqlite3.connect(store.folder / "runs.db")) as backup:
            backup.execute("BEGIN")
            backup.execute("SELECT * FROM runs").fetchall()
            await host.delete_conversation("echo", "c")
            assert (await say(host, "echo", "new", conversation="c")).output == "new"


@in_loop
async def test_no_request_scans_a_table(open_host, store, models):
    models.script(agent=[calling("refund", amount=5), "Done."])
    statements = []
    async with open_host() as host:
        with connected(store.folder) as database:
            database.set_trace_callback(statements.append)
            await say(host, "refunds", conversation="c", idempotency_key="k")
            await host.questions("user", "ann")
            (question,) = await host.questions("reviewer")
            await (await host.answer(question.id, "no", "reviewer")).wait()
            await host.conversation_owners("c")
            await host.conversation("refunds", "c")
            RequestLog(store.folder).has_turns(Owner("refunds", "", "c"))
            database.set_trace_callback(None)
    queries = {text for text in statements if "request" in text}
    plans = [
        row[3]
        for text in queries
        for row in execute(store, f"EXPLAIN QUERY PLAN {text}")
    ]
    assert plans and not [plan for plan in plans if plan.startswith("SCAN")]


def test_what_cannot_be_served_is_refused_at_the_start(tmp_path, monkeypatch):
    (tmp_path / "open.py").write_text(
        "def later(state):\n    raise NotImplementedError('TODO: write it')\n"
    )
    unfinished = canvas(node("a", "custom", function="open.py:later"), name="todo")
    bot, todo = save_canvases(tmp_path, [canvas(llm("a"), name="bot"), unfinished])
    twin, store = shutil.copy(bot, tmp_path / "twin.json"), Store(tmp_path / "store")

    def serve(*sources, **options):
        with local_host(sources, store, **options) as host:
            return list(host.workflows)

    with pytest.raises(CannotRun, match="both be served as `bot`"):
        serve(bot, twin)
    with pytest.raises(CannotRun, match="later"):
        serve(todo)
    with local_host([bot], store), pytest.raises(CannotRun, match="another server"):
        serve(bot)
    monkeypatch.delenv("GOOGLE_API_KEY")
    with pytest.raises(MissingApiKey):
        serve(bot)
    assert serve(bot, todo, mock=True) == ["bot", "todo"]
