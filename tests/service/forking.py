"""Runs a canvas in this process, edits it, and forks the run."""

import asyncio
from pathlib import Path

from canvasc.bsp import Store
from canvasc.errors import Start
from canvasc.run.metadata import RunOptions
from canvasc.service.forks import Rerun, prepared_to_fork
from canvasc.service.runs import WorkflowSession, prepared, prepared_to_resume
from canvasc.service.stored_runs import (
    Answer,
    options_to_fork,
    options_to_resume,
    run_json,
)

from ..cli.processes import save


def options_for(drawn, **changes):
    source = str(Path(save("c.json", drawn)).absolute())
    return RunOptions(source, "bsp", {}, None, False, None)._replace(**changes)


def run(drawn, message="Hi", id_="first", conversation=None, files=(), **options):
    with prepared(
        options_for(drawn, **options), Store(), checks_inputs=False
    ) as loaded:
        session = WorkflowSession(loaded, conversation=conversation)
        return asyncio.run(session.start(message, id_, files=files)).summary


def resume(id_, answer=None):
    stored = Store().find(id_)
    options = options_to_resume(stored, answer is not None)
    with prepared_to_resume(stored, options, Store()) as session:
        return asyncio.run(session.resume(id_, answer and Answer(answer))).summary


def loaded_to_fork(of="first"):
    stored = Store().find(of)
    return prepared_to_fork(stored, options_to_fork(stored), Store())


def fork_with(forking, *starts, id_="fork", unset=(), keep=False, **texts):
    async def plan_and_start():
        named = [Start(s) if isinstance(s, str) else s for s in starts]
        plan = await forking.plan(Rerun(named, texts, unset, keep))
        return await forking.start(plan, forking.session(), id_)

    return asyncio.run(plan_and_start()).summary


def fork(*starts, drawn=None, of="first", **more):
    if drawn:
        save("c.json", drawn)
    with loaded_to_fork(of) as forking:
        return fork_with(forking, *starts, **more)


def visit(node, number, of="first"):
    """Returns the start at the node's step that finished as the `number`th, from 1."""
    with Store().read(Store().find(of)) as journal:
        rows = [step.number for step in journal.steps() if step.label == node]
    return Start("", rows[number - 1])


def ran_anew(id_="fork"):
    steps = run_json(Store(), Store().find(id_))["steps"]
    return sorted(step["node"] for step in steps if not step.get("reused"))
