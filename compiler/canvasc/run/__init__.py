"""The runtimes run an ADK `root_agent`, whether it is generated or hand-written.

- `runner`, `adk/` and `temporal/` are the three runtimes, and `runtime` is their interface.
- `scheduler/` turns agents into a graph for the scheduler, which `runner` and Temporal share.
- `package/` imports a package and describes its agents.
- `overrides` holds what one run changes about them, with the help of `mock/` and `calls/`.
- `conversations/` stores turns, and `migration/` reads the runs of an earlier release.

The public names are imported on first use, because importing ADK takes a second, and
commands that only read the store do not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .answers import AnswerRefused
    from .results import TurnResult
    from .runner import Runner

__all__ = ["AnswerRefused", "Runner", "TurnResult"]

_MODULES = {"AnswerRefused": ".answers", "Runner": ".runner", "TurnResult": ".results"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)
