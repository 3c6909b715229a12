"""Tests the start screen of a new canvas: its examples and its imports."""

import json
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from canvasc.server.studio.documents import Document, Refused
from canvasc.server.studio.start.examples import NAMES, copy_example
from canvasc.server.studio.start.uploads import import_upload
from canvasc.service.files import CanvasFile

from ..importers.dify import apps

DIFY_APP = Path(__file__).parents[2] / "canvases/dify/order_help.yml"
AGENT = b"""
from google.adk.agents import LlmAgent
from .tools import look_up

print("loading")
root_agent = LlmAgent(name="clerk", instruction="Help.", tools=[look_up])
"""
TOOLS = (
    b'def look_up(order: str) -> str:\n    """Finds an order."""\n    return order\n'
)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in paths}


@pytest.mark.parametrize("name", NAMES)
def test_an_example_comes_with_all_that_it_needs(tmp_path, name):
    copy_example(name, Document(tmp_path / "mine.json"))
    diagnostics, package = CanvasFile(tmp_path / "mine.json").compile()
    assert package and not diagnostics
    scenarios = json.loads((tmp_path / "mine.test.json").read_bytes())["scenarios"]
    assert scenarios and not any("files" in scenario for scenario in scenarios)


@pytest.mark.parametrize("name", ["mine.json", "mine.test.json", "steps/shop.py"])
def test_nothing_is_written_if_a_file_is_in_the_way(tmp_path, name):
    (tmp_path / "steps").mkdir()
    (tmp_path / name).write_text('{"id": "mine"}')
    with pytest.raises(Refused, match=name):
        copy_example("shop_assistant", Document(tmp_path / "mine.json"))
    assert files_in(tmp_path) == {name}
    assert (tmp_path / name).read_text() == '{"id": "mine"}'


@pytest.mark.parametrize("name", ["../a.yml", "/a.yml", "a/.env", "a\\..\\..\\b", ""])
def test_an_upload_stays_in_its_folder_and_has_no_hidden_file(tmp_path, name):
    with pytest.raises(Refused, match="not the name of a file"):
        import_upload(Document(tmp_path / "mine.json"), {name: b""}, None, False)


def test_the_user_is_asked_which_of_several_apps_is_meant(tmp_path):
    files = {"b.yml": b"", "a.yml": b"", "notes.txt": b""}
    asked = import_upload(Document(tmp_path / "mine.json"), files, None, False)
    assert asked == {"choices": ["a.yml", "b.yml"]}


def test_what_is_left_to_do_is_in_the_notes(tmp_path):
    app = apps.workflow(apps.start(), apps.node("odd", "hologram"), apps.end("done"))
    files = {"app.yml": yaml.safe_dump(app).encode()}
    report = import_upload(Document(tmp_path / "mine.json"), files, None, False)
    assert "to do" in [note["kind"] for note in report["notes"]]


def test_python_is_run_only_when_allowed_and_its_files_are_kept(tmp_path):
    document = Document(tmp_path / "mine.json")
    files = {"shop/agent.py": AGENT, "shop/tools.py": TOOLS, "shop/__init__.py": b""}
    assert import_upload(document, files, None, False) == {
        "runsCodeOf": "shop/agent.py"
    }
    assert not files_in(tmp_path)
    import_upload(document, files, "shop/agent.py", True)
    assert files_in(tmp_path) == {"mine.json", ".env.example", *files}
    diagnostics, package = document.file.compile()
    assert package and not diagnostics


def test_a_new_canvas_starts_blank_from_an_import_or_from_an_example(studio, tmp_path):
    page = studio()
    start = page.page.get_by_role("region", name="Start")
    page.button("Blank canvas").click()
    expect(start).to_be_hidden()
    expect(page.page.locator("[data-severity=error], .error")).to_have_count(0)
    page.button("Show the examples, or import").click()

    with page.page.expect_file_chooser() as chooser:
        page.button("Choose files").click()
    chooser.value.set_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"Hi"}
    )
    expect(start.get_by_role("alert")).to_have_text(
        "a.txt is not a Dify app, a Flowise Agentflow or an ADK project"
    )
    assert not page.file.exists()

    dropped = page.page.evaluate_handle(
        """text => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([text], "order_help.yml"));
          return transfer;
        }""",
        DIFY_APP.read_text("utf-8"),
    )
    start.dispatch_event("drop", {"dataTransfer": dropped})
    notes = page.page.get_by_role("dialog", name="Import notes")
    expect(notes).to_contain_text("Imported order_help.yml")
    expect(notes).to_contain_text("_API_KEY")
    page.button("Show the canvas").click()
    root = json.loads(page.file.read_bytes())["rootAgentId"]
    expect(page.node(root)).to_be_in_viewport(ratio=0.9)

    page.file.write_text("")
    page.page.reload()
    page.page.set_viewport_size({"width": 1366, "height": 660})
    page.button("Shop Assistant").click()
    returns = page.page.locator(".card", has_text="Help with the return")
    expect(returns).to_contain_text("gemini-3.5-flash")
    expect(returns.get_by_role("listitem")).to_have_text(["PolicyExpert", "refund"])
    expect(returns.get_by_label("Needs approval")).to_be_visible()
    expect(page.problem_count).to_have_text("No problems")

    # On a short window the form has the panel, unless the user has chosen otherwise.
    assert page.side.bounding_box()["height"] > 500
    page.button("Show the code").click()
    page.page.reload()
    expect(page.button("Hide the code")).to_be_visible()
    page.page.evaluate("localStorage.clear()")
