"""These journeys chat with a workflow in the page, answer its questions, and run it again."""

import json
from pathlib import Path

from playwright.sync_api import expect

from ..cli.processes import call, document, save
from ..support.canvases import assign, canvas, human, llm, loop, node, seq
from ..support.model_server import Reply
from .browser import opened

BIG = "12345678901234567890123"
MARKUP = "<img src=x>.txt"
OTHER_TEST = '{"scenarios": [\n\t{ "name":"wrong",  "mock":true, "inputs": {"count": 1e0},\n\t  "expect": {"output": "never"} }'
DROP = """(element, name) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(name === "huge.bin" ? 31e6 : 3)], name));
    element.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def bubbles(page):
    return page.side.locator(".bubble")


def test_a_chat_has_turns_inputs_and_files_and_is_saved_as_a_test(studio, models):
    inputs = {
        "count": {"type": "integer"},
        "tone": {"enum": ["warm", "dry"], "default": "warm"},
        "short": {"default": True},
    }
    prompt = "{count} {tone} {short} {user_files}"
    models.script(
        write=[
            Reply("A false start", break_after=2),
            Reply("First reply", prompt_tokens=1200, output_tokens=34),
            "Second reply",
        ]
    )
    page = studio(canvas(llm("write", prompt), inputs=inputs))
    page.button("Run").click()
    page.button("Real models").click()
    page.field("count").fill("many")
    page.field("tone").select_option("dry")
    page.field("short").uncheck()
    message = page.field("Message")
    message.evaluate(DROP, "huge.bin")
    expect(page.side.get_by_role("alert")).to_contain_text("may have 30 MB together")
    with page.page.expect_file_chooser() as chooser:
        page.button("Attach files").click()
    chooser.value.set_files({"name": MARKUP, "mimeType": "text/plain", "buffer": b"Hi"})
    message.fill("One")
    message.press("Shift+Enter")
    message.press_sequentially("Two")
    message.press("Enter")
    expect(page.field("count")).to_have_accessible_description(
        "the input count must be of type integer, not 'many'"
    )
    expect(message).to_have_value("One\nTwo")

    page.field("count").fill(BIG)
    page.button("Send").dblclick()
    page.expect_run("finished")
    expect(bubbles(page)).to_have_text([f"{MARKUP}One\nTwo", "First reply"])
    expect(page.side.locator(".turn-summary")).to_contain_text("tokens")
    assert models.last("write").instruction.startswith(f"{BIG} dry false")
    assert MARKUP in models.last("write").instruction and models.last("write").streamed
    expect(page.page.locator("img")).to_have_count(0)

    # The chat outlasts a reload, and an edit of the canvas's name.
    message.fill("Again")
    page.page.reload()
    page.fill(name="Renamed")
    page.page.get_by_role("tab", name="Runs").click()
    expect(bubbles(page)).to_have_count(2)
    message.press("Enter")
    expect(bubbles(page).last).to_have_text("Second reply")
    page.expect_run("finished")
    assert "First reply" in models.last("write").messages

    save("canvas.test.json", OTHER_TEST + "\n]}")
    page.button("Save as test").last.click()
    page.field("Name of the test").fill("two turns")
    page.button("Save test").dblclick()
    expect(page.page.get_by_text("Saved the test")).to_be_visible()
    written = Path("canvas.test.json").read_text()
    assert written.startswith(OTHER_TEST)
    assert len(json.loads(written)["scenarios"][1]["turns"]) == 2
    page.button("Tests").click()
    page.button("Run tests").click()
    tests = page.side.get_by_role("region", name="Tests")
    expect(tests).to_contain_text("1 passed, 1 failed")
    expect(tests.get_by_role("listitem").first).to_contain_text("expected: ")
    page.button("New chat").click()
    expect(bubbles(page)).to_have_count(0)


def test_an_answer_is_kept_and_is_only_for_the_question_that_was_shown(studio, window):
    ask = human("ask", "Send {draft}?", "verdict", label="Review")
    rounds = loop(
        llm("write", key="draft"), ask, until="verdict == 'yes'", maxIterations=5
    )
    last = human("last", "Sure?", "sure", choices=["go", "halt"])
    page = studio(canvas(seq(rounds, last, human("then", "And?", choices=["a", "b"]))))
    replies = save("replies.json", {"write": ["draft 1", "draft 2"]})
    run = document("run", "canvas.json", "Hi", "--replies", replies)["runId"]
    page.open_run(run)
    question = page.field("Question of Review")
    page.field("Answer").fill("yes")
    page.page.route("**/api/resume?*", lambda route: route.abort())
    page.button("Send answer").click()
    expect(page.side.get_by_role("alert")).to_contain_text("does not answer")
    page.page.unroute("**/api/resume?*")
    page.page.reload()
    page.page.get_by_role("tab", name="Runs").click()
    expect(page.field("Answer")).to_have_value("yes")

    with opened(window, page.page.url, page.file) as watching:
        watching.open_run(run)
        expect(watching.field("Question of Review")).to_contain_text("Send draft 1?")
        # This tab hears nothing of the answer that is given elsewhere, until it sends its own.
        page.page.route("**/api/chat?*", lambda route: route.abort())
        assert call("resume", run, "--answer", "no").returncode == 3
        expect(watching.field("Question of Review")).to_contain_text("Send draft 2?")
        expect(watching.side).to_contain_text("has moved on elsewhere")
    expect(question).to_contain_text("Send draft 1?")
    page.button("Send answer").click()
    expect(page.side).to_contain_text("that question is no longer open")
    page.page.unroute("**/api/chat?*")
    expect(question).to_contain_text("Send draft 2?")
    expect(page.side.get_by_role("figure").first).to_contain_text("not sent")
    expect(page.field("Answer")).to_have_value("")
    assert document("runs", run)["state"]["verdict"] == "no"

    page.field("Answer").fill("yes")
    page.field("Answer").press("Enter")
    page.button("go").dblclick()
    expect(page.field("Question of then")).to_be_visible()
    page.expect_run("waiting")
    expect(bubbles(page)).to_have_text(
        ["Hi", "Send draft 1?", "no", "Send draft 2?", "yes", "Sure?", "go"]
    )


def test_a_mock_run_that_needs_the_network_is_allowed_it_in_the_page(studio, web):
    code = (
        f"import httpx\ndef look(state):\n    httpx.get('{web.url}', trust_env=False)"
    )
    save("steps.py", code)
    look = node("n_7", "custom", label="Look up", function="steps.py:look")
    page = studio(canvas(look))
    page.run("Hi")
    failure = page.side.get_by_role("alert").first
    expect(failure).to_contain_text("Look up failed")
    assert not any(word in failure.inner_text() for word in ("--", "n_7", "NODE_ID"))
    assert not web.requests
    page.button("Allow the network and resume").dblclick()
    page.expect_run("finished")
    assert len(web.requests) == 1


def test_a_run_is_run_again_after_edits_and_a_node_runs_alone(studio, models):
    models.script(Write_it=["First"])
    say = node("say", "template", label="Say it", template="{draft} {n}")
    write = llm("write", "Write.", "draft", label="Write it")
    page = studio(canvas(seq(assign("give", n=int(BIG)), write, say)))
    dialog, replies = page.page.get_by_role("dialog"), page.side.locator(".bubble")
    page.open_run(document("run", "canvas.json", "Hi")["runId"])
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
    expect(dialog.get_by_label("n", exact=True)).to_have_value(BIG)
    dialog.get_by_label("draft", exact=True).fill("Mine")
    dialog.get_by_label("n", exact=True).fill(f"{BIG}4")
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(replies.last).to_have_text(f"Now: Mine {BIG}4")
    page.expect_run("finished")

    page.page.get_by_role("tab", name="Inspector").click()
    page.select("say")
    page.button("Run this node").click()
    expect(dialog.get_by_label("draft", exact=True)).to_have_value("Mine")
    dialog.get_by_label("n", exact=True).fill("7")
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(replies.last).to_have_text("Now: Mine 7")
    expect(page.side).to_contain_text("Only “Say it” has run.")
    assert len(models.calls) == 1
