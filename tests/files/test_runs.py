"""Files are given by their paths, and a run keeps its own copy of their bytes, once."""

import json
import shlex
import sqlite3
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import canvasc
from canvasc.bsp import Store
from canvasc.bsp.journal import FILE_NAME
from canvasc.errors import CannotRun
from canvasc.shim.files.objects import MAX_FILE_BYTES

from ..cli.processes import call, document, save
from ..support.canvases import canvas, each, human, llm, node, seq
from ..support.documents import PNG, pdf
from ..test_docs import blocks

INPUTS = {"doc": {"type": "file"}, "more": {"type": "files", "required": False}}
READ = node("read", "document", file="[doc] + more + user_files", outputKey="texts")
READER = canvas(READ, inputs=INPUTS, name="Reader")


@pytest.fixture(autouse=True)
def in_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("reader.json", READER)
    for name in "abcd":
        save(f"data/{name}.txt", name.upper())


def given(*options):
    inputs = ["doc=data/a.txt", "more=data/b.txt", "more=data/c.txt"]
    return [*options, *(f"--input={pair}" for pair in inputs), "--file", "data/d.txt"]


def test_run_takes_paths_and_reads_for_real_under_mock():
    result = document("run", "reader.json", *given("Hi", "--mock"))
    assert result["output"] == ["A", "B", "C", "D"]


def test_a_package_takes_them_too():
    canvasc.build("reader.json", "out")
    command = [sys.executable, "-m", "out.reader", *given("Hi")]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == ["A", "B", "C", "D"]


def test_the_python_api_opens_only_a_path():
    with canvasc.load("reader.json") as workflow:
        result = workflow.run(inputs={"doc": Path("data/a.txt")}, files=["data/b.txt"])
        assert result.output == ["A", "B"]
        with Path("huge.bin").open("wb") as file:
            file.truncate(MAX_FILE_BYTES + 1)
        for doc, cause in [
            ("data/a.txt", "pathlib.Path"),
            (Path("none.txt"), "cannot read the file 'none.txt'"),
            (Path("data"), "is a folder"),
            (Path("huge.bin"), "the limit is 50 MB"),
        ]:
            with pytest.raises(CannotRun, match=cause):
                workflow.run(inputs={"doc": doc})


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_the_bytes_are_stored_once_and_outlive_the_original(runtime):
    Path("big.pdf").write_bytes(pdf("Big", padding=Random(0).randbytes(1_000_000)))
    looks = each("[doc] + user_files", llm("look", attach="item"))
    save("waits.json", canvas(seq(looks, human("ask", "Go?"), READ), inputs=INPUTS))
    options = ["--mock", "--runtime", runtime, "--conversation=c", "--file=big.pdf"]
    document("run", "waits.json", "Hi", *options, "--input=doc=big.pdf")
    waiting = document("run", "waits.json", "Again", *options)
    Path("big.pdf").unlink()
    assert document("resume", waiting["runId"], "--answer=yes")["output"] == ["Big"] * 2
    database = Store().folder / FILE_NAME
    assert 1_000_000 < database.stat().st_size < 1_500_000
    Store().delete_conversation("c")
    with sqlite3.connect(database) as connection:
        assert connection.execute("SELECT count(*) FROM blobs").fetchone() == (0,)


def test_a_batch_names_files_from_its_own_folder_and_notices_a_change():
    lines = [
        {"inputs": {"doc": "a.txt", "more": ["b.txt"]}, "files": ["c.txt"]},
        {"inputs": {"doc": "d.txt"}},
        {"inputs": {"doc": "a.txt"}, "files": ["none.txt"]},
    ]
    save("data/lines.jsonl", "\n".join(map(json.dumps, lines)))

    def results():
        done = call("run", "reader.json", "--batch", "data/lines.jsonl")
        return list(map(json.loads, done.stdout.splitlines()))

    first, second, third = results()
    assert (first["output"], second["output"]) == (["A", "B", "C"], ["D"])
    assert third["error"].startswith("line 3: cannot read the file 'data/none.txt'")
    save("data/c.txt", "New")
    Path("data/d.txt").unlink()
    changed, kept, _ = results()
    assert (changed["output"], kept) == (["A", "B", "New"], second)


def test_a_scenario_names_files_or_scripts_the_node_and_a_run_is_saved_with_them():
    real = {"inputs": {"doc": "a.txt"}, "files": ["b.txt"]}
    scripted = real | {"replies": {"read": [{"returns": ["X"]}]}}
    scenarios = [
        real | {"name": "real", "expect": {"output": ["A", "B"]}},
        scripted | {"name": "scripted", "expect": {"output": ["X"]}},
    ]
    save("data/own.test.json", {"canvas": "../reader.json", "scenarios": scenarios})
    document("run", "reader.json", *given("Hi", "--run-id=r"))
    assert not call("runs", "r", "--save-test", "reader.test.json").returncode
    Path("data/d.txt").unlink()
    done = call("test", "data/own.test.json", "reader.test.json")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_page_on_files():
    page = "docs/reference/files.md"
    save("review.json", blocks(page, "json")[0])
    Path("lease.pdf").write_bytes(pdf("Pets are welcome"))
    Path("damage.png").write_bytes(PNG)
    _, *words = shlex.split(blocks(page, "sh")[0])
    assert document(*words)["state"]["text"] == "Pets are welcome"
    Path("lease.pdf").write_bytes(pdf(b"0 0 9 9 re f"))
    assert blocks(page, "text")[0] in call(*words).stderr
