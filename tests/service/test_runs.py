"""The service in a process that stays up, and runs several workflows at once."""

import asyncio
from contextlib import ExitStack
from pathlib import Path

import pytest

from canvasc.bsp import Store
from canvasc.errors import InvalidInputs, NotWaiting, TargetAlreadyChosen
from canvasc.run.metadata import RunMetadata, RunOptions
from canvasc.service.runs import WorkflowSession, prepared, prepared_to_resume
from canvasc.service.stored_runs import Answer, find_run, list_runs, options_to_resume

from ..cli.processes import call, save
from ..support.canvases import canvas, human, llm, seq

pytestmark = pytest.mark.usefixtures("command")
both_runtimes = pytest.mark.parametrize("runtime", ["bsp", "adk"])


def options_for(drawn, runtime="bsp", **changes):
    source = str(Path(save("c.json", drawn)).absolute())
    return RunOptions(source, runtime, {}, None, False, None)._replace(**changes)


@both_runtimes
def test_sessions_of_several_workflows_share_nothing(models, runtime, capfd):
    drawn = canvas(llm("a", "Serve {who}."), inputs={"who": {"type": "string"}})
    variants = [{"mock": True}, {"model": "gemini-9-pro"}, {}]

    async def two_turns(workflow, name):
        session = WorkflowSession(workflow, {"who": name}, conversation=name, user=name)
        await session.start(f"{name} once")
        return (await session.start(f"{name} twice")).result

    async def serve(workflows):
        return await asyncio.gather(
            *(two_turns(workflows[number % 3], f"u{number}") for number in range(12))
        )

    with ExitStack() as stack:
        all_options = [options_for(drawn, runtime, **variant) for variant in variants]
        workflows = [
            stack.enter_context(prepared(options, Store(), checks_inputs=False))
            for options in all_options
        ]
        results = asyncio.run(serve(workflows))
    assert [result.state["who"] for result in results] == [f"u{n}" for n in range(12)]
    assert [result.output for result in results[::3]] == ["Mock reply 2 from a."] * 4
    assert len(models.calls) == 16
    for request in models.calls:
        name = request.shown[0].split()[0]
        assert request.instruction.endswith(f"Serve {name}.") and request.shown[
            -1
        ].startswith(name)
        assert (request.model == "gemini-9-pro") == (int(name[1:]) % 3 == 1)
    assert capfd.readouterr() == ("", "")


@both_runtimes
def test_a_stored_run_is_found_and_resumed_inside_one_loop(runtime):
    options = options_for(
        canvas(seq(human("ask", "Sure?", "ok"), llm("a"))), runtime, mock=True
    )
    store = Store()

    async def ask_and_answer():
        with prepared(options, store) as workflow:
            await WorkflowSession(workflow).start("Hi", "r")
        run = await find_run(store, "r")
        assert options_to_resume(run, has_answer=True) == options
        with prepared_to_resume(run, options, store) as session:
            outcome = await session.resume("r", Answer("yes"))
        return outcome, await list_runs(store)

    outcome, (run,) = asyncio.run(ask_and_answer())
    assert (outcome.summary.path, RunMetadata.of(run).message) == (["ask", "a"], "Hi")
    with pytest.raises(NotWaiting):
        options_to_resume(run, has_answer=True)


def test_failures_have_classes_and_name_no_option(command):
    options = options_for(canvas(llm("a", "{n}"), inputs={"n": {"type": "integer"}}))
    command("build", "c.json")
    of_package = options._replace(source="generated/test", target="workflow")
    for wrong, failure in ((options, InvalidInputs), (of_package, TargetAlreadyChosen)):
        with pytest.raises(failure) as raised, prepared(wrong, Store()):
            pass
        assert "--" not in raised.value.message + raised.value.hint


def test_a_run_with_damaged_options_is_listed_and_not_resumed(command):
    with Store().begin("r", {}, {"job": {"source": "c.json"}, "message": "Hi"}):
        pass
    assert command("runs").stdout.splitlines()[1].split()[::4] == ["r", "Hi"]
    assert "its options cannot be read" in call("resume", "r").stderr
