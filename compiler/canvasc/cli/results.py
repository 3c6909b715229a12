"""Standard output during a run: for its result, and for nothing that a step prints."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any, TextIO

from ..bsp.journal import Summary
from ..diagnostics.render import printable
from ..shim.state import as_text
from .terminal import show_error


@dataclass
class Results:
    stream: TextIO
    as_json: bool
    # The run that a refusal is about, if there is one.
    run_id: str | None
    status: int = 0
    # The id of the run that is going on, and how to resume it.
    under_way: tuple[str, str] | None = None

    def show(self, run_id: str | None, summary: Summary, hint: str = "") -> None:
        if summary.error is not None:
            self.status = 1
            show_error(summary.error, hint)
        if self.as_json:
            print(json.dumps(as_document(run_id, summary), indent=2), file=self.stream)
        elif summary.error is None:
            text = as_text(summary.output)
            if self.stream.isatty():
                text = "\n".join(map(printable, text.splitlines()))
            print(text, file=self.stream)
        self.stream.flush()

    def refuse(self, message: str, hint: str = "") -> None:
        self.show(self.run_id, Summary(None, {}, [], message), hint)


def as_document(run_id: str | None, summary: Summary) -> dict[str, Any]:
    status = "finished" if summary.error is None else "failed"
    return {"runId": run_id, "status": status, **summary._asdict()}


@contextmanager
def results_apart(as_json: bool, run_id: str | None) -> Iterator[Results]:
    """By file descriptor, so that it holds for the programs that a step starts, too."""
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as stream:
        os.dup2(2, 1)
        # It is not put back: a step that was interrupted may yet print.
        with redirect_stdout(sys.stderr):
            yield Results(stream, as_json, run_id)
