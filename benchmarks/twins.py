"""Runs a generated package beside its hand-written twin, for the benchmarks of model calls."""

import json
import os
import tempfile
import time
import warnings
from contextlib import chdir, contextmanager
from pathlib import Path

from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

from canvasc.service.loading import loaded
from canvasc.service.reporting import SILENT

GEMINI = "gemini-3.5-flash"


@contextmanager
def scratch_folder():
    """Works in an empty folder, without the environment's keys and addresses."""
    warnings.simplefilter("ignore")
    for name in list(os.environ):
        if name.startswith(("GOOGLE_", "GEMINI_", "OPENAI_", "ADK_", "OTEL_")):
            del os.environ[name]
    os.environ.update(NO_PROXY="127.0.0.1", LITELLM_LOCAL_MODEL_COST_MAP="True")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def written(name, drawn):
    path = Path(f"{name}.json").absolute()
    path.write_text(json.dumps(drawn | {"name": name}))
    return path


@contextmanager
def generated(name, drawn, target=None):
    """Builds the canvas, and yields its `root_agent`."""
    with loaded(written(name, drawn), target, SILENT) as source:
        yield source.package.root


def on_adk(root):
    """Returns a function that takes a turn of the named session, on ADK's own Runner."""
    runner = InMemoryRunner(root)
    runner.auto_create_session = True

    async def take_turn(session):
        said = Content(role="user", parts=[Part(text="Hello")])
        async for event in runner.run_async(
            user_id="user", session_id=session, new_message=said
        ):
            assert not event.error_code, event

    return take_turn


async def cpu_of(take_turn, sessions):
    """Returns the CPU seconds of this process for one turn of each session."""
    began = time.process_time()
    for session in sessions:
        await take_turn(session)
    return time.process_time() - began
