"""`canvasc build`: what it writes, and what it refuses to overwrite."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from ..support.canvases import PROJECT, canvas, llm, loop, node, seq, subflow
from .processes import call, save, wait_until

FIRST = canvas(seq(llm("a", "First.")))
SECOND = canvas(seq(llm("a", "Second.")))
WITH_STEP = canvas(loop(node("s", "custom", function="steps.py:f"), until="true"))
PACKAGE = Path("generated/test")
AGENT = PACKAGE / "agent.py"


def on_disk(folder=Path("generated")):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_ino) for path in files}


def test_an_unchanged_file_is_not_rewritten(canvasc):
    canvasc("build", FIRST)
    before = on_disk()
    assert "Unchanged" in canvasc("build", FIRST).stderr
    assert on_disk() == before
    canvasc("build", SECOND)
    changed = {path.name for path, file in on_disk().items() if before[path] != file}
    assert changed == {"agent.py", "manifest.json"}


def test_the_bytes_do_not_depend_on_the_hash_seed_or_the_locale(tmp_path, examples):
    canvases = sorted(PROJECT.glob("canvases/*.json"))
    for seed in ("1", "2"):
        environment = os.environ | {
            "PYTHONHASHSEED": seed,
            "LC_ALL": "C",
            "PYTHONUTF8": "0",
        }
        command = [sys.executable, "-m", "canvasc", "build", "--check", *canvases]
        command += ["-o", examples]
        subprocess.run(command, env=environment, cwd=tmp_path, check=True)


def test_a_canvas_with_errors_leaves_the_old_output_whole(canvasc):
    canvasc("build", FIRST)
    before = on_disk()
    result = canvasc("build", canvas(seq("missing")))
    assert (result.exit_code, result.stdout, on_disk()) == (1, "", before)


@pytest.mark.parametrize("is_first_build", [True, False])
def test_a_full_disk_leaves_nothing_half_written(canvasc, monkeypatch, is_first_build):
    if not is_first_build:
        canvasc("build", FIRST)
    before, write_bytes = on_disk(), Path.write_bytes

    def fill_up(path, data):
        if "manifest" in path.name:
            raise OSError(28, "No space left on device")
        write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        canvasc("build", SECOND)
    assert (on_disk(), PACKAGE.exists()) == (before, not is_first_build)


@pytest.mark.parametrize(
    "name", ["agent.py", "_shim/core/turn.py", "_shim/agents/loop.py"]
)
def test_an_edited_file_is_kept_unless_forced(canvasc, name):
    Path("steps.py").write_text("def f(state): pass\n")
    canvasc("build", WITH_STEP)
    (PACKAGE / name).write_text("# mine\n")
    before = on_disk()
    result = canvasc("build", SECOND)
    assert (result.exit_code, on_disk()) == (1, before)
    assert f"{PACKAGE / name} has been edited" in result.stderr
    assert canvasc("build", SECOND, "--force").exit_code == 0
    assert canvasc("build", SECOND, "--check").exit_code == 0


def test_a_checkout_with_crlf_is_not_an_edit(canvasc):
    canvasc("build", FIRST)
    for path, (content, _) in on_disk().items():
        path.write_bytes(content.replace(b"\n", b"\r\n"))
    assert canvasc("build", FIRST, "--check").exit_code == 0
    assert canvasc("build", SECOND).exit_code == 0
    assert "Second." in AGENT.read_text()


@pytest.mark.parametrize(
    "name", ["test", "test/agent.py", "test/_shim", "test/manifest.json"]
)
def test_a_file_in_the_way_is_kept_unless_forced(canvasc, name):
    mine = Path("generated", name)
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    result = canvasc("build", FIRST)
    assert (result.exit_code, list(on_disk()), mine.read_text()) == (1, [mine], "mine")
    assert "in the way" in result.stderr
    assert canvasc("build", FIRST, "--force").exit_code == 0
    assert canvasc("build", FIRST, "--check").exit_code == 0


@pytest.mark.parametrize("other", [{"name": "TEST"}, {"id": "two"}])
def test_another_canvas_cannot_take_the_folder(canvasc, other):
    canvasc("build", FIRST | {"id": "one"})
    result = canvasc("build", SECOND | other)
    assert (result.exit_code, "another canvas" in result.stderr) == (1, True)
    assert "First." in AGENT.read_text()


def test_two_canvases_of_one_name_in_one_build(canvasc):
    Path("other.json").write_text(json.dumps(SECOND))
    result = canvasc("build", FIRST, "other.json", "./canvas.json")
    assert (result.exit_code, result.stderr.count("would both be built")) == (1, 1)
    assert "First." in AGENT.read_text()


@pytest.mark.parametrize("other", ["a/other.json", "b/other.json", "b/c.json"])
def test_a_second_canvas_of_the_same_name_cannot_take_the_folder(canvasc, other):
    canvasc("build", save("a/c.json", FIRST))
    before = on_disk()
    result = canvasc("build", save(other, SECOND))
    assert (result.exit_code, on_disk()) == (1, before)
    assert "the package of another canvas, a/c.json" in result.stderr
    edited = save("a/c.json", canvas(seq(llm("a", "Third."))))
    os.utime(other, (0, 0))
    assert canvasc("build", other).exit_code == 1
    assert canvasc("build", edited).exit_code == 0
    # With the first one gone, the second is that canvas under a new path.
    Path(edited).unlink()
    assert canvasc("build", other).exit_code == 0


@pytest.mark.parametrize("argument", ["flows", "flows/*.json", "flows/one.json"])
def test_check_notices_a_package_without_a_canvas(canvasc, argument):
    for path in ("flows/one.json", "flows/two.json", "elsewhere/three.json"):
        canvasc("build", save(path, FIRST | {"name": Path(path).stem}))
    save("generated/by_hand/agent.py", "")
    assert canvasc("build", "--check", argument).exit_code == 0
    Path("flows/two.json").unlink()
    save("flows/one.json", FIRST | {"name": "renamed"})
    assert "generated/two: warning" in canvasc("build", argument).stderr
    result = canvasc("build", "--check", argument)
    assert (result.exit_code, result.stderr.count("is left over")) == (1, 2)
    shutil.rmtree("generated/one"), shutil.rmtree("generated/two")
    assert canvasc("build", "--check", argument).exit_code == 0


def test_a_folder_or_a_glob_stands_for_its_canvases(canvasc):
    save("flows/a.json", FIRST), save("flows/deep/b.json", FIRST | {"name": "b"})
    (
        save("flows/a.test.json", {"scenarios": []}),
        save("flows/replies.json", {"a": "Hi"}),
    )
    save("flows/deep/graph.json", {"nodes": [{"id": 1}], "edges": []})
    by_shell = sorted(map(str, Path("flows").rglob("*.json")))
    for words in (["."], ["flows/**/*.json"], ["fl*"], by_shell):
        result = canvasc("build", *words)
        assert (result.exit_code, result.stderr.count(" from flows/")) == (0, 2)
        assert canvasc("check", *words).stderr.count("Checked") == 2
    assert canvasc("check", "flows/replies.json").exit_code == 1
    assert canvasc("check", "flows/*.yaml").exit_code == 2
    save("flows/broken.json", json.dumps(FIRST)[:-1])
    assert "INVALID_JSON" in canvasc("check", "flows").stderr


def test_the_users_own_gitignore_is_left_alone(canvasc):
    save(PACKAGE / ".gitignore", "mine\n")
    assert canvasc("build", FIRST).exit_code == 0
    assert canvasc("build", FIRST, "--check").exit_code == 0
    assert (PACKAGE / ".gitignore").read_text() == "mine\n"


class Killed(BaseException):
    pass


@pytest.mark.parametrize("is_first_build", [True, False])
def test_a_build_that_is_killed_at_any_moment_does_no_harm(
    canvasc, monkeypatch, is_first_build
):
    def killed_build(drawn, changes):
        """Says whether it was killed. From then on it changes nothing, not even to tidy up."""
        left = count(changes, -1)

        def until_killed(change):
            def act(path, *arguments, **options):
                if next(left) > 0:
                    return change(path, *arguments, **options)
                if change is write_bytes:
                    write_bytes(path, arguments[0][:9])
                raise Killed

            return act

        write_bytes = Path.write_bytes
        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", until_killed(write_bytes))
            for name in ("replace", "unlink", "rmdir"):
                patch.setattr(os, name, until_killed(getattr(os, name)))
            try:
                canvasc("build", drawn)
            except Killed:
                return True
        return False

    def contents():
        return {path: content for path, (content, _) in on_disk().items()}

    save("steps.py", "def f(state): pass\n")
    whole = set()
    for drawn in (FIRST, WITH_STEP, SECOND):
        canvasc("build", drawn)
        whole |= contents().items()
    expected = contents()
    for changes in count(0, 7 if is_first_build else 1):
        shutil.rmtree(PACKAGE)
        if not is_first_build:
            canvasc("build", FIRST)
        if not killed_build(WITH_STEP, changes):
            break
        in_place = {f for f in contents().items() if ".canvasc-build" not in f[0].parts}
        assert in_place <= whole
        killed_build(FIRST, changes // 2)
        assert (canvasc("build", SECOND).exit_code, contents()) == (0, expected)
    assert changes > 10


def test_the_drafts_of_an_earlier_releases_killed_build_go(canvasc):
    canvasc("build", FIRST)
    draft = save(PACKAGE / "_shim/.turn.py.123.new", "half")
    canvasc("build", FIRST)
    assert not draft.exists()


def test_builds_at_the_same_time_take_turns(canvasc):
    save("canvas.json", FIRST)
    targets = ["agents", "workflow"] * 2
    with ThreadPoolExecutor() as pool:
        done = pool.map(lambda t: call("build", "canvas.json", "--target", t), targets)
    assert [process.returncode for process in done] == [0] * 4
    assert canvasc("build", "canvas.json").exit_code == 0


def test_leftovers_go_and_the_users_files_stay(canvasc):
    Path("steps.py").write_text("def f(state): pass\n")
    canvasc("build", WITH_STEP)
    mine = [PACKAGE / ".env", PACKAGE / "notes.py"]
    for path in mine:
        path.write_text("mine")
    stale = canvasc("build", FIRST, "--check")
    assert f"{PACKAGE / '_shim/agents/loop.py'} is left over" in stale.stderr
    canvasc("build", FIRST, "--force")
    assert not (PACKAGE / "user_code").exists()
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert canvasc("build", FIRST, "--check").exit_code == 0


def test_nothing_is_written_or_removed_outside_the_output(canvasc):
    canvasc("build", FIRST)
    Path("outside").mkdir()
    Path("outside/turn.py").write_text("mine")
    manifest = json.loads((PACKAGE / "manifest.json").read_text())
    manifest["files"] |= {
        "../../outside/turn.py": "",
        str(Path("outside/turn.py").resolve()): "",
    }
    (PACKAGE / "manifest.json").write_text(json.dumps(manifest))
    (PACKAGE / "_shim").rename("moved")
    (PACKAGE / "_shim").symlink_to(Path("outside").resolve())
    before = on_disk(Path("outside"))
    assert canvasc("build", SECOND).exit_code == 1
    assert canvasc("build", SECOND, "--force").exit_code == 0
    assert on_disk(Path("outside")) == before


def test_check_shows_what_is_stale_or_missing_and_writes_nothing(canvasc):
    assert canvasc("build", FIRST, "--check").exit_code == 1
    assert not Path("generated").exists()
    canvasc("build", FIRST)
    (PACKAGE / "requirements.txt").unlink()
    before = on_disk()
    result = canvasc("build", SECOND, "--check")
    assert (result.exit_code, on_disk()) == (1, before)
    assert '-    instruction="First.",\n+    instruction="Second.",' in result.stdout
    assert "requirements.txt is missing" in result.stderr


def test_the_time_is_written_only_when_asked_for(canvasc):
    canvasc("build", FIRST, "--timestamp")
    assert "Generated at: 2" in AGENT.read_text()
    assert canvasc("build", FIRST, "--check").exit_code == 0
    canvasc("build", FIRST)
    assert "Generated at" not in AGENT.read_text()


def test_requirements(canvasc):
    drawn = canvas(
        llm("a", modelConfig={"model": "openai/m"}), requirements=["httpx>=0.27"]
    )
    canvasc("build", drawn)
    lines = (PACKAGE / "requirements.txt").read_text().splitlines()
    assert [line.partition(">")[0] for line in lines] == [
        "google-adk",
        "google-genai",
        "litellm",
        "httpx",
    ]
    assert all(
        f'"{line}"' in (PROJECT / "pyproject.toml").read_text() for line in lines[:3]
    )
    assert canvasc("build", drawn | {"requirements": ["--index-url x"]}).exit_code == 1


def test_watch_follows_the_canvas_and_its_steps_and_outlives_errors(canvasc):
    Path("canvas.json").write_text(json.dumps(FIRST))
    command = [sys.executable, "-m", "canvasc", "build", "--watch", "."]
    lines, copy = queue.Queue(), Path("generated/new/user_code/data/b.txt")

    def wait_for(text):
        while text not in lines.get(timeout=30):
            pass
        while "Watching" not in lines.get(timeout=30):
            pass

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watcher:
        threading.Thread(target=lambda: list(map(lines.put, watcher.stderr))).start()
        try:
            wait_for("Built")
            Path("canvas.json").write_text(json.dumps(WITH_STEP))
            wait_for("there is no file `steps.py`")
            assert "First." in AGENT.read_text()
            Path("steps.py").write_text("def f(state): pass\n")
            wait_for("Built")
            save("inner.json", WITH_STEP | {"name": "Inner"})
            Path("canvas.json").write_text(
                json.dumps(canvas(subflow("s", "inner.json")))
            )
            wait_for("Built")
            Path("inner.json").write_text("{")
            wait_for("inner.json:1:2")
            save("data/a.txt", "a")
            save("new.json", canvas(llm("a"), name="New", files=["data"]))
            wait_for("Built generated/new")
            for text in ("added", "and changed"):
                save("data/b.txt", text)
                wait_until(lambda text=text: copy.exists() and copy.read_text() == text)
        finally:
            watcher.terminate()
    assert (PACKAGE / "user_code/steps.py").exists()
