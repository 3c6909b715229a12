"""Recognises the failures that come from how a run was set up, and not from its data.

A map does not tolerate these, or an offline test would pass with every element missing.
They are known by their words, because a failure may reach the map only as a message: from
a container's ledger, from the store, or from a Temporal worker.
"""

RUN_IS_OFFLINE = "this run is offline"
NOT_SCRIPTED = "the replies file has no"
ON_THE_WORKER = "on the worker,"
COST_LIMIT = "stopped at the cost limit"


def is_setup_fault(message: str) -> bool:
    faults = RUN_IS_OFFLINE, NOT_SCRIPTED, ON_THE_WORKER, COST_LIMIT
    return any(words in message for words in faults)


def is_cost_limit(message: str) -> bool:
    """Such a run is to be resumed later, so nothing retries or catches the failure."""
    return COST_LIMIT in message
