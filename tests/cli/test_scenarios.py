"""`canvasc test`, its pytest plug-in, and `runs --save-test`."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ..meaning.test_mcp import FILES, STDIO
from ..support.canvases import (
    arrows,
    canvas,
    each,
    human,
    if_,
    llm,
    loop,
    node,
    par,
    record,
    seq,
)
from ..support.model_server import Reply, calling
from .processes import call, save

pytestmark = pytest.mark.usefixtures("canvasc")

STEPS = """
def stock(item: str, tool_context):
    with open("log", "a") as log:
        print(item, file=log)
    tool_context.state["left"] = 3
    return {"count": 3}
"""
DESK = canvas(
    seq(
        llm("sort", key="kind"),
        if_(
            "kind == 'refund'",
            seq(human("ask", "Refund?", "ok", choices=["yes", "no"]), id_="refund"),
        ),
        llm("reply", "It is a {kind}.", tools=["steps.py:stock"], outputs=["left"]),
    )
)
QUESTION = {"message": "Hi", "replies": {"sort": ["question"], "reply": ["Sure"]}}
STOCK = {
    "sort": ["question"],
    "reply": [{"tool": "stock", "args": {"item": "tea"}}, "Sure"],
}


@pytest.fixture(autouse=True)
def desk(canvasc):
    save("steps.py", STEPS), save("c.json", DESK)


def tried(*scenarios, words=()):
    save("c.test.json", json.dumps({"scenarios": scenarios}, indent=1))
    return call("test", *words)


@pytest.mark.parametrize(
    ("scenario", "said"),
    [
        (
            {"expect": {"path": ["sort"]}},
            "the path differs\n       expected: sort\n         actual: sort -> reply",
        ),
        ({"expect": {"notRun": ["main"]}}, "`main` ran, and should not have"),
        ({"expect": {"notRun": ["choice"]}}, "`choice` ran"),
        (
            {"expect": {"state": {"kind": None}}},
            'expected: null\n         actual: "question"',
        ),
        ({"expect": {"state": {"ok": "yes"}}}, "actual: (unset)"),
        (
            {"replies": STOCK | {"reply": [{"tool": "stok"}, "Sure"]}},
            "`reply` has no tool `stok`",
        ),
        (
            {
                "replies": STOCK | {"reply": [{"tool": "stock"}, "Sure"]},
                "toolResults": {"stock": [1]},
            },
            "result 1 of `stock` was never used",
        ),
        (
            {
                "replies": STOCK,
                "toolResults": {"stock": [['a "b"\n']]},
                "expect": {"prompts": {"reply": {"notContains": 'a "b"\n'}}},
            },
            "has this text",
        ),
        ({"expect": {"output": ""}}, "the output differs"),
        ({"expect": {"outputContains": "No"}}, "the output lacks this text"),
        (
            {"expect": {"prompts": {"reply": {"contains": "a refund"}}}},
            "actual: It is a question.",
        ),
        ({"expect": {"prompts": {"reply": {"notContains": "Hi"}}}}, "has this text"),
        (
            {"expect": {"prompts": {"reply": [{"call": 2, "notContains": "x"}]}}},
            "expected: call 2",
        ),
        ({"expect": {"failure": True}}, "the run did not fail"),
        ({"expect": {"waitsAt": "ask"}}, "the run does not wait there"),
        ({"replies": {"sort": [{"error": "down"}]}}, "the run failed\n"),
        (
            {"replies": {"sort": [""]}, "expect": {"failure": "down"}},
            "for another reason",
        ),
        (
            {"replies": {"sort": ["question"]}, "expect": {"failure": True}},
            "call 1 of `reply` has no scripted reply",
        ),
        (
            {"replies": {"sort": ["question"] * 2, "reply": ["Sure"]}},
            "reply 2 of `sort` was never used",
        ),
        (
            {"replies": {"sort": ["refund"]}},
            '`ask` has no scripted answer to "Refund?"',
        ),
        (
            {"replies": {"sort": ["refund"]}, "answers": {"ask": "maybe"}},
            "`maybe` is not an answer",
        ),
        ({"answers": {"ask": "yes"}}, "answer 1 of `ask` was never used"),
        ({"toolResults": {"stock": [1]}}, "result 1 of `stock` was never used"),
        (
            {"replies": STOCK, "toolResults": {"stock": []}},
            "call 1 of `stock` has no scripted result",
        ),
    ],
)
def test_each_check_can_fail(scenario, said, models):
    done = tried(QUESTION | scenario)
    assert (done.returncode, models.calls) == (1, [])
    assert "FAIL c.test.json: scenario 1 (bsp, adk)" in done.stdout
    assert said in done.stdout and "path taken: " in done.stdout


@pytest.mark.parametrize(
    ("scenario", "said"),
    [
        ({"expect": {"notRun": ["aks"]}}, "did you mean `ask`?"),
        ({"expect": {"colour": "red"}}, "error[UNKNOWN_FIELD]"),
        ({"expect": {"prompts": {"reply": {}}}}, "this checks nothing"),
        ({"expect": {"state": {"knid": None}}}, "there is no key `knid`"),
        ({"replies": {"sort": [3]}}, "this is not a reply"),
        ({"toolResults": {"stock": [{"raises": 3}]}}, "this is not a tool's result"),
        ({"toolResults": {"stock": [{"writes": {}}]}}, "this is not a tool's result"),
        ({"expect": {"state": {"temp:a": None}}}, "is dropped when the run ends"),
    ],
)
def test_a_mistake_in_the_file_is_an_error_with_its_place(scenario, said):
    done = tried(QUESTION | scenario)
    assert (
        done.returncode == 1
        and said in done.stderr
        and "--> c.test.json:" in done.stderr
    )


def test_a_tool_runs_unless_it_has_a_result():
    scripted = {"stock": [{"returns": {"count": 9}, "writes": {"left": 9}}]}
    done = tried(
        {
            "replies": STOCK,
            "toolResults": scripted,
            "expect": {
                "state": {"left": 9},
                "prompts": {"reply": {"contains": '"count": 9'}},
            },
        },
        {
            "replies": STOCK,
            "toolResults": {"stock": [{"raises": "shut"}]},
            "allowUnused": True,
            "expect": {"failure": "`stock` raised"},
        },
        {"replies": STOCK, "runtimes": ["adk"], "expect": {"state": {"left": 3}}},
    )
    assert (done.returncode, Path("log").read_text()) == (0, "tea\n")


def test_coverage_its_floor_and_its_picture():
    done = tried(QUESTION, words=["c.json", "--fail-under", "61", "--graph", "c.mmd"])
    assert done.returncode == 1 and "coverage is 60%, under 61%" in done.stderr
    assert (
        "2/3 nodes, 1/2 branches\n     never run: `ask`\n     never taken: `choice` goes to `refund`"
        in done.stdout
    )
    assert 'n2 -->|"true<br>(never taken)"| n4' in Path("c.mmd").read_text()
    refund = {
        "replies": {"sort": ["refund"], "reply": ["Done"]},
        "answers": {"ask": ["Yes"]},
    }
    assert tried(QUESTION, refund, words=["--fail-under", "100"]).returncode == 0


def test_a_scenario_that_fails_covers_nothing():
    wrong = {
        "replies": {"sort": ["refund"], "reply": ["Done"]},
        "answers": {"ask": ["Yes"]},
        "expect": {"output": "Something else"},
    }
    done = tried(QUESTION, wrong, words=["--fail-under", "61", "--graph", "c.mmd"])
    assert "2 passed, 2 failed; coverage 60%" in done.stdout
    assert "coverage is 60%, under 61%" in done.stderr
    assert "(never taken)" in Path("c.mmd").read_text()


def test_a_scenario_that_fails_on_one_runtime_covers_nothing():
    # The scenario's package is imported afresh, so the count is kept in a file.
    once = "def once(state):\n    open('ran', 'x').close()"
    save("steps.py", once)
    save("c.json", canvas(node("step", "custom", function="steps.py:once")))
    assert "1 passed, 1 failed; coverage 0%" in tried({"message": "Hi"}).stdout


def test_loop_edges_are_branches_and_retries_do_not_wait():
    edges = arrows("a>b")
    edges.append(
        {
            "source": "a",
            "target": "a",
            "type": "loop",
            "data": {"condition": "k == 'again'"},
        }
    )
    save("c.json", canvas(llm("a", key="k"), llm("b"), edges=edges))
    done = tried({"replies": {"a": [*[{"error": 503}] * 4, "ok"], "b": ["b"]}})
    assert done.returncode == 0 and "never taken: `a` goes back to `a`" in done.stdout


def test_junit_and_annotations():
    bad = QUESTION | {"name": "a: <b>\x1b, 5%", "expect": {"output": "No"}}
    done = tried(
        QUESTION,
        bad,
        words=["--junit", "out/r.xml", "--format", "github", "--runtime", "bsp"],
    )
    root = ElementTree.parse("out/r.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert 'expected: "No"' in root.find(".//failure").text
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("::"))
    number = (
        Path("c.test.json").read_text().splitlines().index('    "output": "No"') + 1
    )
    assert line.startswith(
        f"::error file=c.test.json,line={number},title=a%3A <b>\\x1b%2C 5%25 (bsp)::"
    )


def test_build_and_check_annotate_and_pass_over_scenario_files(canvasc):
    save("c.test.json", "{}"), save("d.json", canvas(llm("a", "{x}")))
    done = canvasc(
        "check", "c.json", "c.test.json", "d.json", "--strict", "--format", "github"
    )
    assert (
        done.stdout.startswith("::warning file=d.json,line=1,col=")
        and done.stdout.count("\n") == 1
    )
    assert (
        "::error file=c.json,title=Stale output::"
        in canvasc("build", "--check", "c.json", "--format", "github").stdout
    )


def test_no_scenarios_is_a_failure():
    assert "there is no NAME.test.json" in call("test").stderr
    assert tried(QUESTION, words=["-k", "nothing"]).returncode == 1


def test_pytest_collects_scenarios_and_is_otherwise_left_alone():
    save(
        "test_other.py",
        "import sys\ndef test(): assert not {'google.adk', 'canvasc.cli'} & sys.modules.keys()",
    )
    save("jest.test.json", {"scenarios": []})
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"]
    command += ["-p", "no:schemathesis"]
    assert b"1 passed" in subprocess.check_output(command)
    save(
        "c.test.json",
        {"scenarios": [QUESTION, QUESTION | {"expect": {"output": "No"}}]},
    )
    said = subprocess.run(
        [*command, "c.test.json"], capture_output=True, text=True, check=False
    ).stdout
    assert "2 failed, 2 passed" in said and 'actual: "Sure"' in said


def saved_and_replayed(models, file="c.test.json"):
    assert call("runs", "r", "--save-test", file).returncode == 0
    models.reset()
    done = call("test", file)
    assert (done.returncode, models.calls) == (0, []), done.stdout
    return json.loads(Path(file).read_text())["scenarios"][-1]


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_a_real_run_is_saved_with_its_tools_and_answers(models, runtime):
    tried(QUESTION)
    models.script(
        sort=[Reply(status=503), "refund"], reply=calling("stock", item="tea")
    )
    call("run", "c.json", "Hi", "--run-id", "r", "--runtime", runtime)
    call("resume", "r", "--answer", "YES")
    scenario = saved_and_replayed(models)
    assert scenario["replies"]["sort"] == [{"error": 503}, "refund"]
    assert scenario["answers"] == {"ask": ["yes"]}
    assert scenario["expect"]["state"] == {"kind": "refund", "ok": "yes", "left": 3}
    assert Path("log").read_text() == "tea\n"
    assert "already" in call("runs", "r", "--save-test", "c.test.json").stderr
    assert len(json.loads(Path("c.test.json").read_text())["scenarios"]) == 2


@pytest.mark.parametrize("runtime", ["bsp", "adk"])
def test_replies_are_saved_by_element_whatever_their_timing(models, runtime):
    models.script(a=Reply("slow", delay=0.3))
    save(
        "c.json",
        canvas(
            loop(
                each("[1, 2, 3]", llm("a", context="auto"), outputKey="all"),
                maxIterations=2,
            )
        ),
    )
    call("run", "c.json", "Hi", "--run-id", "r", "--runtime", runtime)
    assert (
        len(saved_and_replayed(models, "tests/other.test.json")["replies"]["a"]) == 12
    )


@pytest.mark.parametrize(
    "replies", [["{}", "no JSON"], [Reply(status=400)], [Reply("x", finish="SAFETY")]]
)
def test_a_failed_run_is_saved_as_a_failure(models, replies):
    models.script(a=replies)
    save(
        "c.json",
        canvas(
            par(llm("a", outputSchema=record(n="integer")), seq(llm("b"), llm("c")))
        ),
    )
    call("run", "c.json", "Hi", "--run-id", "r")
    assert saved_and_replayed(models)["expect"]["failure"].startswith("a failed")


def test_a_saved_run_needs_no_mcp_server(models, monkeypatch):
    for name, text in FILES.items():
        save(name, text)
    monkeypatch.setenv("TEST_TOKEN", "hunter2")
    models.script(a=[calling("credentials"), calling("made_up")])
    save(
        "c.json",
        canvas(
            seq(llm("a", tools=["mcp:s"]), node("z", "noop")), mcpServers={"s": STDIO}
        ),
    )
    call("run", "c.json", "Hi", "--run-id", "r")
    monkeypatch.delenv("TEST_TOKEN")
    assert list(saved_and_replayed(models)["toolResults"]) == ["credentials", "made_up"]


def test_a_mock_run_is_saved(models):
    call("run", "c.json", "Hi", "--run-id", "r", "--mock")
    assert saved_and_replayed(models)["mock"]


KIT = """
from google.adk.tools import FunctionTool
from google.adk.tools.base_toolset import BaseToolset

def pay(amount: int, tool_context):
    print(amount, file=open("log", "a"), flush=True)
    tool_context.actions.skip_summarization = True
    return "Paid"

class Kit(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return [FunctionTool(pay)]

kit = Kit()
"""


def test_a_toolsets_tool_is_saved_with_the_bad_calls_before_it_and_not_run_again(
    models,
):
    save("kit.py", KIT), save("c.json", canvas(llm("till", tools=["kit.py:kit"])))
    calls = [{"tool": "nope"}, {"tool": "pay"}, {"tool": "pay", "args": {"amount": 3}}]
    save("r.json", json.dumps({"till": calls}))
    call("run", "c.json", "Hi", "--replies", "r.json", "--run-id", "r")
    call("runs", "r", "--save-test", "c.test.json")
    (saved,) = json.loads(Path("c.test.json").read_text())["scenarios"]
    assert saved["toolResults"] == {"pay": [{"returns": "Paid", "final": True}]}
    assert "2 passed, 0 failed" in call("test").stdout
    assert Path("log").read_text() == "3\n"
