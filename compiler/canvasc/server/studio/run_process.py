"""Carries out one run for the studio, in a process of its own.

The request is a line of JSON on standard input, and events go out as lines of JSON.
In a new process the user's code is imported afresh, and can be stopped.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any, TextIO

from ...bsp import GraphError, Store, StoreError
from ...bsp.progress import Progress, Text
from ...errors import CanvascError, InvalidInputs, MissingApiKey
from ...run.metadata import RunOptions
from ...service.environment import process_network, silence_adk
from ...service.files import describe_os_error
from ...service.runs import WorkflowSession, prepared, prepared_to_resume
from ...service.stored_runs import Answer, find_run, options_to_resume
from ...shim.core.threads import run_to_end

_SECONDS_TO_STOP = 5


class _Events:
    """Takes standard output for itself. Whatever a step prints goes to standard error."""

    def __init__(self) -> None:
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.has_ended = False

    def hear(self, progress: Progress) -> None:
        if not isinstance(progress, Text):
            event = type(progress).__name__.removeprefix("Node").lower()
            self._send(event=event, node=progress.node)

    def end(self, error: str | None, hint: str = "") -> None:
        self.has_ended = True
        self._send(event="ended", error=error, hint=hint)

    def _send(self, **fields: Any) -> None:
        with suppress(BrokenPipeError):
            os.write(self._descriptor, json.dumps(fields).encode() + b"\n")


def _start(request: dict[str, Any], store: Store, events: _Events) -> None:
    options = RunOptions(**request["options"])
    with process_network(options), prepared(options, store) as workflow:
        session = WorkflowSession(workflow)
        turn = session.start(request["message"], request["runId"], events.hear)
        events.end(run_to_end(turn).located_error)


def _resume(request: dict[str, Any], store: Store, events: _Events) -> None:
    run, answer = run_to_end(find_run(store, request["runId"])), None
    if request["answer"] is not None:
        answer = Answer(request["answer"], question=request["question"])
    elif run.status in ("finished", "waiting"):
        events.end(None)
        return
    options = options_to_resume(run, has_answer=answer is not None)
    with process_network(options), prepared_to_resume(run, options, store) as session:
        turn = session.resume(run.id, answer, events.hear)
        events.end(run_to_end(turn).located_error)


def _hint_for(failure: CanvascError) -> str:
    """Words the advice in terms of the page's own controls."""
    match failure:
        case InvalidInputs():
            return "fill in each input's field"
        case MissingApiKey():
            return f"{failure.hint}, or choose Mock replies"
    return failure.hint


def _stop_at_end_of(requests: TextIO, events: _Events) -> None:
    """The studio closes this process's input when nobody listens any more."""
    requests.read()
    if not events.has_ended:
        os.kill(os.getpid(), signal.SIGINT)
    # A step that is a plain `def` cannot be interrupted.
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)


def main() -> None:
    requests, events = os.fdopen(os.dup(0)), _Events()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    request = json.loads(requests.readline())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    silence_adk()
    carry_out = _start if "options" in request else _resume
    try:
        threading.Thread(
            target=_stop_at_end_of, args=[requests, events], daemon=True
        ).start()
        carry_out(request, Store(request["store"]), events)
    except CanvascError as failure:
        events.end(failure.message, _hint_for(failure))
    except (GraphError, StoreError) as error:
        events.end(str(error))
    except OSError as error:
        events.end(describe_os_error(error))
    except KeyboardInterrupt:
        events.end("the run was interrupted")


if __name__ == "__main__":
    main()
