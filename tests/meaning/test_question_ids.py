"""An answer that names its question can never be taken for a later one."""

import pytest

import canvasc
from canvasc.run.answers import AnswerRefused

from ..cli.processes import save
from ..support.canvases import canvas, human, llm, loop, node, par, seq
from ..support.model_server import Reply

ASK = human("ask", "Keep it?", "ok")
FAIL = node("fail", "custom", function="steps.py:fail_once")
CHOOSER = llm(
    "chooser",
    tools=["google.adk.tools:get_user_choice"],
    modelConfig={"model": "gemini-3-flash"},
)
CANVASES = {
    "loop": canvas(loop(ASK, maxIterations=2)),
    "two places": canvas(
        par(seq("shared", id_="left"), seq("shared", id_="right")),
        human("shared", "Go?"),
    ),
    "retry": canvas(seq(ASK, FAIL, retry=2)),
    "repeated call id": canvas(CHOOSER),
}
STEPS = """
calls = []
def fail_once(state):
    calls.append(1)
    assert len(calls) > 1
"""


@pytest.mark.parametrize("kind", CANVASES)
def test_each_question_has_an_id_of_its_own(kind, tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "new_id", lambda prefix: f"{prefix}0")
    models.script(chooser=[Reply("Which?", "get_user_choice", {"options": ["A"]})] * 2)
    save("steps.py", STEPS)
    with canvasc.load(save("canvas.json", CANVASES[kind])) as workflow:
        runner = workflow.runner()
        result = runner.invoke("Hi")
        first = {"answer": "A", "question": result.questions[0].id}
        (second,) = runner.resume(result.run_id, **first).questions
        with pytest.raises(AnswerRefused, match="it has been answered"):
            runner.resume(result.run_id, **first)
        assert not runner.resume(
            result.run_id, answer="A", question=second.id
        ).questions
