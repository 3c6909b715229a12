"""Words the command that goes on with a stored run which waits, has failed or was stopped."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..bsp import Question, Store
from ..bsp.store import StoredRun
from ..errors import StaleSteps, StartsEarlier
from .stored_runs import name_of_start

if TYPE_CHECKING:
    from .runs import PreparedWorkflow, TurnOutcome

_HOW_TO_SCRIPT = (
    "`--mock` gives your code made-up replies and no network. Script the reply that it needs, "
    'or its own result, with `--replies FILE`: {"MODEL_ID": ["TEXT"], "STEP_ID": [{"returns": VALUE}]}'
)


def hint_after(
    outcome: "TurnOutcome", run_id: str, workflow: "PreparedWorkflow"
) -> str:
    """Returns the hint for a turn, should it not have finished."""
    store, runtime = workflow.store, workflow.options.runtime
    if questions := outcome.result.questions:
        return how_to_answer(run_id, store, questions[0])
    if outcome.is_stopped:
        return how_to_spend_more(run_id, store, runtime, bool(workflow.overrides.cache))
    hint = "" if outcome.is_aborted else how_to_go_on(run_id, store, runtime)
    if hint and outcome.result.path:
        hint += ", or run it again from an earlier step with `--from NODE`"
    if workflow.options.mock and outcome.has_failed_in_user_code:
        return f"{_HOW_TO_SCRIPT}. Otherwise, {hint}" if hint else _HOW_TO_SCRIPT
    return hint


def how_to_start_earlier(
    failure: StartsEarlier, run: StoredRun, store: Store, asked: Sequence[str]
) -> str:
    """Returns the hint for a fork that cannot start only at the `asked` places."""
    if not failure.starts:
        return failure.hint
    names = [name_of_start(store, run, start) for start in failure.starts]
    if isinstance(failure, StaleSteps):
        names += asked
    words = shlex.join(word for name in names for word in ("--from", name))
    hint = f"start there with `{_resume_command(run.id, store)} {words}`"
    if isinstance(failure, StaleSteps):
        return f"{hint}, or reuse it with `--keep-stale`"
    return hint


def how_to_answer(run_id: str, store: Store, question: Question | None = None) -> str:
    command = f"{_resume_command(run_id, store)} --answer TEXT"
    if question:
        command += f" --question {shlex.quote(question.id)}"
    return f"go on with `{command}`"


def how_to_go_on(
    run_id: str, store: Store, runtime: str, is_stopped: bool = False
) -> str:
    """Returns the hint for a run that has failed, or whose command was stopped."""
    resume = _resume_command(run_id, store)
    if runtime == "adk":
        return ""
    if runtime == "temporal" and is_stopped:
        end = shlex.join(["temporal", "workflow", "terminate", "-w", run_id])
        return f"the workers go on with it: follow it with `{resume}`, or end it with `{end}`"
    return f"what has finished is kept: go on with `{resume}`"


def how_to_spend_more(run_id: str, store: Store, runtime: str, uses_cache: bool) -> str:
    """Returns the hint for a run that has stopped at its limit on cost."""
    if runtime == "adk":
        return (
            "a run on `--runtime adk` cannot be resumed: run it again with a higher "
            "`--max-cost`. With `--cache` both times, no reply is paid for twice"
        )
    resume = _resume_command(run_id, store) + (" --cache" if uses_cache else "")
    return f"what has finished is kept: go on with `{resume} --max-cost DOLLARS`"


def _resume_command(run_id: str, store: Store) -> str:
    words = ["canvasc", "resume", run_id]
    if store.folder != Store().folder:
        words += ["--store", str(store.folder)]
    return shlex.join(words)
