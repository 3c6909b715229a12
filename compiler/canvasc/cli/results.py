"""Standard output during a run: for its result, and for nothing that a step prints."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any, TextIO

from ..bsp import Question
from ..bsp.journal import Summary
from ..bsp.progress import Listener
from ..compiler.diagnostics.render import printable
from ..shim.core.state import as_text
from .terminal import show_error, show_status


@dataclass
class Results:
    stream: TextIO
    as_json: bool
    # The run that a refusal is about, if there is one.
    run_id: str | None
    status: int = 0
    # The id of the run that is going on, and how to resume it.
    under_way: tuple[str, str] | None = None
    # Where the user's own Python raised the error that is to be shown, if it did.
    raised_at: str = ""

    def progress(self) -> AbstractContextManager[Listener | None]:
        from .live import live_progress

        return live_progress()

    def show(self, run_id: str | None, summary: Summary, hint: str = "") -> None:
        if summary.error is not None:
            show_error(self.worded(summary.error), hint)
        elif summary.questions:
            show_status("Waiting", f"for an answer: {hint}")
        for path in summary.files:
            show_status("Saved", path)
        if summary.status != "finished":
            self.status = 3 if summary.questions else 1
        if self.as_json:
            print(json.dumps(as_document(run_id, summary), indent=2), file=self.stream)
        elif summary.status != "failed":
            asked = [as_asked(question) for question in summary.questions]
            text = "\n".join(asked) if asked else as_text(summary.output)
            print(
                for_terminal(text) if self.stream.isatty() else text, file=self.stream
            )
        self.stream.flush()

    def worded(self, error: str) -> str:
        return f"{error} (at {self.raised_at})" if self.raised_at else error

    def refuse(self, message: str, hint: str = "") -> None:
        self.show(self.run_id, Summary(None, {}, [], message), hint)


def as_document(run_id: str | None, summary: Summary) -> dict[str, Any]:
    fields = summary._asdict()
    if not summary.files:
        del fields["files"]
    if questions := fields.pop("questions"):
        fields["questions"] = [
            {"id": q.id, "node": q.node, "prompt": q.prompt, "choices": q.choices}
            for q in questions
        ]
    return {"runId": run_id, "status": summary.status, **fields}


def as_asked(question: Question) -> str:
    return question.prompt + f" [{'/'.join(question.choices)}]" * bool(question.choices)


def for_terminal(text: str) -> str:
    return "\n".join(map(printable, text.splitlines()))


@contextmanager
def results_apart(
    as_json: bool, run_id: str | None, kind: type[Results] = Results
) -> Iterator[Results]:
    """By file descriptor, so that it holds for the programs that a step starts, too."""
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as stream:
        os.dup2(2, 1)
        # It is not put back: a step that was interrupted may yet print.
        with redirect_stdout(sys.stderr):
            yield kind(stream, as_json, run_id)
