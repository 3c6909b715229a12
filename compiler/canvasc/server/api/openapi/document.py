"""Writes the OpenAPI document. The tests check it against what the routes really do."""

from collections.abc import Mapping

from .... import __version__
from ....service.hosting import WorkflowView
from .chat import chat_paths
from .inputs import inputs_schema
from .operations import (
    IDEMPOTENCY_KEY,
    as_json,
    in_path,
    in_query,
    json_answer,
    json_or_events,
    operation,
)
from .schemas import (
    ANSWER_BODY,
    COMPONENTS,
    NAME,
    Schema,
    array_of,
    of_type,
    record,
    ref,
    run_body,
)

_ID = in_path("id")
_USER = in_query("user", "With this, what is another user's is not found.", **NAME)
_FOLLOWED_RUN = json_or_events(
    "The run, once it has ended or waits. With `stream`, the events are `run` with the "
    "`runId`, a `text` for each piece of the reply, and last `result` with the run. "
    "After a `reset`, the text begins again.",
    ref("Run"),
)
_FOLLOWED_RUN["200"]["links"] = {
    name: {"operationId": name, "parameters": {"id": f"$response.body#/{field}"}}
    for name, field in (
        ("read_run", "runId"),
        ("cancel_run", "runId"),
        ("read_conversation", "conversation"),
        ("delete_conversation", "conversation"),
        ("answer_question", "questions/0/id"),
    )
}


def document(workflows: Mapping[str, WorkflowView] | None, root_path: str) -> Schema:
    """Returns the document. Without `workflows`, it is the same for every server."""
    description = "Runs workflows, and answers with their replies and nothing else."
    if workflows is None:
        description += " Give a key under **Authorize** to see them and their inputs."
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "canvasc",
            "version": __version__,
            "description": description,
        },
        "servers": [{"url": root_path or "/"}],
        "security": [{"bearer": []}],
        "paths": {
            **_start_paths(workflows),
            **_run_paths(),
            **_conversation_paths(),
            **_question_paths(),
            **chat_paths(workflows or ()),
            **_server_paths(),
        },
        "components": {
            "schemas": COMPONENTS,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _start_paths(workflows: Mapping[str, WorkflowView] | None) -> Schema:
    if workflows is None:
        start = _start("start_run", "Run a workflow", of_type("object"))
        start["parameters"].append(in_path("name"))
        return {"/v1/workflows/{name}/runs": {"post": start}}
    return {
        f"/v1/workflows/{name}/runs": {
            "post": _start(f"run_{name}", f"Run {name}", inputs_schema(workflow))
        }
        for name, workflow in workflows.items()
    }


def _start(id_: str, summary: str, inputs: Schema) -> Schema:
    return operation(
        id_,
        summary,
        tag="Runs",
        parameters=[IDEMPOTENCY_KEY],
        request=run_body(inputs),
        answer=_FOLLOWED_RUN,
        refusals=(400, 403, 404, 409, 429),
    )


def _run_paths() -> Schema:
    run = json_answer("The run as it stands.", ref("Run"))
    read = operation(
        "read_run",
        "Read a run",
        tag="Runs",
        parameters=[_ID, _USER],
        answer=run,
        refusals=(400, 404),
    )
    cancel = operation(
        "cancel_run",
        "End a run for good, unless it has ended",
        tag="Runs",
        parameters=[_ID, _USER],
        answer=run,
        refusals=(400, 403, 404),
    )
    return {"/v1/runs/{id}": {"get": read}, "/v1/runs/{id}/cancel": {"post": cancel}}


def _conversation_paths() -> Schema:
    parameters = [
        _ID,
        in_query("user", "Whose it is. Empty text means that its runs named no user."),
        in_query(
            "workflow", "It is needed only if several have a conversation of this id."
        ),
    ]
    read = operation(
        "read_conversation",
        "Read a conversation",
        tag="Conversations",
        parameters=parameters,
        answer=json_answer("Its messages and their runs.", ref("Conversation")),
        refusals=(400, 403, 404, 409),
    )
    delete = operation(
        "delete_conversation",
        "Delete a conversation with its runs",
        tag="Conversations",
        parameters=parameters,
        answer={"204": {"description": "It has been deleted."}},
        refusals=(400, 403, 404, 409),
    )
    return {"/v1/conversations/{id}": {"get": read, "delete": delete}}


def _question_paths() -> Schema:
    questions = record(questions=array_of(ref("Question")))
    list_ = operation(
        "list_questions",
        "List the open questions: the users' with the API key, the reviewer's with theirs",
        tag="Questions",
        parameters=[_USER],
        answer=json_answer("The oldest comes first.", questions),
        refusals=(400,),
    )
    answer = operation(
        "answer_question",
        "Answer a question, so that its run goes on",
        tag="Questions",
        parameters=[_ID, _USER],
        request=ANSWER_BODY,
        answer=_FOLLOWED_RUN,
        refusals=(400, 404, 409, 429),
    )
    return {
        "/v1/questions": {"get": list_},
        "/v1/questions/{id}/answer": {"post": answer},
    }


def _server_paths() -> Schema:
    workflow = record(
        name=of_type("string"), inputs=of_type("object", "A JSON Schema.")
    )
    workflows = operation(
        "list_workflows",
        "List the workflows",
        tag="Server",
        answer=json_answer("The workflows.", record(workflows=array_of(workflow))),
    )
    unwell = {"description": "It takes no runs.", "content": as_json(ref("Health"))}
    health = {
        "operationId": "check_health",
        "summary": "Check the server's health, with no key. /healthz is the same",
        "tags": ["Server"],
        "security": [],
        "responses": json_answer("It takes runs.", ref("Health")) | {"503": unwell},
    }
    return {"/v1/workflows": {"get": workflows}, "/health": {"get": health}}
