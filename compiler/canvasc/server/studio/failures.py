"""Words the failures of runs for the page: in terms of its controls and the board's labels."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ... import errors
from ...bsp.replay import WorkflowChanged
from ...run.mock.offline import HOW_TO_SCRIPT
from ...service.files import describe_os_error
from ...service.reporting import CompileError, counted
from ...shim.core.setup_faults import NOT_SCRIPTED, RUN_IS_OFFLINE, is_cost_limit

# The compiler's `node_title` names a node so: by its id, and then by its label.
_TITLE = re.compile(r'`[^`\n]+` \("([^\n]*?)"\)')
# At run time a node is named by its label, and then so.
_ID_AFTER_LABEL = re.compile(r""" \(node (['"]).*?\1\)""")


class Failure(NamedTuple):
    error: str
    hint: str = ""
    # The page offers a button for this: "allow-network" or "mock".
    remedy: str | None = None
    # This says what is wrong with each input, by its key.
    inputs: Mapping[str, str] | None = None


def failure_for(error: Exception, request: Mapping[str, Any]) -> Failure:
    """Explains why a request could not be carried out."""
    if isinstance(error, OSError):
        return Failure(describe_os_error(error))
    if isinstance(error, WorkflowChanged):
        message = f"the canvas has changed: {with_labels(error.reason)}"
        return Failure(message, "undo that change, or send the message again")
    text = error.message if isinstance(error, errors.CanvascError) else str(error)
    message = with_labels(text)
    if run_id := request.get("runId"):
        named = rf"(the run )?(?<![\w-])'?{re.escape(run_id)}'?(?![\w-])"
        message = re.sub(named, "this run", message)
    message = re.sub(r"the conversation '[^']*'", "this chat", message)
    # A run that has begun keeps its models, so mock replies are no remedy for it.
    can_mock = request["kind"] != "resume"
    match error:
        case CompileError():
            found = sum(fault.severity == "error" for fault in error.diagnostics)
            subject = "this node" if request["kind"] == "run-node" else "the canvas"
            message = f"{subject} cannot run, as it has {counted(found, 'error')}"
            return Failure(message, "click an error under Problems to go there")
        case errors.InvalidInputs():
            return Failure("mend the inputs that are marked", inputs=error.by_key)
        case errors.MissingApiKey() if can_mock:
            return Failure(message, f"{error.hint}, or use mock replies", "mock")
        case errors.NotReady():
            hint = "Problems lists what is left to do. Mock replies run it as it is"
            return Failure(message, hint, "mock" if can_mock else None)
        case errors.NotWaiting():
            return Failure("that question is no longer open")
        case errors.ResumesOnlyWithAnswer():
            hint = "it has no checkpoint to go on from, so send the message again"
            return Failure(message, hint)
        case errors.NotRecorded():
            return Failure(message, "send the message again, and save that run")
        case errors.NoScenarios():
            return Failure("the canvas has no tests yet", "save a run as a test")
        case errors.CanvascError():
            return Failure(message, error.hint)
    return Failure(message)


def failure_of_run(error: str) -> Failure:
    """Explains the message that a run has failed with, which is all that the store keeps."""
    message = with_labels(error)
    if RUN_IS_OFFLINE in message:
        hint = "mock replies are made up, so they keep your code off the network"
        return Failure(message.replace(f". {HOW_TO_SCRIPT}", ""), hint, "allow-network")
    if NOT_SCRIPTED in message:
        hint = "add one to that file and press Resume, or send the message again"
        return Failure(message.partition(". Add one")[0], hint)
    if is_cost_limit(message):
        return Failure(message, "Resume goes on with no limit")
    return Failure(message)


def with_labels(message: str) -> str:
    """Names each node as the board does, which shows the id only where there is no label."""
    return _ID_AFTER_LABEL.sub("", _TITLE.sub(r"“\1”", message))
