"""Finds, describes and deletes stored conversations, and the runs that are their turns.

Runs and conversations have separate sets of ids, so one id may name one of each.
"""

from collections.abc import Mapping
from typing import Any, Literal

from ..bsp import Store, StoreError
from ..bsp.store import StoredConversation, StoredRun
from ..bsp.usage import total_of
from ..errors import AmbiguousId, CanvascError
from ..run.metadata import RunMetadata
from .reporting import SILENT, Reporter
from .stored_runs import heading_json, result_json, summary_of, up_to_date, usage_of

Kind = Literal["run", "conversation"]


def kind_of(store: Store, id_: str, *, must_be_unique: bool) -> Kind:
    """Says what the id names. If it names one of each, that is the run, or an error."""
    is_run = store.get(id_) is not None
    is_conversation = store.get_conversation(id_) is not None
    if not (is_run or is_conversation):
        raise StoreError(f"there is no run or conversation {id_!r} in {store.folder}")
    if is_run and is_conversation and must_be_unique:
        raise AmbiguousId(f"{id_!r} is the id of a run, and also of a conversation")
    return "run" if is_run else "conversation"


def conversations_json(store: Store, runs: list[StoredRun]) -> list[dict[str, Any]]:
    """Returns the headings of the conversations that `runs` has turns of, the latest first."""
    by_id = {run.id: run for run in runs}
    return [
        _heading_json(conversation, by_id)
        for conversation in store.conversations()
        # Another process may have begun it since the runs were listed.
        if by_id.keys() & conversation.runs
    ]


async def conversation_json(
    store: Store, conversation_id: str, reporter: Reporter = SILENT
) -> dict[str, Any]:
    """Returns the conversation's heading and usage, and each turn's message and reply."""
    conversation = _find(store, conversation_id)
    runs = await up_to_date(store, [*map(store.find, conversation.runs)], reporter)
    heading = _heading_json(conversation, {run.id: run for run in runs})
    usages = [usage_of(store, run) for run in runs]
    turns = [
        _turn_json(store, run) | {"usage": usage.to_json()}
        for run, usage in zip(runs, usages, strict=True)
    ]
    return heading | {"usage": total_of(usages).to_json(), "turns": turns}


async def delete(
    store: Store, id_: str, kind: Kind, reporter: Reporter = SILENT
) -> list[str]:
    """Deletes a run, or a conversation with its turns. Returns the ids of the runs.

    It raises, and deletes nothing, while one of those is running.
    """
    run_ids = [id_] if kind == "run" else _find(store, id_).runs
    runs = await up_to_date(store, [*map(store.find, run_ids)], reporter)
    on_temporal = [run for run in runs if RunMetadata.of(run).temporal_server]
    # The store sees the runs that a process drives, but not those that only workers do.
    for run in on_temporal:
        if run.status == "running":
            message = f"the run {run.id!r} is still going on Temporal"
            raise CanvascError(message, "let it end, or terminate it there")
    if kind == "run":
        store.delete_run(id_)
    else:
        run_ids = store.delete_conversation(id_)
    if on_temporal:
        text = "Temporal keeps its own copy: `temporal workflow delete -w RUN_ID` removes it"
        reporter.warning(id_, text)
    return run_ids


def _find(store: Store, conversation_id: str) -> StoredConversation:
    if conversation := store.get_conversation(conversation_id):
        return conversation
    raise StoreError(f"there is no conversation {conversation_id!r} in {store.folder}")


def _heading_json(
    conversation: StoredConversation, runs: Mapping[str, StoredRun]
) -> dict[str, Any]:
    turns = [runs[run_id] for run_id in conversation.runs if run_id in runs]
    return {
        "conversationId": conversation.id,
        "workflow": conversation.workflow,
        "user": conversation.user,
        # A conversation is in the state of its last turn.
        "status": turns[-1].status,
        "startedAt": heading_json(turns[0])["startedAt"],
        "runIds": [run.id for run in turns],
    }


def _turn_json(store: Store, run: StoredRun) -> dict[str, Any]:
    """Leaves out the state, as each turn's would repeat most of the one before."""
    turn = heading_json(run) | {"output": None, "error": None}
    if summary := summary_of(store, run):
        result = result_json(run.id, summary)
        shown = ("output", "error", "files", "questions")
        turn |= {field: result[field] for field in shown if field in result}
    return turn
