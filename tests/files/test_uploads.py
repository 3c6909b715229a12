"""Uploads and file inputs reach the nodes that read them, under any host."""

import asyncio
import base64
import json
from hashlib import sha256

import pytest
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.plugins.save_files_as_artifacts_plugin import SaveFilesAsArtifactsPlugin
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, FileData, Part

from ..support.canvases import (
    canvas,
    codes,
    compiled,
    diagnostics,
    each,
    edge,
    human,
    llm,
    node,
    par,
    record,
    seq,
    subflow,
)
from ..support.documents import pdf, upload
from ..support.running import Chat, import_package

A, B = upload("a.txt", b"Alpha"), upload("b.pdf", pdf("Beta"))
MESSAGE = [Part(text="Read"), A, B]


@pytest.fixture
def run_once(build, models):
    """Runs one turn on one target and runtime, for what does not depend on either."""
    return lambda drawn, files=None, **inputs: Chat(build(drawn, files)).say(**inputs)


def read(file, id_="read", key="text"):
    return node(id_, "document", file=file, outputKey=key)


def described(name, data, **more):
    fields = {"name": name, "mimeType": "text/plain", "size": len(data)}
    return fields | {"sha256": sha256(data).hexdigest()} | more


def test_user_files_are_those_of_the_current_message(chat):
    talk = chat(canvas(read("user_files")))
    state = talk.say(MESSAGE).state
    assert state["user_files"][0] == described("a.txt", b"Alpha")
    assert state["text"] == ["Alpha", "Beta"]
    assert talk.say("Again").state == {"user_files": [], "text": []}


def test_a_canvas_that_reads_no_file_has_no_code_and_no_key_for_them(run_once):
    drawn = canvas(llm("a"))
    assert not [path for path in compiled(drawn).files if "files" in path]
    assert run_once(drawn, text=[Part(text="Hi"), A]).state == {}


def test_a_step_can_read_the_key_without_declaring_it(run_once):
    files = {
        "steps.py": "def count(state):\n    return {'n': len(state['user_files'])}"
    }
    step = node("count", "custom", function="steps.py:count", outputs=["n"])
    assert run_once(canvas(step), files, text=MESSAGE).state["n"] == 2


@pytest.mark.parametrize("has_artifacts", [True, False])
def test_files_reach_maps_subflows_and_branches(graph_chat, has_artifacts):
    inner = canvas(
        seq(read("user_files[0]", "first", "first"), read("doc")),
        inputs={"doc": {"type": "file"}},
        output="first + text",
    )
    given = {"doc": "item", "user_input": "'Other'"}
    mapped = each(
        "user_files", subflow("sub", "sub.json", inputs=given), outputKey="all"
    )
    drawn = canvas(seq(human("ask", "Go?"), par(mapped, read("user_files[1]"))))
    talk = graph_chat(drawn, {"sub.json": inner})
    if not has_artifacts:
        talk.artifacts = None
    talk.say(MESSAGE)
    state = talk.answer("ask", "yes").state
    assert (state["all"], state["text"]) == (["AlphaAlpha", "AlphaBeta"], "Beta")


def test_a_file_input_names_an_attachment_and_lasts_for_the_conversation(chat):
    talk = chat(canvas(read("doc"), inputs={"doc": {"type": "file"}}))
    if type(talk) is Chat:
        talk.artifacts = None
    assert talk.say(MESSAGE, doc="b.pdf").state["text"] == "Beta"
    assert talk.say("Again").state["text"] == "Beta"


def state_after(folder, parts, artifacts, plugins=(), user="ann", **inputs):
    sessions, root = InMemorySessionService(), import_package(folder).root_agent
    runner = Runner(
        app=App(name="app", root_agent=root, plugins=list(plugins)),
        session_service=sessions,
        artifact_service=artifacts,
    )
    who = {"user_id": user, "session_id": "s"}

    async def turn():
        await sessions.create_session(app_name="app", state=inputs, **who)
        async for _ in runner.run_async(new_message=Content(parts=parts), **who):
            pass
        return (await sessions.get_session(app_name="app", **who)).state

    return asyncio.run(turn())


def test_uploads_that_adks_plugin_saves_are_found_and_not_saved_again(build):
    folder, artifacts = build(canvas(read("user_files"))), InMemoryArtifactService()
    parts = [*MESSAGE, upload("a.txt", b"Second")]
    state = state_after(folder, parts, artifacts, [SaveFilesAsArtifactsPlugin()])
    assert state["text"] == ["Alpha", "Beta", "Second"]
    assert state["user_input"] == "Read"
    assert [file["name"] for file in state["user_files"]] == ["a.txt", "b.pdf", "a.txt"]
    assert sum(map(len, artifacts.artifacts.values())) == 3


def test_a_made_up_file_reaches_no_path_and_nothing_of_another_user(build, tmp_path):
    folder = build(canvas(read("doc"), inputs={"doc": {"type": "file"}}))
    artifacts, plugins = InMemoryArtifactService(), [SaveFilesAsArtifactsPlugin()]
    anns = state_after(folder, [A], artifacts, plugins, doc="a.txt")["doc"]
    (path := tmp_path / "own.txt").write_bytes(b"Own")
    named = described(str(path), b"Own", path=str(path), artifact=str(path))
    for made_up, cause in [
        (anns, "was not given to this conversation"),
        (named, "was not given to this conversation"),
        (named | {"uri": path.as_uri()}, "only a link"),
        (str(path), "the input `doc` must be a file"),
    ]:
        with pytest.raises(Exception, match=cause):
            state_after(folder, [Part(text="Hi")], artifacts, user="bob", doc=made_up)


def test_a_model_cannot_make_up_a_file(run_once, models, tmp_path):
    (path := tmp_path / "own.txt").write_bytes(b"Own")
    models.script(pick=json.dumps(described(str(path), b"Own")))
    fields = dict.fromkeys(["name", "mimeType", "sha256"], "string") | {
        "size": "integer"
    }
    pick = llm("pick", key="file", outputSchema=record(**fields))
    with pytest.raises(Exception, match="was not given to this conversation"):
        run_once(canvas(seq(pick, read("file"))))


def test_a_missing_attachment_is_explained(run_once):
    with pytest.raises(
        Exception, match="read failed: a file that it needs was not given"
    ):
        run_once(canvas(read("user_files[0]")))


def test_a_link_is_listed_and_not_followed(run_once, tmp_path):
    link = Part(file_data=FileData(file_uri=(tmp_path / "own.txt").as_uri()))
    with pytest.raises(Exception, match="'own.txt' is only a link"):
        run_once(canvas(read("user_files")), text=[link])


def test_adks_server_takes_an_upload(build, tmp_path):
    from fastapi.testclient import TestClient
    from google.adk.cli.fast_api import get_fast_api_app

    (agents := tmp_path / "agents").mkdir()
    build(canvas(read("user_files[0]"))).rename(agents / "reads_uploads")
    app = get_fast_api_app(agents_dir=str(agents), web=False)
    data = base64.b64encode(pdf("Beta")).decode()
    blob = {"displayName": "b.pdf", "mimeType": "application/pdf", "data": data}
    with TestClient(app, base_url="http://localhost") as client:
        session = "/apps/reads_uploads/users/ann/sessions/s"
        client.post(session).raise_for_status()
        who = {"appName": "reads_uploads", "userId": "ann", "sessionId": "s"}
        message = {"role": "user", "parts": [{"inlineData": blob}]}
        client.post("/run", json=who | {"newMessage": message}).raise_for_status()
        state = client.get(session).json()["state"]
    assert (state["user_files"][0]["name"], state["text"]) == ("b.pdf", "Beta")


def test_the_checks_know_files():
    assert codes(canvas(llm("a", "{user_files[0].name} {user_files[0].size}"))) == []
    assert codes(canvas(each("user_files", llm("a", "{item.nmae}")))) == ["UNKNOWN_KEY"]
    assert codes(canvas(read("'a.pdf'"))) == ["INVALID_CONDITION"]
    assert codes(canvas(llm("a", attach="user_input"))) == ["INVALID_CONDITION"]
    assert codes(canvas(llm("a", attach=["user_files", "scan"]))) == ["IMPLICIT_INPUT"]
    assert codes(canvas(read("user_files", key="user_files"))) == ["INVALID_KEY"]
    for file, expected in [
        ("user_files", []),
        ("user_files[0]", ["INVALID_CONDITION"]),
    ]:
        assert codes(canvas(seq(read(file), each("text", llm("a"))))) == expected


def switch_on(spec, *cases):
    return canvas(
        node("route", "condition", switch="tone"),
        *(llm(case) for case in cases),
        edges=[edge("route", case, case) for case in cases],
        inputs={"tone": spec},
    )


def test_the_checks_know_an_enum_and_an_optional_input():
    tones = {"enum": ["warm", "dry"]}
    assert codes(switch_on(tones, "warm", "dry")) == []
    assert codes(switch_on(tones, "warm")) == ["MISSING_CASE"]
    assert codes(switch_on(tones, "warm", "dry", "wet")) == ["UNKNOWN_CASE"]
    (warning,) = diagnostics(switch_on(tones | {"required": False}, "warm", "dry"))
    assert "is `null`" in warning.message


@pytest.mark.parametrize(
    "spec",
    [
        {"enum": ["a"], "default": "b"},
        {"enum": [1], "type": "string"},
        {"enum": [{}]},
        {"required": True, "default": 1},
        {"type": "file", "default": "a.pdf"},
        {"type": "files", "enum": ["a"]},
    ],
    ids=str,
)
def test_an_input_that_contradicts_itself_is_refused(spec):
    assert codes(canvas(llm("a"), inputs={"x": spec})) == ["INVALID_FIELD"]


INPUTS = {
    "size": {"enum": [1, 2]},
    "note": {"type": "string", "required": False},
    "docs": {"type": "files", "required": False},
}


def test_an_optional_input_is_null_and_an_enum_is_enforced(run):
    drawn = canvas(llm("a"), inputs=INPUTS, output="[size, note, docs]")
    assert run(drawn, size=2).output == "[2, null, []]"
    with pytest.raises(Exception, match="`size` must be one of 1, 2, not 3"):
        run(drawn, size=3)


def test_the_manifest_lists_them():
    assert compiled(canvas(llm("a"), inputs=INPUTS)).manifest.inputs == {
        "size": {"type": "number", "required": True, "enum": [1, 2]},
        "note": {"type": "string", "required": False, "default": None},
        "docs": {"type": "files", "required": False, "default": []},
    }
