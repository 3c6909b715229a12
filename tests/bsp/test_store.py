"""Tests storing and resuming runs, and the store's file."""

import asyncio
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from canvasc.bsp import START, Graph, RunFailed, Store, StoreError
from canvasc.run import Runner

from ..support.canvases import PROJECT
from ..support.running import import_package

CALLS = []


def first(state):
    CALLS.append("first")
    return {"n": 1}


def flaky(state):
    CALLS.append("flaky")
    return {"m": 1 / (CALLS.count("flaky") - 1)}


def sibling(state):
    CALLS.append("sibling")


def chain(**functions):
    graph, previous = Graph(), START
    for name, function in functions.items():
        graph.add_node(name, function).add_edge(previous, previous := name)
    return graph.compile()


@pytest.fixture
def store(tmp_path):
    CALLS.clear()
    return Store(tmp_path / "store")


def test_a_failed_run_resumes_without_repeating_a_node_or_a_choice(store):
    graph = Graph().add_node("a", first).add_node("b", flaky).add_node("c", sibling)
    graph.add_conditional_edge(START, "a", lambda state: not CALLS).add_parallel(
        "a", "bc"
    )
    with pytest.raises(RunFailed):
        graph.compile().invoke({"k": (1, 2)}, store=store, run_id="r")
    assert store.find("r").status == "failed"
    for _ in range(2):
        result = graph.compile().resume("r", store)
        assert (result.state, result.path) == (
            {"k": [1, 2], "n": 1, "m": 1},
            ["a", "b", "c"],
        )
        assert sorted(CALLS) == ["first", "flaky", "flaky", "sibling"]
    assert store.find("r").status == "finished"


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ({"a": sibling, "b": sibling, "c": flaky}, "a has finished, and has changed"),
        ({"b": sibling, "a": first, "c": flaky}, "a has finished, and is now gone"),
        (
            {"a": first, "new": first, "b": sibling, "c": flaky},
            "b has finished, and is now gone",
        ),
    ],
)
def test_a_change_to_what_has_finished_is_refused_before_anything_runs(
    store, nodes, reason
):
    with pytest.raises(RunFailed):
        chain(a=first, b=sibling, c=flaky).invoke(store=store, run_id="r")
    with pytest.raises(StoreError, match=reason):
        chain(**nodes).resume("r", store)
    assert (len(CALLS), store.find("r").status) == (3, "failed")
    assert chain(a=first, b=sibling, c=sibling, d=first).resume("r", store).path == [
        *"abcd"
    ]


def test_a_node_is_committed_before_its_successor_starts(store):
    def look(state):
        with store.read(store.find("r")) as journal:
            return [step.node for step in journal.steps()]

    assert chain(a=first, b=look).invoke(store=store, run_id="r").results["b"] == ["a"]


def test_steps_are_stored_as_deltas(store):
    chain(**{f"n{i}": lambda state: state for i in range(50)}).invoke(
        {"k": "x" * 10**6}, store=store
    )
    assert (store.folder / "runs.db").stat().st_size < 2.2 * 10**6


def test_one_run_has_one_driver(store):
    async def again(state):
        assert store.find("r").status == "running"
        with pytest.raises(StoreError, match="driven by another"):
            await graph.aresume("r", store)
        with pytest.raises(StoreError, match="already a run"):
            await graph.ainvoke(store=store, run_id="r")

    graph = chain(a=again)
    assert graph.invoke(store=store, run_id="r").path == ["a"]


def test_a_cancelled_run_is_listed_as_stopped(store):
    graph = chain(a=first, b=lambda state: asyncio.sleep(30))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(graph.ainvoke(store=store), 0.2))
    assert [run.status for run in store.runs()] == ["stopped"]


def test_processes_share_a_store_from_its_first_moment(store):
    code = (
        "import sys; from canvasc.bsp import *\n"
        "graph = Graph().add_node('a', len).add_edge(START, 'a').compile()\n"
        "for _ in range(10): graph.invoke(store=Store(sys.argv[1]))"
    )
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                subprocess.check_call, [[sys.executable, "-c", code, store.folder]] * 6
            )
        )
    assert [run.status for run in store.runs()] == ["finished"] * 60


def test_a_lock_has_one_holder_though_its_file_comes_and_goes(tmp_path):
    code = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from canvasc.bsp.locks import try_lock

def hold(number):
    with try_lock(Path(sys.argv[1]), "name", number % 2 / 100) as is_taken:
        if is_taken:
            Path(sys.argv[1], "held").mkdir()
            Path(sys.argv[1], "held").rmdir()

list(ThreadPoolExecutor(3).map(hold, range(1500)))
"""
    command = [sys.executable, "-c", code, tmp_path]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(subprocess.call, [command] * 3)) == [0, 0, 0]


def test_the_store_is_private_and_ignored_by_git(store, tmp_path):
    modes = []

    def look(state):
        paths = [store.folder, *store.folder.glob("run*")]
        modes.extend(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in paths)
        return subprocess.check_output(["git", "status", "-s"], cwd=tmp_path, text=True)

    subprocess.check_call(["git", "init", "-q"], cwd=tmp_path)
    assert chain(a=look).invoke(store=store).results == {"a": ""}
    assert modes == [0] * 5


def test_looking_at_a_store_does_not_make_one(store):
    assert store.runs() == []
    with pytest.raises(StoreError, match="there is no run 'r'"):
        store.find("r")
    assert not store.folder.exists()


def test_a_newer_or_a_broken_store_is_refused_and_left_alone(store):
    chain(a=first).invoke(store=store)
    file = store.folder / "runs.db"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="format 99"):
        store.runs()
    file.write_text("not a database" * 99)
    with pytest.raises(StoreError, match="not a database"):
        chain(a=first).invoke(store=store)
    assert file.read_text() == "not a database" * 99


@pytest.fixture
def old_store(store):
    """store_1.sql is what users have on disk. It is never written again."""
    store.folder.mkdir()
    with closing(sqlite3.connect(store.folder / "runs.db")) as database:
        database.executescript((PROJECT / "tests/bsp/store_1.sql").read_text("utf-8"))
    return store


def test_processes_that_open_an_old_store_at_once_migrate_it_once(old_store):
    code = (
        "import sys; from canvasc.bsp import *\n"
        "graph = Graph().add_node('a', len).add_edge(START, 'a').compile()\n"
        "print(flush=True); input(); graph.invoke(store=Store(sys.argv[1]))"
    )
    command = [sys.executable, "-c", code, old_store.folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(5)
        ]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.write(b"\n")
    assert [process.returncode for process in processes] == [0] * 5
    assert [run.number for run in old_store.runs()] == [7, 6, 5, 4, 3, 2, 1]


def test_a_migration_that_fails_leaves_the_old_store_as_it_was(old_store):
    with closing(sqlite3.connect(old_store.folder / "runs.db")) as database:
        # The last statement of the migration makes a table of this name.
        database.execute("CREATE TABLE memories (x)")
        before = list(database.iterdump())
        with pytest.raises(StoreError, match="cannot use the store"):
            old_store.runs()
        assert list(database.iterdump()) == before
        assert database.execute("PRAGMA user_version").fetchone() == (1,)


def test_a_store_of_format_1_opens_whole_and_resumes(old_store, models):
    store = old_store
    assert [(run.id, run.status) for run in store.runs()] == [
        ("cut", "failed"),
        ("whole", "finished"),
    ]
    with store.read(store.find("whole")) as journal:
        assert journal.summary().output == "A haiku"
    root_agent = import_package(PROJECT / "generated" / "haiku").root_agent
    resumed = Runner(root_agent, store=store).resume("cut")
    assert resumed.path == ["muse", "poet"]
    assert [call.shown for call in models.calls] == [["Winter", "Frost"]]
    Runner(root_agent, store=store).invoke("More", after=resumed, run_id="new")
    store.delete_run("whole")
    store.delete_run("cut")
    assert len(Runner(root_agent, store=store).resume("new").conversation.events) > 6
    assert models.last("muse").shown == ["Winter", "Frost", "poet 1", "More"]


def test_a_store_that_is_deleted_while_it_is_open_begins_again(store):
    with store.holding("server"):
        with store.begin("first", {}):
            pass
        shutil.rmtree(store.folder)
        with store.begin("second", {}):
            pass
        assert [run.id for run in store.runs()] == ["second"]
    assert [run.id for run in store.runs()] == ["second"]
