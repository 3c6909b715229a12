"""Describes how a file of a package differs from what its canvas builds."""

import difflib

from ...compiler.fingerprints import is_binary
from .package_folder import Change


def state_of(change: Change) -> str:
    if change.old is None:
        return "missing"
    return "left over" if change.new is None else "stale"


def diff_of(change: Change) -> str:
    """A missing or a binary file gets none, as its content says no more than its name."""
    if change.old is None or is_binary(change.old + (change.new or b"")):
        return ""
    old = change.old.decode("utf-8", "replace").splitlines()
    new = (change.new or b"").decode("utf-8", "replace").splitlines()
    names = f"{change.path} (on disk)", f"{change.path} (from the canvas)"
    lines = difflib.unified_diff(old, new, *names, lineterm="")
    return "".join(f"{line}\n" for line in lines)
