"""The feature by which `python -m NAME` puts a run's questions to the person who ran it."""

import sys
from getpass import getpass

from google.genai.types import Content

from ..core.command_line import Terminal
from ..core.questions import OpenQuestion, open_questions, with_choices

_EXIT_WAITING = 3


class TerminalQuestions(Terminal):
    """Asks on the terminal. Without one, it prints the question and exits."""

    def next_message(self) -> Content | None:
        question = self._first_question()
        if not (question and sys.stdin.isatty()):
            return None
        _say_who_is_asked(question)
        while True:
            print(with_choices(question.prompt, question.choices), end=" ", flush=True)
            typed = getpass("") if question.wants_secret else input()
            if answer := question.answer(typed):
                return answer

    def print_result(self) -> None:
        question = self._first_question()
        if not question:
            super().print_result()
            return
        for reply in self.replies():
            if reply.strip() != question.prompt:
                print(reply)
        _say_who_is_asked(question)
        print(with_choices(question.prompt, question.choices))
        hint = "Answer on a terminal, or keep the run with --runtime bsp."
        print(hint, file=sys.stderr)
        sys.exit(_EXIT_WAITING)

    def _first_question(self) -> OpenQuestion | None:
        return next(iter(open_questions(self.events).values()), None)


def _say_who_is_asked(question: OpenQuestion) -> None:
    if question.ask == "reviewer":
        print("For the reviewer:", file=sys.stderr)
