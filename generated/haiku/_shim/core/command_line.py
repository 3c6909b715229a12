"""`python -m NAME "message"`: one turn, with the output printed."""

import argparse
import logging
import os
import runpy
import sys
from contextlib import redirect_stdout
from difflib import get_close_matches
from getpass import getpass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from google.adk.agents.run_config import RunConfig, ToolThreadPoolConfig
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.adk.workflow import BaseNode
from google.genai.types import Content, Part

from ..llm.model_run import joined
from .env_file import UnusableEnvFile, load_env_file
from .errors import explained
from .events import notes_on, text_of, user_message
from .inputs import Input
from .interrupts import undisturbed
from .questions import OpenQuestion, open_questions, with_choices
from .reply_files import saved
from .threads import run_to_end
from .turn import Turn
from .visibility import attachments_in

_PACKAGE = Path(__file__).parents[2]


def main(root_agent: BaseNode, turn: Turn) -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {_PACKAGE.name}")
    parser.add_argument("message", help="the user's message")
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"an input of the canvas ({', '.join(turn.inputs)})".replace("%", "%%"),
    )
    parser.add_argument(
        "--runtime",
        choices=["adk", "bsp"],
        default="adk",
        help="ADK's Runner (the default), or canvasc's scheduler, which can resume a run",
    )
    arguments = parser.parse_args()
    if arguments.runtime == "bsp":
        _hand_over_to_canvasc(arguments.message, arguments.input)
    state = {}
    for pair in arguments.input:
        key, equals, text = pair.partition("=")
        if not equals:
            parser.error(f"--input takes KEY=VALUE, not {pair!r}")
        if key not in turn.inputs and (
            near := get_close_matches(key, turn.inputs, 1, 0.8)
        ):
            parser.error(f"there is no input {key!r}: did you mean {near[0]!r}?")
        state[key] = turn.inputs.get(key, Input()).from_text(text)

    _prepare_environment()
    try:
        # LiteLLM prints its own notices, and standard output is for the result.
        with redirect_stdout(sys.stderr):
            running = _run(root_agent, arguments.message, state)
            output, files, is_waiting = run_to_end(running)
    except* Exception as failures:  # noqa: BLE001 - each is the run's failure
        causes = (explained(_PACKAGE.name, error) for error in failures.exceptions)
        sys.exit("\n".join(f"error: {cause}" for cause in causes))
    except* KeyboardInterrupt:
        sys.exit("error: the run was interrupted")
    print(output)
    for path in saved(files, Path()):
        print(f"Saved {path}", file=sys.stderr)
    if is_waiting:
        print(
            "Answer on a terminal, or keep the run with --runtime bsp.", file=sys.stderr
        )
        sys.exit(3)


def _hand_over_to_canvasc(message: str, inputs: list[str]) -> None:
    """Through its command line, which later versions of canvasc keep. That exits."""
    if not find_spec("canvasc"):
        sys.exit("error: --runtime bsp needs canvasc: install it, or use --runtime adk")
    options = [f"--input={pair}" for pair in inputs]
    sys.argv[1:] = ["run", *options, "--", str(_PACKAGE), message]
    runpy.run_module("canvasc", run_name="__main__")


def run_config() -> RunConfig:
    """Every loop of a canvas is bounded, and a tool that blocks holds up no other node."""
    # ADK takes 0 to mean no cap too, but logs a warning.
    threads = ToolThreadPoolConfig(max_workers=64)
    return RunConfig(max_llm_calls=2**31, tool_thread_pool_config=threads)


def _prepare_environment() -> None:
    # As under `adk run`: the nearest .env, which does not override the environment.
    for folder in (_PACKAGE, *_PACKAGE.parents):
        if (folder / ".env").is_file():
            try:
                load_env_file(folder / ".env")
            except UnusableEnvFile as fault:
                sys.exit(f"error: {fault.args[0]}")
            break
    # LiteLLM would otherwise download two tables.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # ADK logs a traceback for each failure that is reported above in one line.
    logging.getLogger("google_adk").setLevel(logging.CRITICAL)


async def _run(
    root_agent: BaseNode, message: str, state: dict[str, Any]
) -> tuple[str, list[Part], bool]:
    """Gives what the user is told with its files, or a question that nobody can answer."""
    said = user_message(message)
    replies: list[str] = []
    files: list[Part] = []
    events: list[Event] = []
    runner = InMemoryRunner(app=App(name="workflow", root_agent=root_agent))
    try:
        session = await runner.session_service.create_session(
            app_name=runner.app_name, user_id="user"
        )
        while True:
            async for event in runner.run_async(
                user_id=session.user_id,
                session_id=session.id,
                new_message=said,
                state_delta=None if events else state,
                run_config=run_config(),
                yield_user_message=True,
            ):
                events.append(event)
                if event.author != "user" and (text := text_of(event.content)):
                    replies.append(text)
                files += attachments_in(event) if _is_for_user(event) else []
            if not (waiting := open_questions(events)):
                return joined(replies), files, False
            question = next(iter(waiting.values()))
            prompt = with_choices(question.prompt, question.choices)
            if not sys.stdin.isatty():
                others = (one for one in replies if one.strip() != question.prompt)
                return "\n".join([*others, prompt]), [], True
            said = _answer_from_terminal(question, prompt)
    finally:
        await undisturbed(runner.close())


def _is_for_user(event: Event) -> bool:
    return event.author != "user" and "hidden" not in notes_on(event)


def _answer_from_terminal(question: OpenQuestion, prompt: str) -> Content:
    while True:
        print(prompt, end=" ", flush=True)
        if answer := question.answer(getpass("") if question.wants_secret else input()):
            return answer
