"""These tests look at runs in the browser: on the board, and step by step."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from ..cli.processes import call, save
from ..support.canvases import canvas, each, edge, llm, loop, node, record, seq, subflow
from ..support.model_server import calling

RELEASED = Path(__file__).parents[1] / "released" / "stored_runs"
LARGE = 2**64 + 1
ROUNDS = 150
STEPS = f"""
def load(state):
    print("loading")
    return {{"numbers": [4, 0], "id": {LARGE}, "rows": list(range(5000))}}

def invert(n):
    return 1 / n
"""


def open_step(page, name, place=0):
    steps = page.side.get_by_role("region", name="Steps")
    steps.get_by_role("listitem").filter(has_text=name).nth(place).click()
    return steps.get_by_role("article")


def test_a_failed_element_is_followed_into_its_subflow(studio):
    save("steps.py", STEPS)
    invert = node("load", "custom", function="steps.py:invert", arguments={"n": "n"})
    save("inner.json", canvas(invert, inputs={"n": {}}) | {"name": "Inner"})
    load = node(
        "load", "custom", function="steps.py:load", outputs=["numbers", "id", "rows"]
    )
    part = subflow("part", "inner.json", inputs={"n": "item"})
    page = studio(canvas(seq(load, each("numbers", part, onError="null"))))
    assert "loading" in call("run", "canvas.json", "Hi", "--run-id", "r").stderr
    page.open_run("r")
    page.expect_nodes(done={"load"}, warned={"main", "each", "part"})
    expect(page.node("part")).to_contain_text("1 of 2 failed")
    expect(page.side).to_contain_text("Element 1: 4")
    expect(page.side).not_to_contain_text("canvasc:")

    page.select("load")
    step = page.side.get_by_role("article")
    expect(step.get_by_role("figure", name="Printed")).to_contain_text("loading")
    page.button("The whole state").click()
    state = step.get_by_role("figure", name="State after this step")
    expect(state.locator("[data-change=new]")).to_have_count(3)
    expect(state).to_contain_text(f"id {LARGE}")
    state.get_by_role("button", name="rows 5,000 items").click()
    expect(state.get_by_role("button", name="Show more of 5,000")).to_be_attached()

    page.select("each")
    open_step(page, "Element 2: 0")
    page.button("Show this element on the board").click()
    page.expect_nodes(failed={"each", "part"})
    open_step(page, "part")
    page.button("Go into the subflow").click()
    inner = page.page.get_by_role("region", name="Subflow")
    inner.locator("[data-node-status=failed] header").click()
    expect(step).to_contain_text("each, element 2 (0) › part")
    expect(step.get_by_role("figure", name="Traceback")).to_contain_text("return 1 / n")
    expect(step.get_by_role("figure", name="Called with")).to_contain_text("n 0")

    page.button("Whole run").click()
    page.page.get_by_role("tab", name="Inspector").click()
    page.select("load")
    page.fill(label="Edited")
    page.page.get_by_role("tab", name="Runs").click()
    expect(page.node("load")).to_contain_text("edited since")
    expect(page.side).to_contain_text("The canvas has changed since this run")


def test_a_run_shows_its_requests_its_choices_and_its_cost(studio, models):
    models.script(
        ask=[calling("helper", request="Help"), "**Yes.**"],
        judge=["not JSON", {"score": 1}],
    )
    ask = llm("ask", key="verdict", tools=["agent:helper"])
    judge = llm("judge", context="auto", outputSchema=record(score="integer"))
    edges = [edge("ask", "judge", when="verdict == 'yes'"), edge("ask", "other")]
    helper = llm("helper", description="Helps.")
    page = studio(canvas(ask, judge, llm("other"), helper, edges=edges))
    call("run", "canvas.json", "Hi", "--run-id", "r")
    page.open_run("r")
    page.expect_nodes(done={"ask", "helper"}, warned={"judge"}, unvisited={"other"})
    for target, taken in {"judge": "true", "helper": "true", "other": "false"}.items():
        drawn = page.page.get_by_label(f"From ask to {target}").locator(".edge")
        expect(drawn).to_have_attribute("data-taken", taken)
    expect(page.node("ask")).to_contain_text("4 tokens")

    choice = open_step(page, "After ask")
    for text in ("Goes to judge", 'verdict "**Yes.**"', "compared loosely"):
        expect(choice).to_contain_text(text)
    page.select("judge")
    first, second, third = (page.side.get_by_label(f"Call {n}") for n in (1, 2, 3))
    expect(first).to_contain_text("Writes a brief")
    expect(second).to_contain_text(models.calls_of("judge")[0].system)
    expect(third).to_contain_text(models.last("judge").messages[-1])

    page.button("Time and cost").click()
    expect(page.side.get_by_role("row", name="Total")).to_contain_text("12")


def test_a_long_run_is_listed_a_page_at_a_time(studio):
    start = node("start", "custom", assign={"n": str(LARGE)})
    count = node("count", "custom", assign={"n": "n + 1"})
    page = studio(canvas(seq(start, loop(count, maxIterations=ROUNDS))))
    call("run", "canvas.json", "Hi", "--run-id", "r")
    page.open_run("r")
    expect(page.node("count")).to_contain_text(f"{ROUNDS:,}")
    page.select("count")
    expect(page.side.get_by_text(f"{ROUNDS:,} steps")).to_be_visible()
    steps = page.side.get_by_role("region", name="Steps")
    expect(steps.get_by_role("listitem")).to_have_count(100)
    steps.get_by_role("slider").press("End")
    expect(steps.get_by_role("article")).to_contain_text(f"round {ROUNDS}")
    wrote = steps.get_by_role("figure", name="Wrote")
    expect(wrote).to_contain_text(f"n {LARGE + ROUNDS}")
    page.button("Previous step").click()
    expect(wrote).to_contain_text(f"n {LARGE + ROUNDS - 1}")


def test_a_failed_run_of_the_last_release_is_shown(studio, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    Path(".canvasc").mkdir()
    script = Path("runs.sql").read_text().replace("FOLDER", tmp_path.as_posix())
    with closing(sqlite3.connect(".canvasc/runs.db")) as database:
        database.executescript(script)
    page = studio()
    page.open_run("failed")
    for id_, status in {"find": "done", "price": "failed", "ship": "unvisited"}.items():
        expect(page.node(id_).locator(f"[data-node-status={status}]")).to_have_count(1)
    expect(page.side).to_contain_text("stored with fewer details")
    page.select("find")
    expect(page.side.get_by_role("article")).to_contain_text("Order A-7")
