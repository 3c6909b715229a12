"""The examples' committed output: it is current, it is clean, and it runs on both runtimes."""

import subprocess
import sys

import pytest

from .support.canvases import PROJECT
from .support.model_server import EXIT, Reply

CANVASES = sorted(path.relative_to(PROJECT) for path in PROJECT.glob("canvases/*.json"))


@pytest.mark.parametrize(
    "command",
    [
        ["canvasc", "check", "--strict", *CANVASES],
        ["canvasc", "build", "--check", *CANVASES],
        ["black", "--check", "generated"],
        ["ruff", "check", "--isolated", "--target-version=py311", "generated"],
        ["mypy", "--strict", "generated"],
    ],
    ids=lambda command: " ".join(command[:2]),
)
def test_the_committed_output_passes(command):
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=PROJECT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_example_is_run_below():
    assert {f"test_{path.stem}" for path in CANVASES} <= globals().keys()
    assert {path.stem for path in CANVASES} == {
        p.name for p in PROJECT.glob("generated/*")
    }


@pytest.fixture
def example(chat_with):
    return lambda name: chat_with(PROJECT / "generated" / name)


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
    assert sorted(result.state.values()) == sorted([*answers, "Chair 1"])


@pytest.mark.parametrize(
    ("kind", "amount", "answer"),
    [
        ("meal", 20.5, "Your claim of 20.5 is approved."),
        ("hotel", 240.5, "Your claim of 240.5 needs a manager's approval."),
        ("meal", 99.5, "Refuse 1"),
    ],
)
def test_expense_approval(example, models, kind, amount, answer):
    models.script(ClaimReader={"expenses": [{"kind": kind, "amount": amount}]})
    result = example("expense_approval").say("My claim")
    assert (result.state["total"], result.output) == (amount, answer)
    refusals = [
        call.instruction.partition(": ")[2] for call in models.calls_of("Refuse")
    ]
    assert refusals == ['["meal of 99.50 is over its cap of 60"]'] * (amount == 99.5)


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
    assert result.output == "# Findings\n\nResearcher 2\n\n# Analysis\n\nIt holds."


@pytest.mark.parametrize("is_long", [True, False])
def test_contract_review(example, models, is_long):
    models.script(ToneChecker=[Reply(status=400)] * 2)
    result = example("contract_review").say("Clause. " * (300 if is_long else 3))
    shown = ["ClauseFinder 1", "RiskRater 1", *["Summariser 1"] * is_long]
    assert models.last("Reporter").shown[1:] == shown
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
