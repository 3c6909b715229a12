"""canvasc as it is installed, and its output where canvasc is not."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest
import yaml

from .support.canvases import PROJECT, canvas, compiled, llm, node, par, seq
from .support.model_server import Reply
from .support.running import write_package

HAIKU = PROJECT / "canvases" / "haiku.json"


def run(*command, check=True, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, **options
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def environment_without_canvasc(folder):
    """A Python that has this one's dependencies, without fetching them again.

    canvasc itself is installed by a .pth file, and those are not read at second hand.
    """
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import canvasc", check=False, cwd=folder).returncode
    return python


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    return environment_without_canvasc(tmp_path_factory.mktemp("bare"))


LEAKING = """import os
def f(state):
    if state["user_input"] == "Fail":
        open(os.environ["DB_PASS"])
"""


def test_adk_run_answers_and_prints_a_traceback_without_its_secrets(
    bare_python, tmp_path, models
):
    # As an editor first saves it: containers, labels and keys, and one instruction.
    finders = [
        node(name, "llm", label=name.title(), outputKey=name) for name in ("web", "db")
    ]
    step = node("a", "custom", function="steps.py:f")
    drawn = canvas(seq(step, par(*finders), llm("sum", "Merge {web} with {db}")))
    write_package(compiled(drawn, {"steps.py": LEAKING}), tmp_path / "shop")
    folders = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = run(
        *[bare_python, "-c", "from google.adk.cli import main; main()", "run", "shop"],
        input="Hello\nAgain\nFail\nexit\n",
        cwd=tmp_path,
        env=os.environ | folders | {"DB_PASS": "swordfish"},
        check=False,
    )
    assert "[sum]: sum 1" in done.stdout
    assert "[sum]: sum 2" in done.stdout
    assert models.last("sum").instruction == "Merge Web 2 with Db 2"
    logs = [log.read_text() for log in tmp_path.rglob("*.log")]
    printed = "".join([done.stdout, done.stderr, *logs])
    assert 'steps.py", line 4' in printed and "${DB_PASS}" in printed
    assert "swordfish" not in printed


def test_python_dash_m_prints_the_output_past_adks_cap_or_one_line_of_error(
    bare_python, models, tmp_path
):
    drawn = json.loads(HAIKU.with_stem("draft_and_critique").read_bytes())
    write_package(compiled(drawn), tmp_path / "toasts")
    command = [bare_python, "-m", "toasts", "A toast", "--input", "good_enough=3"]
    models.script(Critic={"score": 3, "advice": "More"})
    done = run(*command, cwd=tmp_path, env=os.environ | {"ADK_MAX_LLM_CALLS": "1"})
    assert (done.stdout, done.stderr, len(models.calls)) == ("Writer 1\n", "", 2)
    models.script(Writer=Reply(finish="SAFETY"))
    done = run(*command, cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(
        "error: Writer (node 'writer') failed: the reply was blocked"
    )
    assert done.stderr.count("\n") == 1


def test_the_scheduler_needs_canvasc_and_a_package_says_so(bare_python):
    command = [bare_python, "-B", "-m", "haiku", "Hi", "--runtime", "bsp"]
    done = run(*command, cwd=PROJECT / "generated", check=False)
    assert (done.returncode, "needs canvasc" in done.stderr) == (1, True)


def git_url(folder):
    ignored = shutil.ignore_patterns(
        ".*", "__pycache__", "generated", "tests", "node_modules"
    )
    shutil.copytree(PROJECT, folder, ignore=ignored)
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (
        ["init"],
        ["add", "."],
        [*who, "commit", "--no-gpg-sign", "-m", "All"],
    ):
        run("git", *words, cwd=folder)
    return f"git+{folder.as_uri()}"


def test_an_installed_canvasc_builds_the_same_bytes(tmp_path):
    """Pip makes a wheel of the repository and installs that, so this tests both."""
    python = environment_without_canvasc(tmp_path / "environment")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, git_url(tmp_path / "source"))
    run(python.with_name("canvasc"), "build", HAIKU, cwd=tmp_path)
    assert contents(tmp_path / "generated/haiku") == contents(
        PROJECT / "generated/haiku"
    )
    command = [python.with_name("canvasc"), "studio", HAIKU]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
        try:
            address = studio.stdout.readline().strip()
            for part in ("/?", "/studio.js?", "/studio.css?"):
                httpx.get(
                    address.replace("/?", part), trust_env=False
                ).raise_for_status()
            examples = address.replace("/?", "/api/examples?")
            assert httpx.post(examples, json={}, trust_env=False).json()["examples"]
        finally:
            studio.kill()


def contents(folder):
    files = (
        path for path in folder.rglob("*.*") if path.suffix in (".py", ".txt", ".json")
    )
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_pre_commit_hook_fails_on_stale_output(tmp_path):
    (hook,) = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_bytes())
    program, *words = shlex.split(hook["entry"])
    command = [Path(sys.executable).with_name(program), *words, "canvases/haiku.json"]
    (tmp_path / "canvases").symlink_to(HAIKU.parent)
    assert run(*command, cwd=tmp_path, check=False).returncode == 1
    assert run(*command, cwd=PROJECT).returncode == 0
