"""Running an ADK `root_agent`, generated or hand-written, on the BSP scheduler."""

from .answers import AnswerRefused
from .results import TurnResult
from .runner import Runner

__all__ = ["AnswerRefused", "Runner", "TurnResult"]
