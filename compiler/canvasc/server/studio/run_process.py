"""Carries out one request of the studio, such as a run, in a process of its own.

The request is a line of JSON on standard input, and events go out as lines of JSON.
In a new process the user's code is imported afresh, and can be stopped. A process that
is given a canvas as its argument is a spare, and gets ready while it waits.
"""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TextIO

from ...bsp import GraphError, Store, StoreError
from ...errors import CanvascError
from ...service.environment import silence_adk
from . import rerunning, scenarios, turn_taking
from .failures import Failure, failure_for
from .preloading import preload
from .run_events import Events

Request = dict[str, Any]

_SECONDS_TO_STOP = 5
_KINDS: dict[str, Callable[[Request, Store, Events], None]] = {
    "send": turn_taking.send,
    "resume": turn_taking.resume,
    "rerun": rerunning.rerun,
    "rerun-state": rerunning.show_state,
    "run-node": rerunning.run_node,
    "save-test": scenarios.save,
    "test": scenarios.run,
}


def _read_request(requests: TextIO, request: Future[Request], events: Events) -> None:
    """The studio closes this process's input when nobody listens any more."""
    line = requests.readline()
    if not line.endswith("\n"):
        os._exit(0)
    request.set_result(json.loads(line))
    requests.read()
    if not events.has_ended:
        os.kill(os.getpid(), signal.SIGINT)
    # A step that is a plain `def` cannot be interrupted.
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)


def main() -> None:
    requests, events = os.fdopen(os.dup(0)), Events()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    silence_adk()
    arrival: Future[Request] = Future()
    try:
        threading.Thread(
            target=_read_request, args=[requests, arrival, events], daemon=True
        ).start()
        if sys.argv[1:]:
            preload(Path(sys.argv[1]), sys.argv[2] == "real", arrival.done)
        request = arrival.result()
        _KINDS[request["kind"]](request, Store(request["store"]), events)
    except (CanvascError, GraphError, StoreError, OSError) as error:
        events.end(failure_for(error, arrival.result()))
    except KeyboardInterrupt:
        events.end(Failure("the run was interrupted"))


if __name__ == "__main__":
    main()
