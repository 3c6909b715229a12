"""Takes a turn of a chat, or goes on with one, in a run's own process."""

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...bsp import Store
from ...bsp.store import StoredRun
from ...errors import InvalidInputs
from ...run.metadata import RunMetadata, RunOptions
from ...service.environment import process_network
from ...service.runs import PreparedWorkflow, WorkflowSession, prepared
from ...service.stored_runs import Answer, find_run, options_to_resume, summary_of
from ...shim.core.state import as_text
from ...shim.core.threads import run_to_end
from ...shim.files.objects import base_name, type_of
from .chats import conversation_after, turn_to_follow
from .run_events import Events

if TYPE_CHECKING:
    from google.genai.types import Content, Part

    from ...run.conversations.given_history import History


def send(request: dict[str, Any], store: Store, events: Events) -> None:
    """Sends a message to the chat that has the run `after`, or to a new chat.

    A later turn is given only the inputs that have changed, as the state has the others.
    """
    last = turn_to_follow(store, request["after"])
    conversation = conversation_after(last) if last else request["runId"]
    options = RunOptions(
        request["source"],
        "bsp",
        request["inputs"],
        model=None if request["mock"] else request["model"],
        mock=request["mock"],
        replies=None,
        allow_network=request["allowNetwork"],
    )
    name = _workflow_name(store, conversation)
    with (
        process_network(options),
        prepared(options, store, checks_inputs=False, name=name) as workflow,
    ):
        session = WorkflowSession(
            workflow,
            _checked_inputs(request, workflow, _state_after(store, last)),
            conversation=conversation,
            user=last.user if last else None,
            streamed_nodes=events.stream_from(workflow.package),
        )
        message = _message(request["message"], request["files"])
        history = _history(store, last) if last and not last.conversation else ()
        turn = session.start(message, request["runId"], events.hear, history=history)
        events.end_turn(run_to_end(turn))


def resume(request: dict[str, Any], store: Store, events: Events) -> None:
    run, answer = run_to_end(find_run(store, request["runId"])), None
    if request["answer"] is not None:
        answer = Answer(request["answer"], question=request["question"])
    elif run.status in ("finished", "waiting"):
        events.end()
        return
    options = options_to_resume(run, has_answer=answer is not None)
    if request["allowNetwork"]:
        options = options._replace(allow_network=True)
    metadata = RunMetadata.of(run)
    with (
        process_network(options),
        prepared(
            options,
            store,
            checks_inputs=False,
            records_prompts=metadata.batch is None,
            is_resumed=True,
            name=_workflow_name(store, run.conversation),
        ) as workflow,
    ):
        session = WorkflowSession(
            workflow,
            metadata.inputs,
            streamed_nodes=events.stream_from(workflow.package),
            repeat=metadata.repeat or 0,
        )
        events.end_turn(run_to_end(session.resume(run.id, answer, events.hear)))


def _workflow_name(store: Store, conversation: str | None) -> str | None:
    """A chat stays under the name that the canvas had, so that it outlasts a renaming."""
    stored = store.get_conversation(conversation) if conversation else None
    return stored.workflow if stored else None


def _state_after(store: Store, last: StoredRun | None) -> dict[str, Any]:
    """Only a finished run hands its state on to a conversation that it is no part of."""
    if not last or not (last.conversation or last.status == "finished"):
        return {}
    with store.read(last) as journal:
        summary = journal.summary()
        return summary.state if summary else dict(journal.start()["state"])


def _checked_inputs(
    request: Mapping[str, Any], workflow: PreparedWorkflow, state: dict[str, Any]
) -> dict[str, Any]:
    """Returns the inputs that are no text: files, and None for a field that was emptied."""
    package = workflow.package
    inputs: dict[str, Any] = {
        key: None for key, text in request["inputs"].items() if not text
    }
    for key, type_ in package.file_inputs.items():
        if parts := [_part(file) for file in request["inputFiles"].get(key, ())]:
            inputs[key] = parts if type_ == "files" else parts[0]
    if faults := package.faults_by_input(state | workflow.inputs | inputs):
        raise InvalidInputs("; ".join(faults.values()), by_key=faults)
    return inputs


def _message(text: str, files: list[dict[str, str]]) -> "str | Content":
    from google.genai.types import Content, Part

    if not files:
        return text
    said = [Part(text=text)] if text else []
    return Content(role="user", parts=[*said, *map(_part, files)])


def _part(file: Mapping[str, str]) -> "Part":
    """As on the command line, a file's type is that of its name."""
    from google.genai.types import Blob, Part

    name = base_name(file["name"], None).encode(errors="replace").decode()
    data = base64.b64decode(file["data"])
    return Part(inline_data=Blob(data=data, mime_type=type_of(name), display_name=name))


def _history(store: Store, run: StoredRun) -> "History":
    """Returns the beginning of a conversation that goes on from a run which had none."""
    from google.genai.types import Content, Part

    from ...run.conversations.given_history import StoredReply

    summary = summary_of(store, run)
    message, output = RunMetadata.of(run).message, summary.output if summary else None
    reply = Content(role="model", parts=[Part(text=as_text(output))])
    return [
        Content(role="user", parts=[Part(text=message or "")]),
        StoredReply(reply, run.id, is_of_any_workflow=True),
    ]
