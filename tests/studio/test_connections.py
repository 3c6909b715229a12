"""Gestures in a real browser leave the steps connected as the user would expect."""

from playwright.sync_api import expect

from ..support.canvases import arrows, canvas, if_, llm, seq
from .test_gestures import paths_in


def middle_between(page, source, target):
    (x, top), (_, bottom) = page.at(source, y=1), page.at(target, y=0)
    return x, (top + bottom) / 2


def pick(page, query):
    picker = page.page.get_by_role("dialog", name="Add a node")
    picker.get_by_label("Search nodes").fill(query)
    page.page.keyboard.press("Enter")
    expect(picker).to_be_hidden()


def test_a_chain_stays_whole_as_steps_are_renamed_deleted_and_inserted(studio):
    page = studio(canvas(llm("a"), llm("b"), llm("c"), edges=arrows("a>b b>c")))
    keyboard = page.page.keyboard

    page.select("b")
    page.field("Id").fill("middle")
    keyboard.press("Enter")
    expect(page.node("middle")).to_be_visible()
    keyboard.press("Backspace")
    expect(page.field("Id")).to_have_value("middl")
    keyboard.type("e")
    assert paths_in(page.saved())["a"] == {"middle", "c"}

    page.select("middle")
    keyboard.press("Delete")
    assert paths_in(page.saved()) == {"a": {"c"}, "c": set()}

    page.page.mouse.move(*middle_between(page, "a", "c"))
    page.button("Insert a step").click()
    pick(page, "swit")
    expect(page.handle("switch", "case:default")).to_be_visible()
    assert paths_in(page.saved())["a"] == {"switch", "c"}
    expect(page.problems).not_to_contain_text("ORPHAN_NODE")

    page.button("Undo").dblclick()
    expect(page.node("middle")).to_be_visible()
    page.button("Placeholder").dblclick()
    assert len(page.saved()["nodes"]) == 4


def test_branches_and_fan_outs_keep_the_order_of_a_container(studio):
    steps = seq(if_("user_input", id_="if"), llm("last"))
    page = studio(canvas(steps, llm("x"), edges=arrows("if>x:true")))

    page.connect("if", "false", "last")
    paths = paths_in(page.saved())
    assert (paths["if:true"], paths["if:false"]) == ({"x", "last"}, {"last"})

    for x in (0.1, 0.9):
        page.drag(page.at(page.handle("last")), page.pane_at(x, 0.95))
        pick(page, "placeholder")
    drawn = page.saved()
    paths = paths_in(drawn)
    assert drawn["nodes"][0]["data"]["children"] == ["if", "last"]
    assert paths["last"] == {"noop", "noop_2"}
    assert paths["noop"] == paths["noop_2"] == set()
