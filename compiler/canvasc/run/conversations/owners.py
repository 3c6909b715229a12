"""A conversation belongs to one user and one workflow, and is refused to any other."""

import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

from google.adk.workflow import BaseNode

from ...bsp import StoreError, turns
from ...bsp.turns import Scope
from ...compiler import manifest
from ..names import NAME_RULE, is_name
from ..package.protocol import turn_of


class ConversationRefused(StoreError):
    """A message cannot go to this conversation or user. Nothing has been stored."""


def workflow_name(root: BaseNode, otherwise: str | None = None) -> str:
    """Returns the name of a generated root's canvas, or else `otherwise` or the root's own.

    The root's name would not do for a generated one, as most of them are called `main`.
    """
    if turn := turn_of(root):
        package = sys.modules.get(turn.canvasc_protocol.rpartition("._shim.")[0])
        for folder in getattr(package, "__path__", ()):
            with suppress(OSError):
                found = manifest.loads(Path(folder, manifest.FILE_NAME).read_bytes())
                if found:
                    return found.canvas_name
    return otherwise or root.name


def checked_name(name: object, what: str) -> str:
    if not (isinstance(name, str) and is_name(name)):
        raise ConversationRefused(f"the name of {what} is {NAME_RULE}")
    return name


def check_owner(database: sqlite3.Connection, scope: Scope) -> turns.Turn | None:
    """Returns a conversation's last turn, unless it is another user's or workflow's."""
    assert scope.conversation
    last = turns.latest_turn(database, scope.conversation)
    if last and last.scope != scope:
        other = "user" if last.scope.user != scope.user else "workflow"
        raise ConversationRefused(
            f"the conversation {scope.conversation!r} belongs to another {other}"
        )
    return last
