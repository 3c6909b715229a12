"""The feature by which `python -m NAME` takes `--file PATH`, and paths for file inputs."""

import argparse
from pathlib import Path
from typing import Any

from google.adk.runners import Runner
from google.adk.sessions import Session
from google.genai.types import Content

from ..core.command_line import Terminal
from ..core.errors import Unusable, WorkflowError
from ..core.turn import turn_of
from . import local
from .inputs import paths_from
from .storage import save_contents


class TerminalFiles(Terminal):
    def parse(self, parser: argparse.ArgumentParser) -> argparse.Namespace:
        parser.add_argument(
            "--file",
            action="append",
            default=[],
            metavar="PATH",
            help="a file to attach to the message",
        )
        return super().parse(parser)

    async def first_message(
        self, runner: Runner, session: Session, state: dict[str, Any]
    ) -> Content:
        arguments = self.arguments
        types = local.file_inputs_in(turn_of(runner.agent).inputs)
        pairs = [pair.partition("=") for pair in arguments.input]
        for key in types.keys() & state.keys():
            texts = [text for name, _, text in pairs if name == key]
            state[key] = paths_from(texts, types[key])
        try:
            message = local.message_with(arguments.message, map(Path, arguments.file))
            with_files, contents = local.with_file_objects(state, types)
        except Unusable as error:
            raise WorkflowError(str(error)) from None
        state.update(with_files)
        assert runner.artifact_service
        await save_contents(
            runner.artifact_service,
            contents,
            app_name=session.app_name,
            user_id=session.user_id,
            session_id=session.id,
        )
        return message
