"""The canvas's `files`: what is copied, and that code finds it from `__file__`."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from canvasc.run.package.build_id import build_of
from canvasc.run.turn import graph_for

from ..support.canvases import canvas, codes, llm, node, seq, subflow
from ..support.model_server import calling
from ..support.running import Chat, import_package
from .processes import call, save

PACKAGE = Path("generated/test")
BINARY = b"\x89PNG\r\n\x00\xff\n"


def reading(path):
    """Returns a step file that reads `path`, which is from its own folder."""
    return f"""from pathlib import Path
def f(state):
    return {{"result": (Path(__file__).parent / "{path}").read_text()}}
"""


def step(file="steps.py", id_="a"):
    return node(id_, "custom", function=f"{file}:f")


def copied(canvasc, *patterns):
    result = canvasc("build", canvas(llm("a"), files=patterns))
    assert result.exit_code == 0, result.stderr
    top = PACKAGE / "user_code"
    return sorted(p.relative_to(top).as_posix() for p in top.rglob("*") if p.is_file())


def test_a_step_finds_its_files_on_each_target_and_runtime(run):
    files = {"steps.py": reading("policies/a.md"), "policies/a.md": "30 days"}
    assert run(canvas(step(), files=["policies/*.md"]), files).output == "30 days"


@pytest.mark.parametrize(
    ("module", "way", "listed"),
    [
        ("steps/s.py", "../data/a.txt", "data"),
        ("my-steps/s.py", "my-data/a.txt", "my-steps/my-data"),
        ("s.py", "../data/a.txt", "../data/*"),
        ("s.py", "../../a.txt", "../../a.txt"),
        ("../lib/s.py", "a.txt", "../lib/a.txt"),
        ("../lib/s.py", "../flows/a.txt", "a.txt"),
        ("steps/__init__.py", "a.txt", "steps"),
    ],
)
def test_a_file_is_where_it_was_from_its_module(canvasc, module, way, listed):
    source = save(os.path.normpath(f"x/flows/{module}"), reading(way))
    data = save(os.path.normpath(Path(source).parent / way), "found")
    drawn = save("x/flows/c.json", canvas(step(module), files=[listed]))
    assert canvasc("build", drawn).exit_code == 0
    Path(data).unlink(), shutil.rmtree("x")
    assert Chat(PACKAGE.absolute()).say().output == "found"
    assert list(Path().iterdir()) == [Path("generated")]


def test_a_subflow_and_a_server_find_theirs(canvasc, models):
    server = """
from pathlib import Path
from mcp.server.mcpserver import MCPServer
server = MCPServer("test")
@server.tool()
def read() -> str:
    return (Path(__file__).parents[1] / "served.txt").read_text()
server.run()
"""
    save("flows/server.py", server), save("served.txt", "served")
    save("flows/sub/steps.py", reading("a.txt")), save("flows/sub/a.txt", "inner")
    save("flows/sub/c.json", canvas(step(), files=["a.txt"]))
    drawn = canvas(
        seq(llm("a", tools=["mcp:s"]), subflow("b", "sub/c.json")),
        mcpServers={"s": {"command": "python", "args": ["server.py"]}},
    )
    refused = canvasc("check", save("flows/c.json", drawn))
    assert "`server.py` uses `__file__` (line 7)" in refused.stderr
    canvasc("build", save("flows/c.json", drawn | {"files": ["../served.txt"]}))
    models.script(a=[calling("read"), "ok"])
    assert Chat(PACKAGE.absolute()).say().output == "inner"
    assert models.last("a").results[0]["content"][0]["text"] == "served"


@pytest.mark.parametrize(
    ("code", "is_lookup"),
    [
        ("here = __file__", True),
        ("here = __spec__.origin", True),
        ("import inspect\nhere = inspect.getfile(lambda: 0)", True),
        ("import helper", True),
        ("from importlib import resources; resources.files(__package__)", True),
        ("import pkgutil; pkgutil.get_data(__name__, 'a')", True),
        ("from importlib import resources; resources.files('certifi')", False),
        ("text = '__file__'  # __file__", False),
    ],
)
def test_looking_for_files_is_an_error_until_they_are_listed(code, is_lookup):
    files = {"steps.py": f"{code}\ndef f(state): pass", "helper.py": "here = __file__"}
    assert codes(canvas(step()), files) == (["MISSING_FILES"] if is_lookup else [])
    assert codes(canvas(step(), files=[]), files) == []
    assert codes(canvas(step(), files=[""]), files) == []


def test_a_subflows_files_have_to_be_listed_by_it_or_for_it():
    files = {
        "sub/c.json": canvas(step()),
        "sub/steps.py": reading("a"),
        "sub/a": "",
        "b": "",
    }
    drawn = canvas(subflow("s", "sub/c.json"))
    assert codes(drawn | {"files": ["b"]}, files) == ["MISSING_FILES"]
    assert codes(drawn | {"files": ["sub/a"]}, files) == []


def test_two_files_cannot_share_a_place():
    files = {"a-b/s.py": reading("x"), "a-b/x": "one", "a_b/x": "two"}
    assert codes(canvas(step("a-b/s.py"), files=["*/x"]), files) == ["MISSING_FILES"]


def test_what_patterns_match(canvasc):
    for name in (
        "a.md",
        "[b].md",
        "d/c.md",
        "d/e/f.csv",
        "d/.hidden",
        "d/__pycache__/x.pyc",
        "venv/pyvenv.cfg",
        "venv/g.md",
    ):
        save(name, name)
    Path("d/loop").symlink_to("..")
    Path("linked").symlink_to("d/e")
    assert copied(canvasc, "d") == ["d/c.md", "d/e/f.csv"]
    assert copied(canvasc, "[b].md", "./d/.hidden") == ["[b].md", "d/.hidden"]
    assert copied(canvasc, "*/*.csv") == ["linked/f.csv"]
    # The second build does not copy the first one's copies.
    for _ in range(2):
        assert copied(canvasc, "**/*.md") == ["[b].md", "a.md", "d/c.md"]
    for pattern in ("A.md", "*.txt", "d/nothing", str(Path("a.md").absolute())):
        result = canvasc("check", canvas(llm("a"), files=["a.md", pattern]))
        assert (result.exit_code, result.stderr.count("error[MISSING_FILES]")) == (1, 1)


def test_a_dot_env_is_never_copied(canvasc):
    for name in (".env", "d/.env.local", "d/prod.env", "d/a.txt", "other/.env"):
        save(name, "A=1")
    Path("d/link.txt").symlink_to("../other/.env")
    Path("d/hard.txt").hardlink_to(".env")
    assert copied(canvasc, "d", "d/*", "**/*.txt") == ["d/a.txt"]
    for pattern in (".env", "d/.*", "d/link.txt"):
        result = canvasc("check", canvas(llm("a"), files=[pattern]))
        assert (result.exit_code, "never copied" in result.stderr) == (1, True)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_DATA_BYTES", "MAX_DATA_FILES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(f"canvasc.compiler.user_code.data_files.{limit}", 1)
    drawn = canvas(llm("a"), files=["*"])
    assert codes(drawn, {"a": "1"}) == []
    assert codes(drawn, {"a": "1", "b": "22"}) == ["LIMIT_EXCEEDED"]


def test_a_build_follows_the_files(canvasc):
    def check():
        return canvasc("build", "canvas.json", "--check").stderr

    save("d/a", "a\r\n")
    Path("d/logo.png").write_bytes(BINARY)
    copied(canvasc, "d")
    copies = PACKAGE / "user_code/d"
    assert [(copies / n).read_bytes() for n in ("a", "logo.png")] == [b"a\r\n", BINARY]
    save("d/a", "a\n")
    assert "Up to date" in check()
    Path("d/logo.png").write_bytes(BINARY.replace(b"\r", b""))
    assert "logo.png is stale" in check()
    Path("d/a").unlink(), save("d/a/b", "now in a folder")
    assert "d/a is left over" in check() and "d/a/b is missing" in check()
    assert copied(canvasc, "d") == ["d/a/b", "d/logo.png"]
    shutil.rmtree("d/a"), save("d/a", "a file again")
    assert copied(canvasc, "d") == ["d/a", "d/logo.png"]
    (copies / "a").write_text("mine")
    assert "d/a has been edited" in canvasc("build", "canvas.json").stderr


def test_the_data_is_part_of_a_builds_id(canvasc):
    save("a.txt", "one")
    copied(canvasc, "a.txt")
    root = import_package(PACKAGE.absolute()).root_agent
    workflow, graph = SimpleNamespace(folder=PACKAGE, root=root), graph_for(root)
    before = build_of(workflow, graph)
    (PACKAGE / "user_code/a.txt").write_text("two")
    assert build_of(workflow, graph) != before


def test_run_and_test_have_the_files(canvasc):
    save("steps.py", reading("../a.txt")), save("a.txt", "found")
    Path("flows").mkdir(), Path("steps.py").rename("flows/steps.py")
    save("flows/c.json", canvas(step(), files=["../a.txt", "*.json"]))
    scenario = {"name": "reads", "message": "Hi", "expect": {"output": "found"}}
    save("flows/c.test.json", json.dumps({"scenarios": [scenario]}))
    assert call("run", "flows/c.json", "Hi").stdout == "found\n"
    canvasc("build", "flows")
    tested = call("test")
    assert (tested.returncode, "generated" in tested.stdout) == (0, False), tested
