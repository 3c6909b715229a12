"""The page runs a stored run again from a node or a step, and runs one node alone."""

from playwright.sync_api import expect

from ..support.canvases import assign, canvas, llm, node, seq

BIG = 2**64 + 1


def test_a_run_is_run_again_after_edits_and_a_node_runs_alone(studio, models):
    models.script(Write_it=["First"])
    say = node("say", "template", label="Say it", template="{draft} {n}")
    write = llm("write", "Write.", "draft", label="Write it")
    page = studio(canvas(seq(assign("give", n=BIG), write, say)))
    dialog, replies = page.page.get_by_role("dialog"), page.side.locator(".bubble")
    page.button("Run").click()
    page.button("Real models").click()
    page.run("Hi")
    page.expect_run("finished")

    page.page.get_by_role("tab", name="Inspector").click()
    page.select("write")
    page.fill(instruction="Write well.")
    page.select("say")
    page.fill(template="Now: {draft} {n}")
    page.button("Run again from here").click()
    expect(dialog).to_contain_text("“Write it” has been edited since it ran")
    page.button("Keep the old result").dblclick()
    expect(replies.last).to_have_text(f"Now: First {BIG}")
    page.expect_run("finished")
    expect(page.side).to_contain_text("Run again from “Say it”")
    page.page.locator(".react-flow__pane").click(position={"x": 5, "y": 5})
    expect(page.side.get_by_text("reused", exact=True)).to_have_count(2)

    page.side.get_by_role("button", name="Say it").first.click()
    page.side.get_by_role("button", name="Edit the state…").click()
    expect(dialog.get_by_label("n", exact=True)).to_have_value(str(BIG))
    dialog.get_by_label("draft", exact=True).fill("Mine")
    dialog.get_by_label("n", exact=True).fill(str(BIG + 1))
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(replies.last).to_have_text(f"Now: Mine {BIG + 1}")
    page.expect_run("finished")

    page.page.get_by_role("tab", name="Inspector").click()
    page.select("say")
    page.button("Run this node").click()
    expect(dialog.get_by_label("draft", exact=True)).to_have_value("Mine")
    dialog.get_by_label("n", exact=True).fill("seven")
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(dialog.get_by_role("alert")).to_contain_text("n must be a number")
    dialog.get_by_label("n", exact=True).fill("7")
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(replies.last).to_have_text("Now: Mine 7")
    expect(page.side).to_contain_text("Only “Say it” has run.")
    assert len(models.calls) == 1
