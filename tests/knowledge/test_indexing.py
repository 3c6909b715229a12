"""The index is made once for each content, whatever happens to the cache."""

import os
import signal
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import pytest

from canvasc.shim.knowledge import cache as cache_module
from canvasc.shim.knowledge import index, progress

from ..cli.processes import wait_until
from ..support.canvases import node, par
from ..support.running import Chat
from .samples import POLICIES, retrieve, searching, sources


@pytest.fixture
def files(tmp_path):
    (tmp_path / "docs").mkdir()
    for name, text in POLICIES.items():
        (tmp_path / name).write_text(text)
    return {name: tmp_path / name for name in POLICIES}


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Returns a function that counts the indexes made so far, in forked processes too."""
    (log := tmp_path / "builds").touch()
    build = index._build

    def counted(texts):
        with log.open("a") as opened:
            opened.write(".")
        return build(texts)

    monkeypatch.setattr(index, "_build", counted)
    return lambda: len(log.read_text())


def finds_refunds(files):
    made = index.index_of("docs", files)
    return made.sources[made.scores("refund").argmax()] == "docs/refunds.md"


def test_it_is_made_once_for_each_content_and_is_private(files, builds, cache):
    assert finds_refunds(files) and finds_refunds(files) and builds() == 1
    files["docs/shipping.md"].write_text("By post.")
    assert "By post." in index.index_of("docs", files).contents and builds() == 2
    for path in (cache, cache / "cache.db"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_threads_and_processes_share_one(files, builds):
    def child():
        with ThreadPoolExecutor() as pool:
            sys.exit(not all(pool.map(finds_refunds, [files] * 3)))

    children = [get_context("fork").Process(target=child) for _ in range(3)]
    for process in children:
        process.start()
    for process in children:
        process.join()
    assert [process.exitcode for process in children] == [0] * 3 and builds() == 1


def test_a_process_may_be_killed_while_it_writes(files, builds):
    class Fatal(dict):
        def items(self):
            yield b"key", bytes(5_000_000)
            os.kill(os.getpid(), signal.SIGKILL)

    def child():
        write = cache_module.write
        cache_module.write = lambda kind, values: write(kind, Fatal())
        finds_refunds(files)

    (process := get_context("fork").Process(target=child)).start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert finds_refunds(files) and finds_refunds(files) and builds() == 2
    assert cache_module.read("index", [b"key"]) == {}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b"five working", b"nine working"),
    ],
)
def test_a_damaged_cache_is_made_again(files, builds, cache, damage):
    finds_refunds(files)
    (cache / "cache.db").write_bytes(damage((cache / "cache.db").read_bytes()))
    assert POLICIES["docs/refunds.md"] in index.index_of("docs", files).contents
    assert finds_refunds(files) and builds() == 2


def test_old_indexes_are_dropped(monkeypatch):
    monkeypatch.setattr(cache_module, "MAX_INDEX_BYTES", 25)
    cache_module.write("vector", {b"v": bytes(99)})
    for key in (b"a", b"b", b"c"):
        cache_module.write("index", {key: bytes(10)})
    assert list(cache_module.read("index", [b"a", b"b", b"c"])) == [b"b", b"c"]
    assert cache_module.read("vector", [b"v"])


def test_nothing_has_to_be_writable(build, models, monkeypatch, caplog):
    folder = build(searching(), POLICIES)
    monkeypatch.setenv("CANVASC_CACHE_DIR", str(folder / "agent.py" / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = sorted(folder.rglob("*"))
    assert sources(Chat(folder).say("refund").state["found"]) == ["docs/refunds.md"]
    assert sorted(folder.rglob("*")) == before
    assert caplog.text.count("Set CANVASC_CACHE_DIR") == 1


def test_a_long_job_shows_progress(files, monkeypatch, caplog):
    line = "Indexing `docs`: document 2 of 3"
    read = index._text_of

    def slowly(source, *others):
        if source == "docs/shipping.md":
            wait_until(lambda: line in caplog.messages)
        return read(source, *others)

    monkeypatch.setattr(index, "_text_of", slowly)
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.01)
    index.index_of("`docs`", files)
    assert caplog.messages[-1] == "Indexing `docs`: done"


def test_indexing_is_outside_the_timeout_and_off_the_event_loop(
    build, chat_with, monkeypatch
):
    """The index can be finished only by a step beside it, which outwaits the timeout."""
    steps = """
import asyncio, threading
may_finish = threading.Event()
async def wait(state):
    await asyncio.sleep(0.5)
    may_finish.set()
"""
    both = par(retrieve(timeout=0.4), node("wait", "custom", function="steps.py:wait"))
    chat = chat_with(build(searching(both), POLICIES | {"steps.py": steps}))
    shim = sys.modules[f"{chat.module.__package__}._shim.knowledge.index"]
    make = shim._build
    monkeypatch.setattr(
        shim,
        "_build",
        lambda texts: chat.module.steps.may_finish.wait(20) and make(texts),
    )
    assert sources(chat.say("refund").state["found"]) == ["docs/refunds.md"]


def test_every_unreadable_document_is_reported(finder):
    broken = {"docs/a.pdf": "%PDF-1.7 and no more", "docs/b.html": "<script>1</script>"}
    find = finder(searching(), POLICIES | broken)
    with pytest.raises(
        Exception, match="`docs` cannot be indexed: .*docs/a.pdf.*docs/b.html"
    ):
        find("refund")


def test_a_document_that_the_package_has_lost_is_reported(build, models):
    folder = build(searching(), POLICIES)
    (folder / "knowledge/docs/docs/shipping.md").unlink()
    with pytest.raises(Exception, match="`docs/shipping.md` of `docs` cannot be read"):
        Chat(folder).say("refund")


def test_a_converted_document_is_read_once(files, tmp_path, monkeypatch):
    (page := tmp_path / "page.html").write_text("<h1>Hours</h1><p>We open at nine.</p>")
    index.index_of("docs", {"page.html": page})
    monkeypatch.delattr(index.formats, "html_text")
    both = index.index_of("docs", {"page.html": page} | files)
    assert both.contents[0] == "# Hours\n\nWe open at nine."
