"""In the browser: a rename, the completion of keys, and the way from a problem to its text."""

import json
from pathlib import Path

from playwright.sync_api import expect

from ..cli.processes import save
from ..support.canvases import canvas, if_, llm, node, seq, subflow


def selected_text(page):
    return page.evaluate(
        """() => {
          const { value, selectionStart, selectionEnd } = document.activeElement;
          return value?.slice(selectionStart, selectionEnd);
        }"""
    )


def test_a_new_name_is_one_rename_that_everything_follows(studio):
    def project(key="x", topic="topic", id_="judge", server="docs"):
        drawn = canvas(
            seq(
                llm(id_, f"Judge {{{topic}}}.", key, tools=[f"mcp:{server}"]),
                if_(f"{key} == 'x'", llm("say", {"file": "prompts/a.md"}, "xy")),
                node("step", "custom", function="steps.py:step", reads=[key]),
            ),
            inputs={topic: {"type": "string"}},
            mcpServers={server: {"command": "docs"}},
        )
        scenario = {
            "inputs": {topic: "tea"},
            "replies": {id_: ["x"]},
            "expect": {"state": {key: "x"}},
        }
        return drawn, f"Say {{{key}}}.\r\n".encode(), {"scenarios": [scenario]}

    def on_disk():
        drawn, scenarios = page.saved(), Path("canvas.test.json").read_text()
        return drawn, Path("prompts/a.md").read_bytes(), json.loads(scenarios)

    drawn, prompt, scenarios = project()
    Path("prompts").mkdir()
    Path("prompts/a.md").write_bytes(prompt)
    Path("steps.py").write_text("def step(state):\n    print(state['x'])\n")
    save("canvas.test.json", scenarios)
    page = studio(drawn)
    keyboard, notice = page.page.keyboard, page.page.locator(".notice")

    # On its way, the name is empty and then that of another key.
    page.select("judge")
    page.field("Output key").clear()
    page.field("Output key").press_sequentially("xy")
    keyboard.press("Enter")
    expect(notice).to_contain_text("“say” has the key xy already")
    keyboard.type("z")
    keyboard.press("Enter")
    expect(notice).to_contain_text(
        "Renamed in 3 places, prompts/a.md and 1 scenario. steps.py:2 still says x."
    )
    assert on_disk() == project(key="xyz")
    page.button("Undo").click()
    assert on_disk() == project()

    page.fill(output_key="")
    page.fill(output_key="verdict")
    page.button("Change only this node").click()
    expect(page.problems).to_contain_text("nothing writes x")
    page.button("Undo").click()
    page.button("Undo").click()

    # A copy's key is its own to change.
    page.button("Duplicate").click()
    page.fill(output_key="second")
    expect(notice).to_contain_text("“judge” still writes x.")
    page.button("Undo").click()
    page.button("Undo").click()

    page.select("judge")
    page.fill(id="rate")
    expect(page.node("rate")).to_be_visible()
    expect(page.field("Id")).to_have_value("rate")
    page.page.mouse.click(*page.pane_at(0.03, 0.5))
    for path, name in (
        ('["inputs","topic"]', "subject"),
        ('["mcpServers","docs"]', "wiki"),
    ):
        page.side.locator(f"input[data-path='{path}']").fill(name)
    # Saving commits the name that is still being typed.
    keyboard.press("Control+s")
    expect(page.page.get_by_role("status").first).to_have_text("Saved")
    wanted = project(topic="subject", id_="rate", server="wiki")
    assert json.loads(page.file.read_text()) == wanted[0]
    assert json.loads(Path("canvas.test.json").read_text()) == wanted[2]


def test_completion_takes_only_what_was_chosen_and_a_problem_leads_to_its_text(studio):
    Path("a.md").write_bytes("😀 One\r\n{verdict_reasn} two".encode())
    save("inner.json", canvas(llm("deep", "Use {user_inptu} well.")))
    drawn = canvas(
        seq(
            llm("why", key="verdict_reason"),
            llm("judge", key="verdict"),
            llm("n7", '"é😀"\r\nUse {verdcit} here.', label="Write it"),
            llm("filed", {"file": "a.md"}),
            node("set", "custom", assign={"a": "1", "b": "'😀' + verdict && 2"}),
            subflow("inner", "inner.json"),
            llm("tooled", tools=["exit_loop", "mcp:nowhere"]),
        )
    )
    page = studio(drawn)
    keyboard = page.page.keyboard

    for words, faulty in [
        ("nothing writes verdcit", "{verdcit}"),
        ("filed, a.md", "{verdict_reasn}"),
        ("not valid Python", "&&"),
    ]:
        page.problems.get_by_role("button", name=words).click()
        expect(page.side.locator("u")).to_have_text(faulty)
        expect(page.side.locator("textarea:focus")).to_be_visible()
        assert selected_text(page.page) == faulty
    expect(page.problems).to_contain_text(
        "put it in a “Loop”, or use an “Exit” node", ignore_case=True
    )
    page.problems.get_by_role("button", name="no MCP server").click()
    expect(page.field("Tools 2")).to_be_focused()
    with page.page.context.expect_page() as opening:
        page.problems.get_by_role("button", name="user_inptu").click()
    with opening.value as tab:
        expect(tab.locator("textarea:focus")).to_be_visible()
        tab.wait_for_function("document.activeElement.selectionStart === 4")
        assert selected_text(tab) == "{user_inptu}"

    page.select("set")
    expression = page.field("b")
    for typed, key, wanted in [
        ("verdict", "Enter", "verdict"),
        ("verdict", "Tab", "verdict"),
        ("verdict_", "Enter", "verdict_reason"),
    ]:
        expression.fill(typed)
        expect(page.side.get_by_role("button", name="verdict_reason")).to_be_visible()
        keyboard.press(key)
        expect(expression).to_have_value(wanted)

    page.select("n7")
    prompt = page.field("Instruction")
    prompt.fill("{verdict")
    expect(page.side.get_by_role("button", name="verdict", pressed=True)).to_have_text(
        "verdict"
    )
    prompt.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(prompt).to_have_value("{verdict")
    keyboard.type("\n the verdict\n")
    expect(prompt).to_have_value("{verdict} the verdict\n")
