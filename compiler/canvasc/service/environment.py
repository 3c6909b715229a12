"""Sets up what a run takes from its process: `.env`, extras, logging and the network.

All that the service changes for a whole process is here or in `telemetry`. The
functions that only suit a process with a single job say so.
"""

import logging
import os
import warnings
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path

from ..errors import CannotRun
from ..run.metadata import RunOptions
from ..run.mock.offline import offline_command
from ..shim.core.env_file import UnusableEnvFile, load_env_file


def read_environment(source: Path) -> None:
    """Loads the source's `.env`. As in ADK, a variable that is set keeps its value."""
    if file := env_file_of(source):
        try:
            load_env_file(file)
        except UnusableEnvFile as fault:
            raise CannotRun(*fault.args) from None


def env_file_of(source: Path) -> Path | None:
    """Returns the nearest `.env` at or above the source, or else the current folder."""
    if is_switched_on("ADK_DISABLE_LOAD_DOTENV"):
        return None
    home = Path(os.path.abspath(source if source.is_dir() else source.parent))
    for folder in (home, *home.parents, Path.cwd(), *Path.cwd().parents):
        if os.path.isfile(folder / ".env"):
            return folder / ".env"
    return None


def is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")


def require_temporal() -> None:
    for module, name in (("temporalio", "Temporal's SDK"), ("zstandard", "zstandard")):
        if not find_spec(module):
            raise CannotRun(
                f"{name} is not installed",
                "run `pip install 'canvasc[temporal]'` where canvasc is installed",
            )


def require_sessions() -> None:
    if not all(map(find_spec, ("temporalio", "sqlalchemy", "asyncpg"))):
        raise CannotRun(
            "the libraries for shared sessions are not installed",
            "run `pip install 'canvasc[sessions]'` where canvasc is installed",
        )


def silence_adk() -> None:
    """Stops ADK's tracebacks of failures, in a process that reports those itself."""
    logging.getLogger("google_adk").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", r"\[EXPERIMENTAL\]")


def log_runs() -> None:
    """Sends a server's log to standard error, in a process that does nothing else."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("canvasc.serve")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def process_network(options: RunOptions) -> AbstractContextManager[None]:
    """Takes a process that does nothing else offline, if its run is to be offline.

    An offline run refuses its own connections anyway. This also covers the user's code
    that runs outside it, such as an `atexit` handler.
    """
    return offline_command() if is_offline_here(options) else nullcontext()


def is_offline_here(options: RunOptions) -> bool:
    """On Temporal the workers run the user's code, and it is they that go offline."""
    return options.is_offline and options.runtime != "temporal"
