"""Checks the environment variables of all requests before a run does any paid work."""

import os
from collections.abc import Iterable
from contextvars import ContextVar

from ..core.errors import WorkflowError, title_of
from .defaults import names_in

# This has the variables of each `http` node in the package, by the name of its agent.
needed_by: dict[str, list[str]] = {}
# canvasc's own runtimes set this. They check first, and know which nodes are mocked.
is_checked_by_host = ContextVar("is_checked_by_host", default=False)


def check_all_variables() -> None:
    if not is_checked_by_host.get():
        for agent_name, names in needed_by.items():
            read_variables(agent_name, names)


def read_variables(agent_name: str, names: Iterable[str]) -> dict[str, str]:
    """An empty variable counts as unset, as it most often comes from a sample `.env`."""
    values = {name: os.environ.get(name, "").strip() for name in names}
    for name, value in values.items():
        if not value:
            raise WorkflowError(
                f"the environment variable {name} is not set, "
                f"and {title_of(agent_name)} needs it"
            )
    return values


def set_variables_in(texts: Iterable[str]) -> dict[str, str]:
    values = {name: os.environ.get(name, "").strip() for name in names_in(texts)}
    return {name: value for name, value in values.items() if value}
