"""These tests check what the page does with the file on disk, and with runs."""

import json
from pathlib import Path

from playwright.sync_api import expect

from ..cli.processes import document, save
from ..support.canvases import canvas, llm, node, seq
from ..support.model_server import calling

ODD = """{ "x-editor": {"2": 1.0, "1": 12345678901234567890},\r
\t"name": "caf\\u00e9", "root_agent_id": "main", "nodes": [\r
\t{"id": "main", "type": "Sequential", "style": {}},\r
\t{"id": "b", "type": "llm", "parent_id": "main", "data": {"config": {"output_key": "x", "zeal": 1e3}}},\r
\t{"id": "a", "type": "llm", "parent_id": "main"}\r
], "edges": [{"source": "a", "target": "b", "animated": true}]}"""
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_an_edit_changes_nothing_else_in_a_file_from_another_editor(studio, tmp_path):
    (tmp_path / "canvas.json").write_text(ODD, "utf-16")
    page = studio()
    assert page.at("a")[1] < page.at("b")[1]
    page.select("b")
    page.fill(output_key="y", id="c")
    expect(page.node("c")).to_be_visible()
    page.saved()
    edited = ODD.replace('"x"', '"y"').replace('"b"', '"c"')
    assert page.file.read_bytes() == edited.encode("utf-16")


def test_no_version_is_lost_when_the_file_is_broken_or_changed_or_the_server_goes(
    studio,
):
    def named(name):
        return canvas(llm("a"), name=name)

    def copies():
        return {
            json.loads(p.read_bytes())["name"] for p in Path().glob("canvas.json.*")
        }

    broken = '{"name": "x",\n}'
    page = studio(broken)
    alert = page.page.get_by_role("alert")
    expect(alert).to_contain_text("a comma has nothing after it")
    page.page.keyboard.press("Control+s")
    assert page.file.read_text() == broken
    save("canvas.json", named("First"))
    expect(page.field("Name")).to_have_value("First")
    save("canvas.json", named("Second"))
    expect(page.field("Name")).to_have_value("Second")

    page.fill(name="Mine")
    save("canvas.json", named("Theirs"))
    page.button("Save").click()
    expect(page.page.get_by_text("Not saved")).to_be_visible()
    assert "Theirs" in page.file.read_text()
    page.button("Save mine").click()
    expect(page.page.get_by_text("is kept in canvas.json.conflict-")).to_be_visible()
    assert ("Mine" in page.file.read_text(), copies()) == (True, {"Theirs"})

    page.fill(name="Mine again")
    save("canvas.json", named("Theirs again"))
    page.button("Open theirs").click()
    expect(page.field("Name")).to_have_value("Theirs again")
    assert copies() == {"Theirs", "Mine again"}

    page.fill(name="Unsaved")
    page.page.route("**/api/**", lambda route: route.abort())
    with page.page.expect_download() as download:
        page.button("Download my version").click()
    assert json.loads(download.value.path().read_bytes())["name"] == "Unsaved"


def test_a_canvas_of_the_wrong_shapes_is_still_drawn(studio):
    nodes = [
        *(
            7,
            {},
            {"id": "a", "type": "loop", "data": {"children": ["a", "b", "gone", "b"]}},
        ),
        {"id": "b", "type": "llm", "data": {"config": {"tools": 5, "instruction": {}}}},
        {
            "id": "b",
            "type": "constructor",
            "position": "here",
            "parentId": "b",
            "data": [],
        },
    ]
    page = studio(
        {"nodes": nodes, "edges": [None, {"source": "b"}], "inputs": {"x": 1}}
    )
    headers = page.page.locator(".react-flow__node header")
    expect(headers).to_have_count(6)
    for place in (*headers.all(), *page.problems.get_by_role("button").all()):
        place.dispatch_event("click")
    page.page.get_by_title("The canvas's own fields").click()
    page.fill(name="Named")
    assert page.saved()["nodes"] == nodes


def test_a_subflow_opens_in_a_page_of_its_own(studio, tmp_path):
    save(tmp_path / "parts/inner.json", canvas(llm("inner", "Use {user_inpt}")))
    page = studio(canvas(node("part", "subflow", canvas="./parts/inner.json")))
    expect(page.node("part").get_by_label("Has an error")).to_be_visible()
    page.select("part")
    page.page.goto(page.side.get_by_role("link").evaluate("link => link.href"))
    page.file = tmp_path / "parts/inner.json"
    page.select("inner")
    page.fill(instruction="Mended")
    assert page.saved()["nodes"][0]["data"]["config"]["instruction"] == "Mended"


GATE = """
import pathlib, time
pathlib.Path("imported").touch()

def wait(state):
    while not pathlib.Path("go").exists():
        time.sleep(0.02)
"""


def test_a_run_shows_its_progress_asks_its_question_and_shows_text_as_text(
    studio, models, tmp_path
):
    save(tmp_path / "steps.py", GATE)
    models.script(write=MARKUP)
    ask = node(
        "ask", "human", prompt="Send {draft}?", choices=["yes", "no"], outputKey="ok"
    )
    gate = node("gate", "custom", function="steps.py:wait", label=MARKUP)
    page = studio(canvas(seq(llm("write", "Write for {who}.", key="draft"), gate, ask)))
    expect(page.python).to_contain_text("Write for")
    page.button("Build").click()
    expect(page.page.get_by_role("alert")).to_contain_text("Built")
    assert not Path("imported").exists()

    page.button("Run").click()
    page.button("Real models").click()
    page.side.get_by_label("who").fill("Ada")
    page.run("Hello")
    expect(page.node("gate").get_by_label("running")).to_be_visible()
    page.expect_nodes(done={"write"}, running={"gate", "main"})
    Path("go").touch()
    expect(page.field("Question of ask")).to_contain_text(f"Send {MARKUP}?")
    page.expect_nodes(waiting={"ask", "main"})
    page.button("no").click()
    page.expect_run("finished")
    assert models.last("write").instruction == "Write for Ada."
    (run,) = document("runs")["runs"]
    assert document("runs", run["runId"])["state"]["ok"] == "no"

    page.select("write")
    expect(page.side.get_by_role("article")).to_contain_text(f'draft "{MARKUP}"')
    expect(page.node("gate").locator("header b")).to_have_text(MARKUP)
    expect(page.page.locator("img")).to_have_count(0)


def test_a_tool_is_approved_as_a_question_is_answered(studio, models, tmp_path):
    save(tmp_path / "steps.py", "def refund(amount: int):\n    return 'paid'")
    models.script(a=calling("refund", amount=5))
    paying = llm("a", tools=["steps.py:refund"], confirm=["refund"])
    page = studio(canvas(seq(paying, llm("receipt"))))
    waiting = document("run", "canvas.json", "Hello")
    page.open_run(waiting["runId"])
    expect(page.side.get_by_role("group")).to_contain_text('refund?{ "amount": 5 }')
    page.expect_nodes(waiting={"a", "main"})
    page.button("Approve").click()
    page.expect_run("finished")
    page.expect_nodes(done={"a", "receipt", "main"})
    assert models.last("a").results == [{"result": "paid"}]
    expect(page.side.locator(".bubble").nth(1)).to_contain_text("the tool refund?")


def test_a_run_from_the_command_line_is_stepped_through(studio):
    page = studio(canvas(seq(llm("a", key="x"), llm("b", "Improve {x}"), llm("c"))))
    replies = save(
        "replies.json", {"a": ["one"], "b": ["two"], "c": [{"error": "down"}]}
    )
    run = document("run", "canvas.json", "Hi", "--replies", replies)
    page.open_run(run["runId"])
    page.expect_run("failed")
    page.expect_nodes(done={"a", "b"}, failed={"c", "main"})
    page.button("Next step").click()
    page.button("Next step").click()
    page.expect_nodes(done={"a", "main"}, current={"b"}, unvisited={"c"})
    expect(page.side.get_by_role("article")).to_contain_text("Improve one")
