"""Words the command that goes on with a stored run which waits, has failed or was stopped."""

import shlex

from ..bsp import Question, Store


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
