"""These tests check which files the studio writes, and how it keeps its address."""

import json
import os
import socket
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from canvasc.compiler.nodes.field_types import TemplateObject
from canvasc.compiler.user_code.template_files import path_of_template
from canvasc.server.studio.address import take_address
from canvasc.server.studio.documents import CANVAS, Document, Refused
from canvasc.server.studio.private_folder import PrivateFolder

from ..cli.processes import save
from ..support.canvases import canvas, llm, seq

PATHS = json.loads((Path(__file__).parent / "fixtures/prompt_paths.json").read_text())


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def naming(*paths):
    steps = (llm(f"n{index}", {"file": path}) for index, path in enumerate(paths))
    return json.dumps(canvas(seq(*steps)))


def versions(text):
    document = Document(Path("canvas.json"))
    others = document.other_files(text)
    known = {path: others.read(path).version for path in others.paths}
    return known | {CANVAS: document.version()}


def saving(text, unsaved, based_on=None):
    return Document(Path("canvas.json"), unsaved).save(text, based_on or versions(text))


def contents():
    return {str(p): p.read_bytes() for p in Path().rglob("*") if p.is_file()}


@pytest.mark.parametrize("case", PATHS, ids=lambda case: case["written"])
def test_the_page_reads_a_prompt_files_path_as_the_compiler_does(case):
    assert path_of_template(case["written"], "") == case["path"]
    assert TemplateObject("file", case["written"]).is_jinja == case["isJinja"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_prompt_file_keeps_its_encoding_and_the_end_of_each_line(encoding):
    Path("a.md").write_bytes("one\r\ntwo\nthree\r\né".encode(encoding))
    text = naming("a.md")
    assert Document(Path("canvas.json")).other_texts(text) == {
        "a.md": "one\ntwo\nthree\né"
    }
    saving(text, {"a.md": "new\none\ntwo\nü"})
    assert Path("a.md").read_bytes() == "new\r\none\r\ntwo\nü".encode(encoding)


@pytest.mark.parametrize(
    "path", [".env", ".env.txt", "steps.py", "other.json", "code.md", "secret.md"]
)
def test_naming_another_kind_of_file_as_a_prompt_neither_reads_nor_writes_it(path):
    for name in (".env", ".env.txt", "steps.py", "other.json"):
        save(name, "private")
    Path("code.md").symlink_to("steps.py")
    Path("secret.md").hardlink_to(".env")
    text, before = naming(path), contents()
    on_disk = Document(Path("canvas.json")).other_files(text).read(path)
    assert on_disk.fault and (on_disk.text, on_disk.version) == ("", "")
    with pytest.raises(Refused, match="Nothing was saved"):
        saving(text, {path: "changed"})
    assert contents() == before


def test_only_the_canvass_own_prompts_and_scenarios_are_written():
    save("canvas.test.json", {"scenarios": []})
    save("more.test.json", {"canvas": "./canvas.json"})
    save("other.test.json", {"scenarios": []})
    names = ["canvas.test.json", "more.test.json", "new/a.md"]
    unsaved = dict.fromkeys([*names, "other.test.json", "README.md"], "{}")
    assert list(saving(naming("new/a.md"), unsaved).versions) == [*names, CANVAS]
    assert sorted(name for name, data in contents().items() if data == b"{}") == names


def test_no_file_is_saved_if_one_has_changed_or_cannot_be_written():
    for name in ("a.md", "b.md", "plain"):
        save(name, "old")
    text = naming("a.md", "b.md", "plain/c.md")
    known = versions(text)
    save("b.md", "theirs")
    before = contents()
    assert saving(text, {"a.md": "new", "b.md": "new"}, known) is None
    with pytest.raises(OSError, match="plain"):
        saving(text, {"a.md": "new", "plain/c.md": "new"})
    assert contents() == before


def address_of(name="canvas.json", port=0, held=None):
    with ExitStack() as own:
        address = take_address(
            Path(name), PrivateFolder(Path("store")), port, held or own
        )
        (held or own).enter_context(address.listener)
        return address.port, address.token, address.warning


def test_each_canvas_keeps_its_own_address_for_the_owner_alone():
    with ExitStack() as held:
        first, other = address_of(held=held), address_of("other.json", held=held)
        second = address_of()
    assert len({first[1], other[1], second[1]}) == 3
    assert "another studio has this canvas open" in second[2]
    assert (address_of("./canvas.json"), address_of("other.json")) == (first, other)
    assert address_of(port=first[0]) == first
    assert address_of(port=other[0])[1] not in (first[1], other[1])
    records = list(Path("store/.studio").glob("*.address"))
    assert [stat.S_IMODE(file.stat().st_mode) for file in records] == [0o600] * 2
    subprocess.run(["git", "init", "-q"], check=True)
    assert not subprocess.check_output(["git", "status", "--porcelain"])


def test_a_token_is_dropped_once_its_port_is_taken():
    port, token, _ = address_of()
    with socket.create_server(("127.0.0.1", port)):
        _, new_token, warning = address_of()
    assert f"port {port} is taken" in warning
    assert token not in (new_token, address_of(port=port)[1])


def test_a_token_that_others_could_know_is_not_used(monkeypatch):
    _, token, _ = address_of()
    Path("store/.studio").chmod(0o755)
    _, new_token, _ = address_of()
    assert token != new_token == address_of()[1]
    before, another_user = contents(), os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: another_user)
    _, own_token, warning = address_of()
    assert (own_token != new_token, contents()) == (True, before)
    assert "is not a folder of this user's own" in warning
