"""The docs' examples are run, and their links lead somewhere."""

import re
import shlex
from functools import partial
from pathlib import Path

import click
import pytest

from canvasc.cli import canvasc
from canvasc.compiler.checking import check_canvas
from canvasc.compiler.diagnostics.render import render
from canvasc.compiler.ir.dump import dump
from canvasc.compiler.lower.module import lower

from .cli.processes import call, document, save
from .support.canvases import PROJECT, codes, compiled, diagnostics
from .support.model_server import calling
from .support.preparations import run_python_instead
from .support.running import Chat
from .support.web_server import Reply

PAGES = [
    page
    for pattern in ("*.md", "docs/**/*.md", "canvases/**/README.md")
    for page in sorted(PROJECT.glob(pattern))
]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (PROJECT / page).read_text("utf-8"), re.DOTALL
    )


def run_lines(script):
    for line in script.splitlines():
        program, *words = shlex.split(line, comments=True)
        done = call(*words)
        assert (program, done.returncode) == ("canvasc", 0)
    return done.stdout


def test_the_page_on_running(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("canvases").symlink_to(PROJECT / "canvases")
    assert "BillingSpecialist" in run_lines(blocks("docs/how-to/running.md", "sh")[0])
    run_lines(blocks("docs/how-to/running.md", "sh")[1])
    assert "forked: from winter" in run_lines(blocks("docs/how-to/running.md", "sh")[2])
    assert "from poet" in run_lines(blocks("docs/how-to/running.md", "sh")[3])
    replies = save("replies.json", blocks("docs/reference/mocks.md", "json")[0])
    words = ["canvases/support_triage.json", "Hi", "--replies", replies, "--mock"]
    assert document("run", *words)["state"]["solution"] == "Reset the password."


@pytest.mark.parametrize(
    ("page", "form"),
    [("how-to/batches.md", "csv"), ("reference/batch-data.md", "jsonl")],
)
def test_the_page_on_batches(page, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("canvases").symlink_to(PROJECT / "canvases")
    save(f"topics.{form}", blocks(f"docs/{page}", form)[0])
    run_lines(
        blocks("docs/how-to/batches.md", "sh")[0].replace(
            "topics.csv", f"topics.{form}"
        )
    )
    results = Path("results.csv").read_text("utf-8")
    assert results.count(",finished,") == 2 and '""max_words"": 150' in results


def test_the_page_on_the_python_api(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("canvases").symlink_to(PROJECT / "canvases")
    examples, outputs = (
        blocks("docs/reference/python-api.md", x) for x in ("python", "text")
    )
    for code, output in zip(examples, outputs, strict=True):
        exec(code, {})  # noqa: S102 - the page is ours
        assert capsys.readouterr().out == output


def test_the_page_on_the_scheduler(tmp_path, models):
    packages = PROJECT / "generated"
    done = [
        call(cwd=tmp_path, prepare=partial(run_python_instead, code, packages))
        for code in blocks("docs/reference/scheduler.md", "python")
    ]
    printed = ["muse muse 2\npoet poet 2\n", "poems Haiku 2\n", ""]
    assert [(each.returncode, each.stdout) for each in done] == [
        (0, x) for x in printed
    ]


def test_the_readme_shows_real_files():
    (drawn,), (code,), (message,) = (
        blocks("README.md", x) for x in ("json", "python", "text")
    )
    assert drawn == (PROJECT / "canvases/haiku.json").read_text()
    assert code in (PROJECT / "generated/haiku/agent.py").read_text()
    assert message == (PROJECT / "tests/faulty/set_on_one_branch.txt").read_text()


def test_the_readmes_commands_make_an_agent(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    run_lines(blocks("README.md", "sh")[1])
    assert (
        Chat(tmp_path / "generated/my_workflow").say(audience="a child").output
        == "edit 1"
    )
    assert models.last("draft").instruction.endswith("for a child.")


def test_the_tutorial(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    page = "docs/tutorial.md"
    drawn, scenarios = blocks(page, "json")
    checking, mocking, testing, building, calling_a_model, _ = blocks(page, "sh")
    error, steps, results = blocks(page, "text")

    save("desk.json", drawn)
    assert call(*checking.split()[1:]).stderr == error
    save("desk.json", drawn.replace("{facts}", "{facts?}"))
    assert without_seconds(steps) in without_seconds(run_lines(mocking))
    save("desk.test.json", scenarios)
    assert run_lines(testing) == results
    run_lines(building)
    assert blocks(page, "python")[0] in Path("generated/desk/agent.py").read_text()
    assert run_lines(calling_a_model) == "reply 1\n"


def without_seconds(table):
    return re.sub(r"\d+\.\d\d +", "", table)


def test_the_page_on_saving_money(monkeypatch):
    monkeypatch.chdir(PROJECT)
    page = "docs/how-to/saving-money.md"
    done = call(*blocks(page, "sh")[0].split()[1:])
    assert done.stderr.startswith(blocks(page, "text")[0])


def test_the_page_of_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("canvases").symlink_to(PROJECT / "canvases")
    assert "Invoice check" in run_lines(blocks("canvases/README.md", "sh")[0])
    text = Path("canvases/README.md").read_text("utf-8")
    names = {path.name.split(".")[0] for path in Path("canvases").glob("*.json")}
    assert set(re.findall(r"\]\((\w+)\.json\)", text)) == names


def test_the_formats_examples_are_clean_and_run(run):
    steps = "".join(blocks("docs/reference/canvas-format.md", "python"))
    examples = [
        text.encode() for text in blocks("docs/reference/canvas-format.md", "json")
    ]
    assert [codes(example, {"steps.py": steps}) for example in examples] == [[]] * 7
    outputs = [run(example, {"steps.py": steps}).output for example in examples]
    assert outputs == [
        "write 3",
        "Tea, Cake, total 7",
        "\n\nAnything else?",
        "reply 1",
        "title 1",
        "That is 1 words.",
        '{"names": "tea, pot", "gross": 30.0}',
    ]


def test_the_examples_of_requests(build, models, web, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-for-the-shop")
    web.replies["/orders/A-17"] = Reply({"state": "sent"})
    models.script(help=[calling("find_order", number=5), "It is on its way."])
    for text in (
        blocks("docs/reference/http.md", "json")[0],
        blocks("docs/reference/tools.md", "json")[1],
    ):
        Chat(build(text.replace("https://shop.example.com", web.url).encode())).say()
    assert models.last("reply").instruction.endswith("the order is sent.")
    targets = [request.target for request in web.requests]
    assert targets == ["/orders/A-17?expand=shipping", "/orders/5?detail=brief"]


def test_the_page_on_tools(run, models):
    (steps,), (drawn, _) = (
        blocks("docs/reference/tools.md", x) for x in ("python", "json")
    )
    models.script(
        clerk=[
            calling("stock_of", item="nails"),
            calling("transfer_to_agent", agent_name="buyer"),
        ]
    )
    assert run(drawn.encode(), {"steps.py": steps}).output == "buyer 1"
    assert models.last("buyer").instruction.endswith("In stock: 12")
    assert models.last("clerk").system.endswith("Be brief.")


def test_the_page_on_maps_and_people(build, chat_with):
    talk = chat_with(build(blocks("docs/reference/nesting.md", "json")[0].encode()))
    assert talk.say().questions["pick"].startswith("Use these?")
    assert talk.answer("pick", "Yes").state["verdict"] == "yes"


def test_the_canvas_that_the_architecture_follows(run):
    page = "docs/architecture.md"
    drawn, code = blocks(page, "json")[0], blocks(page, "python")[0]
    _, error, outline = blocks(page, "text")
    (fault,) = diagnostics(drawn.replace("summary?", "summary").encode())
    assert render(fault).startswith(error)
    lines = dump(lower(check_canvas(drawn.encode(), "", {}.get).analysis)).splitlines()
    assert [line for line in lines if "(node " in line] == outline.splitlines()
    assert code in compiled(drawn.encode()).files["agent.py"]
    assert run(drawn.encode()).output == "answer 1"


def test_the_page_on_teams(graph_chat, models):
    graph_chat(blocks("docs/reference/teams.md", "json")[0].encode()).say("Pie")
    assert models.last("critic").shown == ["Pie", "Say what you think of the menu."]


def test_the_page_on_testing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("support_triage.json", (PROJECT / "canvases/support_triage.json").read_text())
    save("support_triage.test.json", blocks("docs/how-to/testing.md", "json")[0])
    running, saving = blocks("docs/how-to/testing.md", "sh")
    assert run_lines(running) == blocks("docs/how-to/testing.md", "text")[0]
    assert "4 passed" in run_lines(saving)
    save("support_triage.test.json", blocks("docs/how-to/testing.md", "json")[1])
    assert "2 passed" in run_lines(running)


def test_the_page_on_importing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(
        "greeter/root_agent.yaml", blocks("docs/reference/importing-adk.md", "yaml")[0]
    )
    assert (
        call("import", "greeter", "-o", "greeter.json").stderr
        == blocks("docs/reference/importing-adk.md", "text")[0]
    )
    Path("greeter.json").unlink()
    assert (
        run_lines(blocks("docs/reference/importing-adk.md", "sh")[0])
        == "Mock reply 1 from Greeter.\n"
    )


def test_the_manual_lists_every_page():
    index = (PROJECT / "docs/README.md").read_text("utf-8")
    pages = [
        page.relative_to(PROJECT / "docs") for page in PROJECT.glob("docs/**/*.md")
    ]
    unlisted = [page for page in pages if f"({page.as_posix()})" not in index]
    assert unlisted == [Path("README.md")]


def test_the_manual_has_every_option():
    manual = "".join(page.read_text("utf-8") for page in PROJECT.glob("docs/**/*.md"))
    mentioned = set(re.findall(r"(?<![\w-])--?[a-z-]+", manual))
    for name in canvasc.commands:
        _, command, _ = canvasc.resolve_command(click.Context(canvasc), [name])
        for option in command.params:
            if isinstance(option, click.Option):
                assert mentioned & {*option.opts, *option.secondary_opts}, option


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(
        r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            plain = (re.sub(r"[^\w -]", "", heading.lower()) for heading in headings)
            assert anchor in [heading.replace(" ", "-") for heading in plain]
