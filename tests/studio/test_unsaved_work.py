"""These tests check that no edit is lost, whatever happens to a tab, a file or the server."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..cli.processes import save
from ..support.canvases import canvas, llm, loop, seq, subflow
from .browser import new_window, opened, served

NO_STORAGE = """
for (const name of ["localStorage", "sessionStorage"])
  Object.defineProperty(window, name, { get() { throw new Error("denied"); } });
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def says(page, text):
    expect(page.page.get_by_role("alert").filter(has_text=text).first).to_be_visible()


def has_status(page, status):
    expect(page.page.get_by_role("status").first).to_have_text(status)


def kept_by_server(page, text):
    """Waits, at the end of a `with`, until the server has a draft with this text."""
    return page.page.expect_response(
        lambda r: "keep-draft" in r.url and text in r.request.post_data
    )


def config_of(drawn, id_):
    return next(n["data"]["config"] for n in drawn["nodes"] if n["id"] == id_)


def test_half_typed_text_outlasts_a_reload_and_a_restart_and_is_never_called_saved(
    window,
):
    save("canvas.json", canvas(loop(llm("a", extra={"n": 1}), maxIterations=3)))
    first_server = served("canvas.json")
    address = first_server.__enter__()
    with opened(window, address, "canvas.json") as page:
        try:
            page.select("a")
            page.field("extra").fill('{"n": [1,')
            has_status(page, "Unsaved changes")
            page.select("again")
            page.field("Max iterations").fill("1e")
            page.field("Id").fill("rounds")
            page.page.reload()
            says(page, "is restored")
            expect(page.field("Id")).to_have_value("rounds")
            expect(page.field("Max iterations")).to_have_value("1e")

            page.button("Build").click()
            says(page, "“extra” of a is unfinished")
            expect(page.field("extra")).to_have_value('{"n": [1,')
            expect(page.field("extra")).to_be_focused()
            has_status(page, "Unsaved changes")
            assert not Path("generated").exists()
        finally:
            first_server.__exit__(None, None, None)

        # Whatever takes the port now must not learn the token from the page.
        token = address.partition("token=")[2]
        with page.page.expect_request("**/api/version?*") as poll:
            page.field("extra").fill('{"n": [1, 2]}')
        assert token not in f"{poll.value.url} {poll.value.headers}"
        says(page, "kept as a draft")
        with served("canvas.json") as again:
            assert again == address
            page.select("rounds")
            page.field("Max iterations").fill("12345678901234567890")
            page.field("Id").fill("last")
            page.page.keyboard.press("Control+s")
            has_status(page, "Saved")
            saved = json.loads(page.file.read_text())
            assert config_of(saved, "last")["maxIterations"] == 12345678901234567890
            assert config_of(saved, "a")["extra"] == {"n": [1, 2]}
            page.page.reload()
            has_status(page, "Saved")
            expect(page.page.get_by_role("alert")).to_have_count(0)


def test_each_tabs_draft_is_kept_and_none_overwrites_a_later_file(window):
    save("canvas.json", canvas(llm("a"), name="First"))
    with served("canvas.json") as address:
        with (
            opened(window, address, "canvas.json") as one,
            opened(window, address, "canvas.json") as two,
        ):
            for page, name in ((one, "One"), (two, "Two")):
                with kept_by_server(page, name):
                    page.fill(name=name)
            one.page.reload()
            expect(one.field("Name")).to_have_value("One")
            with kept_by_server(one, "Latest"):
                one.fill(name="Latest")
        save("canvas.json", canvas(llm("a"), name="Theirs"))

        # This is another browser, which has none of the first one's storage, or any.
        with new_window(window.browser) as other:
            other.add_init_script(NO_STORAGE)
            with opened(other, address, "canvas.json") as page:
                says(page, "your restored draft has unsaved changes")
                expect(page.field("Name")).to_have_value("Latest")
                # "Discard that draft" moves up under the pointer after the first click.
                x, y = page.at(page.button("Open theirs"))
                page.page.mouse.click(x, y)
                expect(page.field("Name")).to_have_value("Theirs")
                page.page.mouse.down(click_count=2)
                page.page.mouse.up(click_count=2)
                (copy,) = Path().glob("canvas.json.conflict-*")
                assert "Latest" in copy.read_text()

                page.button("Open that draft").click()
                expect(page.field("Name")).to_have_value("Two")
                saves = []
                page.page.on("request", lambda r: "/save" in r.url and saves.append(r))
                page.button("Save mine").dblclick()
                says(page, "The other version is kept")
                assert ("Two" in page.file.read_text(), len(saves)) == (True, 1)

                with kept_by_server(page, "Unwanted"):
                    page.fill(name="Unwanted")
                page.page.reload()
                page.button("Discard draft").click()
                expect(page.field("Name")).to_have_value("Two")
                has_status(page, "Saved")

                page.page.route("**/api/keep-draft?*", lambda route: route.abort())
                page.fill(name="At risk")
                says(page, "your changes are lost if you close or reload")


def test_a_build_takes_in_prompt_files_and_the_tabs_of_subflows(window):
    rules = Path("parts/rules.md")
    deep = canvas(seq(llm("a", {"file": "rules.md"}, key="x"), llm("b", "Use {x}")))
    save("parts/deep.json", deep)
    save("parts/middle.json", canvas(subflow("deep", "deep.json")))
    save("canvas.json", canvas(subflow("middle", "parts/middle.json"), name="Top"))
    rules.write_text("Be brief.\r\nBe kind.\r\n", "utf-16")
    with (
        served("canvas.json", "-o", "out") as address,
        opened(window, address, "canvas.json") as top,
    ):
        inner = f"{address}&subflow=parts/deep.json"
        with opened(window, inner, "parts/deep.json") as page:
            page.select("a")
            expect(page.field("Instruction")).to_have_value("Be brief.\nBe kind.")
            page.fill(instruction="Be brief.\nSee {user_inpt}")
            expect(page.problems).to_contain_text("user_inpt")
            page.fill(instruction="Be brief.\nBe exact.")
            page.select("b")
            page.field("Form of Instruction").get_by_text("File").click()
            expect(page.field("File of Instruction")).to_have_value("prompts/b.md")
            expect(page.field("Instruction")).to_have_value("Use {x}")
            assert not Path("parts/prompts").exists()

            top.button("Build").dblclick()
            says(top, "Built")
            has_status(page, "Saved")
            assert rules.read_bytes() == "Be brief.\r\nBe exact.\r\n".encode("utf-16")
            assert "Be exact." in "".join(
                map(Path.read_text, Path("out").rglob("*.py"))
            )
            moved = Path("parts/prompts/b.md")
            assert moved.read_text() == "Use {x}\n"

            moved.write_text("Changed elsewhere\n")
            expect(page.field("Instruction")).to_have_value("Changed elsewhere")
            page.fill(instruction="Mine {y}")
            moved.write_text("Theirs\n")
            top.button("Build").click()
            says(top, "prompts/b.md has changed on disk")
            page.button("Save mine").click()
            expect(top.node("middle").get_by_label("Has an error")).to_be_visible()
            (copy,) = Path("parts/prompts").glob("b.md.conflict-*")
            assert (moved.read_text(), copy.read_text()) == ("Mine {y}\n", "Theirs\n")
            page.button("Undo").click()
            page.field("Form of Instruction").get_by_text("Text").click()
            expect(page.field("Instruction")).to_have_value("Changed elsewhere")

            top.fill(name="Renamed")
            page.button("Build").click()
            says(page, "Built")
            assert "Renamed" in top.file.read_text()
            with kept_by_server(page, "Left behind"):
                page.fill(instruction="Left behind")
        top.button("Build").click()
        says(top, "parts/deep.json has a draft")
