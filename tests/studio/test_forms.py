"""Templates that are objects, lists of objects and maps of expressions have their forms."""

from pathlib import Path

from playwright.sync_api import expect

from ..support.canvases import canvas, node, seq


def configs_of(drawn):
    return {entry["id"]: entry["data"].get("config") for entry in drawn["nodes"]}


def test_nested_fields_are_edited_and_the_rest_is_kept(studio):
    messages = [
        {"role": "system", "content": {"file": "rules.md"}},
        {"role": "user", "content": {"jinja": "{{ user_input }}"}},
    ]
    drawn = canvas(
        seq(
            node("find", "retrieve", from_="docs", outputKey="found"),
            node("ask", "llm", messages=messages, outputKey="reply"),
            node("count", "custom", assign={"n": "len(found)"}),
            node("show", "template", template="Hello"),
        ),
        knowledge={"docs": {"files": ["rules.md"]}},
    )
    page = studio(drawn)
    Path("rules.md").write_text("Be brief.")
    wanted = configs_of(drawn)

    page.select("ask")
    expect(page.node("ask")).to_contain_text("Be brief.")
    page.field("Messages 2").get_by_label("Content", exact=True).fill("{{ fo")
    page.page.keyboard.press("End")
    expect(page.field("Messages 2").get_by_role("button", name="found")).to_be_visible()
    page.page.keyboard.press("Enter")
    messages[1]["content"] = {"jinja": "{{ found }}"}
    page.button("Model settings").click()
    page.button("Add to Fallbacks").click()
    page.field("Fallbacks 1").get_by_label("Model", exact=True).fill("openai/gpt-5")
    wanted["ask"]["modelConfig"] = {"fallbacks": [{"model": "openai/gpt-5"}]}

    page.select("find")
    page.button("Add to Knowledge").click()
    page.field("Knowledge 2").fill("more")
    wanted["find"]["from"] = ["docs", "more"]

    page.select("count")
    page.field("n").fill("len(found) + 1")
    wanted["count"]["assign"] = {"n": "len(found) + 1"}

    page.select("show")
    page.button("Jinja").click()
    wanted["show"]["template"] = {"jinja": "Hello"}

    saved = page.saved()
    assert (configs_of(saved), saved["knowledge"]) == (wanted, drawn["knowledge"])
