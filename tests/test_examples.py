"""The examples compile to their goldens, and the output is clean and runs on both runtimes."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from fastapi.encoders import jsonable_encoder
from google.adk.apps import App
from google.adk.cli.utils.graph_serialization import serialize_app_info
from google.genai.types import Part

from .support.canvases import EXAMPLES, PROJECT, plan
from .support.model_server import EXIT, Reply, calling
from .support.running import import_package
from .support.web_server import Reply as WebReply
from .test_docs import blocks, run_lines

SHIM = PROJECT / "compiler" / "canvasc" / "shim"
GOLDENS = PROJECT / "tests" / "goldens"


@pytest.mark.parametrize(
    "command",
    [
        # The packages' shims are copies, so black reads the original in their place.
        [
            "black",
            "--check",
            "--workers=1",
            "--exclude",
            r"/_shim/(?!__init__\.py).+",
            "generated",
            SHIM,
        ],
        ["ruff", "check", "--isolated", "--target-version=py311", "generated"],
        ["mypy", "--strict", "--cache-dir", PROJECT / ".mypy_cache", "generated"],
    ],
    ids=lambda command: " ".join(command[:2]),
)
def test_the_output_passes(command, examples):
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=examples.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_example_is_run_below():
    assert {f"test_{path.stem}" for path in EXAMPLES} <= globals().keys()
    assert {path.stem for path in EXAMPLES} == {p.name for p in GOLDENS.iterdir()}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_compiles_to_its_goldens(path, examples, matches_file):
    package, goldens = examples / path.stem, GOLDENS / path.stem
    own = [*package.glob("[!_]*.py"), package / "requirements.txt"]
    for file in own:
        matches_file(file.read_text("utf-8"), goldens / file.name)
    assert {file.name for file in goldens.iterdir()} == {file.name for file in own}


def test_the_committed_package_is_current():
    command = ["canvasc", "build", "--check", "canvases/haiku.json"]
    subprocess.run([sys.executable, "-m", *command], cwd=PROJECT, check=True)


def test_the_page_on_ci_holds_for_the_examples(examples, monkeypatch):
    monkeypatch.chdir(examples.parent)
    (examples.parent / "canvases").symlink_to(PROJECT / "canvases")
    printed = run_lines(blocks("docs/how-to/ci.md", "sh")[0])
    assert printed.count("100% canvases/") == len([*examples.glob("[!.]*")])


@pytest.fixture
def example(chat_with, examples):
    return lambda name: chat_with(examples / name)


def test_haiku(example, models):
    models.script(muse="frost on a gate")
    result = example("haiku").say("Winter")
    assert models.last("poet").instruction == "Write a haiku on frost on a gate."
    assert (result.state, result.output) == ({"image": "frost on a gate"}, "poet 1")


def test_research_brief(example, models):
    result = example("research_brief").say("Should we move?", max_words=50)
    research = ["Historian 1", "Analyst 1", "Strategist 1"]
    assert models.last("GapFinder").shown == ["Should we move?", *research]
    writer = models.last("Writer")
    assert writer.instruction.startswith(
        "Write a brief of at most 50 words for a busy executive."
    )
    assert writer.instruction.endswith(
        "Strategist 1\n\n## Be frank about\nSkeptic 1\nGapFinder 1"
    )
    assert writer.shown == ["Should we move?"]
    assert (result.state["evidence"], result.state["brief"]) == (
        "Analyst 1",
        result.output,
    )


def test_support_triage(example, models):
    outage = {"category": "technical", "urgency": 5, "summary": "Site is down"}
    models.script(Classifier=[outage, outage | {"category": "other", "urgency": 1}])
    talk = example("support_triage")
    talk.say("Nothing loads!")
    assert models.last("Engineer").instruction.endswith("this: Site is down")
    assert (
        "urgent, at level 5.\n\nBase it on:\nEngineer 1"
        in models.last("Replier").instruction
    )
    result = talk.say("Thanks")
    assert "urgent" not in models.last("Replier").instruction
    assert result.state.keys() == {"company", "ticket", "solution", "reply"}
    assert result.state["solution"] == "Generalist 1"


def test_draft_and_critique(example, models):
    reviews = [{"score": 5, "advice": "Cut it"}, {"score": 9, "advice": "None"}]
    models.script(Critic=reviews)
    result = example("draft_and_critique").say("A toast")
    assert models.last("Writer").instruction.endswith(
        "Writer 1\n\nWhat to improve in it:\nCut it"
    )
    assert models.last("Critic").shown == ["Writer 2"]
    assert result.state == {"good_enough": 8, "draft": "Writer 2", "review": reviews[1]}
    assert result.output == "Writer 2"


def test_model_panel(example, models, monkeypatch):
    monkeypatch.setenv("PANEL_ANTHROPIC_KEY", "panel-key")
    result = example("model_panel").say("Why?")
    answers = [f"{name}Panelist 1" for name in ("Gemini", "Openai", "Claude", "Local")]
    assert models.last("Chair").shown == ["Why?", *answers]
    assert len({call.path for call in models.calls}) == 4
    assert models.last("ClaudePanelist").headers["x-api-key"] == "panel-key"
    assert result.state == {"verdict": "Chair 1"}


@pytest.fixture
def service(web, monkeypatch):
    """The loopback server stands for the web services that the examples call."""
    for name in ("SHOP", "ERP"):
        monkeypatch.setenv(f"{name}_API_URL", web.url)
        monkeypatch.setenv(f"{name}_API_TOKEN", "test-token")
    return web


def test_support_chat(example, models, service):
    service.replies["/customers/C-7/orders/A-1"] = WebReply({"paid": 39.5})
    refund = {"number": "A-1", "amount": 39.5, "reason": "Broken"}
    replies = [
        calling("find_order", number="A-1"),
        calling("refund", **refund),
        "Done.",
    ]
    models.script(Assistant=[*replies, Reply(status=429), "Bye."])
    talk = example("support_chat")
    assert (
        "refund" in talk.say("A-1 is broken", customer_id="C-7").questions["assistant"]
    )
    assert "refunded for 2 years" in models.last("Assistant").instruction
    assert [request.method for request in service.requests] == ["GET"]
    assert "".join(talk.answer("assistant", "yes").said).startswith(
        "Done.\n\nOur policies"
    )
    sent = service.requests[-1]
    assert sent.target == "/customers/C-7/orders/A-1/refunds"
    assert sent.json == {"amount": 39.5, "reason": "Broken"}
    assert sent.headers["Authorization"] == "Bearer test-token"
    assert "".join(talk.say("Thanks").said).startswith("Bye.")
    assert models.last("Assistant").model == "gpt-5-mini"


def test_invoice_job(example, models, service):
    service.replies["/prices/TONER-K"] = WebReply({"price": 55})
    service.replies["/prices/MISC"] = WebReply(status=404)
    lines = [
        {"sku": "TONER-K", "description": "Toner", "quantity": 2, "unit_price": 61},
        {"sku": "MISC", "description": "Handling", "quantity": 1, "unit_price": 8},
    ]
    # A node with `messages` does not tell the model its name.
    models.script(**{"": {"items": lines}})
    pdf = (PROJECT / "canvases/invoice_job/sample.pdf").read_bytes()
    result = example("invoice_job").say(
        [Part.from_bytes(data=pdf, mime_type="application/pdf")]
    )
    assert "Black toner" in models.last("").messages[0]
    assert result.output.splitlines()[4:] == [
        "| TONER-K | Toner | 2 | 61.00 | Too high: 55.00 was agreed |",
        "| MISC | Handling | 1 | 8.00 | Check by hand: the price could not be looked up |",
        "",
        "Total before tax: 130.00",
    ]


def test_sql_assistant(example, models):
    models.script(QueryWriter=["SELECT nme FROM pets", "SELECT name FROM pets"])
    talk = example("sql_assistant")
    result = talk.say("All names", tables="CREATE TABLE pets (name)")
    assert models.last("QueryWriter").instruction.endswith(
        "failed: no such column: nme"
    )
    assert result.output == result.state["query"] == "SELECT name FROM pets"
    assert talk.say("Something impossible").output == "AskForHelp 1"
    assert len(models.calls_of("QueryWriter")) == 2 + 3


def test_translator(example, models):
    models.script(Editor=["Better", EXIT, EXIT])
    talk = example("translator")
    assert talk.say("Hi {name}").output == "Better"
    assert models.last("Editor").shown == ["Original: Hi {name}\nTranslation: Better"]
    result = talk.say("Bye")
    instruction = models.last("FirstDraft").instruction
    assert instruction.endswith(
        "such as {name} as they are.\n\nGlossary:\nLexicographer 1"
    )
    assert (result.output, result.state["glossary"]) == (
        "FirstDraft 2",
        "Lexicographer 2",
    )


def test_investigation(example, models):
    models.script(Analyst=["Further research needed: costs", "It holds."])
    result = example("investigation").say("Is it cheap?")
    assert models.order == ["Researcher", "Analyst"] * 2
    assert models.last("Researcher").instruction.endswith(
        "Further research needed: costs"
    )
    assert (
        result.output
        == "# Findings\n\nResearcher 1\n\nResearcher 2\n\n# Analysis\n\nIt holds."
    )


@pytest.mark.parametrize("is_long", [True, False])
def test_contract_review(example, models, is_long):
    models.script(ToneChecker=[Reply(status=400)] * 2)
    result = example("contract_review").say("Clause. " * (300 if is_long else 3))
    assert ("Summariser 1" in models.last("Reporter").instruction) == is_long
    assert "Risks:\nRiskRater 1" in models.last("Reporter").instruction
    assert result.state["tone_error"].startswith("ToneChecker (node 'tone') failed")
    assert (result.output, models.order.count("Reporter")) == ("Reporter 1", 1)


def test_product_listing(example, models):
    models.script(
        TitleWriter=["T" * 99, "Kettle"], BlurbWriter=["Boils.", "Boils fast."]
    )
    result = example("product_listing").say("A kettle")
    assert (
        models.last("BlurbWriter").shown[-1]
        == "The title has 99 characters; 60 are allowed."
    )
    assert (result.state["problems"], result.output) == ([], "Kettle\n\nBoils fast.")


def test_shop_assistant(example, models):
    models.script(
        FrontDesk=[
            calling("transfer_to_agent", agent_name=name)
            for name in ("Tracking", "Returns")
        ],
        OrderFinder=[calling("find_order", number="a-1002"), {"is_late": True}],
        Returns=calling("PolicyExpert", request="A used lamp?"),
    )
    talk = example("shop_assistant")
    assert (
        talk.say("Where is A-1002? I paid with 4111 1111 1111 1111").output
        == "OrderReporter 1"
    )
    assert '"at the depot"' in models.last("OrderReporter").shown[0]
    assert talk.say("Take it back").output == "Returns 2"
    assert models.last("Returns").results == [{"result": "PolicyExpert 1"}]
    assert "4111" not in repr([call.body for call in models.calls])


def test_data_analyst(example, models, tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE sales AS SELECT 7 AS amount")
    monkeypatch.setenv("ANALYST_DATABASE", str(tmp_path / "shop.db"))
    statements = "DELETE FROM sales", "SELECT amount FROM sales"
    models.script(Analyst=[calling("query", sql=sql) for sql in statements])
    example("data_analyst").say("How much?")
    refused, rows = (
        result["content"][0]["text"] for result in models.last("Analyst").results
    )
    assert "readonly" in refused and rows == "(7,)"


def test_course_builder(example, models):
    lessons = [{"title": title, "level": "beginner"} for title in ("Knots", "Sails")]
    models.script(
        Planner={"lessons": lessons}, Critic=[{"score": 7, "advice": "None"}] * 2
    )
    result = example("course_builder").say("Sailing")
    asked = {call.shown[0] for call in models.calls_of("Writer")}
    assert asked == {"A beginner lesson: Knots", "A beginner lesson: Sails"}
    assert sorted(result.state["lessons"]) == ["Writer 1", "Writer 2"]
    assert json.loads(result.output) == ["Introducer 1", result.state["lessons"]]


def test_press_release(example, models):
    talk = example("press_release")
    assert talk.say("We moved").questions == {"approve": "Writer 1\n\nWhat now?"}
    talk.answer("approve", "revise")
    talk.answer("changes", "Shorter")
    assert models.last("Writer").messages[-1] == "Shorter"
    assert talk.answer("approve", "Publish").output == "Writer 2"


def test_handbook_helper(example, models):
    looking = (
        calling("handbook", query="holiday days"),
        calling("load_memory", query="work"),
    )
    models.script(Helper=["Noted", *looking])
    talk = example("handbook_helper")
    talk.say("I work part-time")
    talk.say("What holiday do I get?")
    found, recalled = models.last("Helper").results
    assert "28 days" in repr(found) and "I work part-time" in repr(recalled)
    assert "user: I work part-time" in "".join(models.last("Helper").messages)


def test_shortener(example, models):
    models.script(Shortener=["Still too long", "Short"])
    talk = example("shortener")
    assert talk.say("Far, far too long", limit=11).output == "Short"
    assert talk.say("Fits").output == "Fits"
    models.script(Shortener=["Still too long"] * 3)
    assert talk.say("Far, far too long").output == "Headliner 1"


def test_interview_practice(example, models):
    models.script(Practice_user=["List questions", "TASK_DONE"])
    result = example("interview_practice").say("Baker")
    assert models.last("Practice_specifier").instruction.endswith(
        "45 minutes for this job: Baker"
    )
    assert result.output == result.state["guide"] == "Practice_assistant 1"


def test_design_review(example, models):
    questions = {"": False, "Are tokens logged?": True}
    models.script(
        Chair=[
            {"is_settled": done, "security_question": q}
            for q, done in questions.items()
        ]
    )
    example("design_review").say("A cache")
    (expert,) = models.calls_of("SecurityExpert")
    assert expert.shown == [
        "A cache",
        "A security expert has joined, to answer this: Are tokens logged?",
    ]
    assert models.last("Secretary").instruction.endswith(
        '"content": "SecurityExpert 1"}]'
    )


def test_launch_plan(example, models):
    models.script(
        Team_planner=plan(
            rivals="researcher", price="accountant rivals", advert="writers price"
        ),
        Team_coordinator=[
            {"worker": w} for w in ("researcher", "accountant", "writers")
        ],
    )
    result = example("launch_plan").say("A kettle")
    assert "Researcher 1" in models.last("Accountant").messages[-1]
    assert result.state["plan_subtasks"][-1]["result"] == "Writers_assistant 3"
    assert result.output == "Team_composer 1"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_adk_web_can_show_it(path, examples):
    root = import_package(examples / path.stem).root_agent
    shown = jsonable_encoder(serialize_app_info(App(name="app", root_agent=root)))
    assert root.name in json.dumps(shown)
