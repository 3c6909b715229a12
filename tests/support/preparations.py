"""A forked command can be given one of these, to call before it starts."""

import sys
from itertools import count

from canvasc.run.temporal import connection


def hurry_the_wait_for_workers():
    """Each look for a worker seems to take four seconds. Requests keep their timeouts."""
    connection.monotonic = count(step=4).__next__


def import_canvasc_from(folder):
    """Forgets the canvasc that the fork server has imported, and keeps its libraries."""
    for name in list(sys.modules):
        if name.partition(".")[0] == "canvasc":
            del sys.modules[name]
    sys.path.insert(0, str(folder))


def run_python_instead(code, folder):
    """Runs a program that imports from the folder, and ends before the command starts."""
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    exec(code, {"__name__": "__main__"})  # noqa: S102 - the code is a test's own
    sys.exit()
