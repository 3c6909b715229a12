"""Advice says where a valid canvas spends time or money that it need not.

Each kind is a `Rule`, as in `rules`. Advice is kept apart from diagnostics, since the
canvas may well be meant as it is: it fails nothing, and only `check` and the studio ask for it.
"""

from ..analysis import Analysis
from ..diagnostics import Diagnostic
from ..limits import MAX_ADVICE
from . import independent_steps, unneeded_conversation, unread_key

ADVICE = (unread_key.RULE, unneeded_conversation.RULE, independent_steps.RULE)


def advise(analysis: Analysis) -> list[Diagnostic]:
    """Returns the advice for a canvas that has no errors."""
    shown = []
    for rule in ADVICE:
        # A node that several containers list would be advised once for each.
        found = list({each.location: each for each in rule.check(analysis)}.values())
        if (more := len(found) - MAX_ADVICE) > 0:
            last = found[MAX_ADVICE - 1]
            hint = f"{last.hint} ({more:,} more of this kind are not shown)"
            found[MAX_ADVICE - 1 :] = [last._replace(hint=hint)]
        shown += [each._replace(severity="advice") for each in found]
    return shown
