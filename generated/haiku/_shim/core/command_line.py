"""The package's command line: `python -m NAME "message"` runs a turn and prints the reply."""

import argparse
import logging
import os
import runpy
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from difflib import get_close_matches
from hashlib import sha256
from importlib.util import find_spec
from mimetypes import guess_extension
from pathlib import Path
from typing import Any

from google.adk.agents.run_config import RunConfig, ToolThreadPoolConfig
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.adk.workflow import BaseNode
from google.genai.types import Content, Part

from .env_file import UnusableEnvFile, load_nearest_env_file
from .errors import explained
from .events import notes_on, text_of, user_message
from .features import Extensible
from .threads import run_to_end, uninterrupted
from .transcript import joined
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
    terminal = Terminal.with_features()()
    arguments = terminal.parse(parser)
    if arguments.runtime == "bsp":
        _hand_over_to_canvasc(**vars(arguments))
    state = {}
    for pair in arguments.input:
        key, equals, text = pair.partition("=")
        if not equals:
            parser.error(f"--input takes KEY=VALUE, not {pair!r}")
        if key in turn.inputs:
            state[key] = turn.inputs[key].from_text(text)
        elif near := get_close_matches(key, turn.inputs, 1, 0.8):
            parser.error(f"there is no input {key!r}: did you mean {near[0]!r}?")
        else:
            state[key] = text

    _prepare_environment()
    try:
        # LiteLLM prints its own notices, and standard output is for the result.
        with redirect_stdout(sys.stderr):
            run_to_end(terminal.run(root_agent, state))
    except* Exception as failures:  # noqa: BLE001 - each is the run's failure
        causes = (explained(_PACKAGE.name, error) for error in failures.exceptions)
        sys.exit("\n".join(f"error: {cause}" for cause in causes))
    except* KeyboardInterrupt:
        sys.exit("error: the run was interrupted")
    terminal.print_result()


class Terminal(Extensible):
    """Runs one turn on ADK's Runner, and prints what the user is told."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def parse(self, parser: argparse.ArgumentParser) -> argparse.Namespace:
        self.arguments = parser.parse_args()
        return self.arguments

    async def first_message(self, runner: Any, session: Any, state: Any) -> Content:
        return user_message(self.arguments.message)

    async def run(self, root: BaseNode, state: dict[str, Any]) -> None:
        runner = InMemoryRunner(app=App(name="workflow", root_agent=root))
        try:
            session = await runner.session_service.create_session(
                app_name=runner.app_name, user_id="user"
            )
            message: Content | None = await self.first_message(runner, session, state)
            while message:
                async for event in runner.run_async(
                    user_id=session.user_id,
                    session_id=session.id,
                    new_message=message,
                    state_delta=None if self.events else state,
                    run_config=run_config(),
                    yield_user_message=True,
                ):
                    self.hear(event)
                message = self.next_message()
        finally:
            await uninterrupted(runner.close())

    def hear(self, event: Event) -> None:
        self.events.append(event)

    def next_message(self) -> Content | None:
        """Returns the message with which the turn goes on, if it has paused."""
        return None

    def replies(self) -> list[str]:
        texts = (text_of(e.content) for e in self.events if e.author != "user")
        return [text for text in texts if text]

    def print_result(self) -> None:
        print(joined(self.replies()))
        for event in self.events:
            if event.author != "user" and "hidden" not in notes_on(event):
                for path in save_files(attachments_in(event), Path()):
                    print(f"Saved {path}", file=sys.stderr)


def save_files(attachments: Iterable[Part], folder: Path) -> list[Path]:
    """Saves a reply's files, each named after its content so that it replaces no other."""
    paths = []
    for part in attachments:
        if part.inline_data and (data := part.inline_data.data):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path = folder / name_of_reply_file(data, part.inline_data.mime_type)
            path.write_bytes(data)
            paths.append(path)
    return paths


def name_of_reply_file(data: bytes, mime_type: str | None) -> str:
    extension = guess_extension(mime_type or "") or ".bin"
    return f"reply-{sha256(data).hexdigest()[:12]}{extension}"


def _hand_over_to_canvasc(message: str, runtime: str, **given: list[str]) -> None:
    """Runs canvasc's command line, which later versions keep, and exits with it."""
    if not find_spec("canvasc"):
        sys.exit("error: --runtime bsp needs canvasc: install it, or use --runtime adk")
    options = [f"--{name}={value}" for name in given for value in given[name]]
    sys.argv[1:] = ["run", *options, "--", str(_PACKAGE), message]
    runpy.run_module("canvasc", run_name="__main__")


def run_config() -> RunConfig:
    """Lifts ADK's cap on calls, as every loop is bounded, and gives tools threads."""
    # ADK takes 0 to mean no cap too, but logs a warning.
    threads = ToolThreadPoolConfig(max_workers=64)
    return RunConfig(max_llm_calls=2**31, tool_thread_pool_config=threads)


def _prepare_environment() -> None:
    try:
        load_nearest_env_file(_PACKAGE)
    except UnusableEnvFile as fault:
        sys.exit(f"error: {fault.args[0]}")
    # LiteLLM would otherwise download two tables.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # ADK logs a traceback for each failure that is reported above in one line.
    logging.getLogger("google_adk").setLevel(logging.CRITICAL)
