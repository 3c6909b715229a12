"""Tests that the store's artifact and memory services behave as ADK's in-memory ones."""

import asyncio
from random import Random

import pytest
from google.adk.artifacts import InMemoryArtifactService
from google.adk.artifacts.artifact_util import get_artifact_uri
from google.adk.errors.input_validation_error import InputValidationError
from google.adk.events import Event
from google.adk.memory import InMemoryMemoryService
from google.adk.sessions import Session
from google.genai.types import Content, Part

from canvasc.run.conversations.services import StoredArtifacts, StoredMemory

PARTS = [
    Part(text="é"),
    Part(text=""),
    Part.from_bytes(data=b"\xff\x00", mime_type="image/png"),
    Part.from_bytes(data=b"", mime_type="image/png"),
    Part.from_uri(file_uri="gs://bucket/file", mime_type="text/csv"),
    Part.from_uri(file_uri=get_artifact_uri("app", "ann", "a", 0, "s"), mime_type="x"),
    Part.from_uri(file_uri=get_artifact_uri("app", "ann", "user:b", 1), mime_type="x"),
    Part(),
    {"inlineData": {"data": "AAE=", "mimeType": "audio/wav"}},
]


def artifact_call(random):
    arguments = {
        "app_name": "app",
        "user_id": random.choice(["ann", "ann", "bob"]),
        "session_id": random.choice(["s", "s", "t", None]),
    }
    named = arguments | {"filename": random.choice(["a", "b", "user:b"])}
    versioned = named | {"version": random.choice([None, None, 0, 1, -1])}
    saved = named | {"artifact": random.choice(PARTS), "custom_metadata": {"n": 1}}
    return random.choice(
        [
            *[("save_artifact", saved), ("load_artifact", versioned)] * 4,
            ("list_artifact_keys", arguments),
            ("delete_artifact", named),
            ("list_versions", named),
            ("list_artifact_versions", named),
            ("get_artifact_version", versioned),
        ]
    )


def comparable(answer):
    if isinstance(answer, list):
        return [comparable(item) for item in answer]
    if hasattr(answer, "canonical_uri"):
        return answer.version, answer.mime_type, answer.custom_metadata
    return answer


async def answers_of(service, calls):
    answers = []
    for method, arguments in calls:
        try:
            answers.append(comparable(await getattr(service, method)(**arguments)))
        except InputValidationError:
            answers.append("refused")
    return answers


def assert_same_answers(ours, adks, calls):
    answers = [asyncio.run(answers_of(service, calls)) for service in (ours, adks)]
    for call, our_answer, adks_answer in zip(calls, *answers, strict=True):
        assert our_answer == adks_answer, call


@pytest.mark.parametrize("seed", range(3))
def test_artifacts(tmp_path, seed):
    random = Random(seed)
    calls = [artifact_call(random) for _ in range(300)]
    assert_same_answers(
        StoredArtifacts(tmp_path, "w", "t"), InMemoryArtifactService(), calls
    )


@pytest.mark.parametrize("seed", range(3))
def test_memory(tmp_path, seed):
    random, words, calls = Random(seed), ["oak", "elm", "ash", "東京"], []
    sessions = [
        Session(id=id_, app_name="app", user_id=user)
        for id_, user in [("s", "ann"), ("t", "ann"), ("s", "bob")]
    ]
    for session in sessions * 12:
        owner = {"app_name": "app", "user_id": session.user_id}
        part = Part(
            text=" ".join(random.sample(words, 2)), thought=random.random() < 0.2
        )
        session.events.append(Event(author="user", content=Content(parts=[part])))
        whole = {"session": session.model_copy(deep=True)}
        added = owner | {"session_id": session.id, "events": session.events[-2:]}
        calls.append(
            random.choice(
                [("add_session_to_memory", whole), ("add_events_to_memory", added)]
            )
        )
        if random.random() < 0.2:
            calls.append(
                ("delete_memory", owner | {"memory_id": session.events[-1].id})
            )
        calls.append(("search_memory", owner | {"query": random.choice(words)}))
    assert_same_answers(StoredMemory(tmp_path, "w"), InMemoryMemoryService(), calls)


def test_equal_bytes_are_stored_once_and_outlive_one_of_their_artifacts(tmp_path):
    service = StoredArtifacts(tmp_path, "w", "t")
    part = Part.from_bytes(data=Random(0).randbytes(10**6), mime_type="image/png")
    names = [{"app_name": "a", "user_id": user, "filename": "f"} for user in "xyz"]
    calls = [("save_artifact", name | {"artifact": part}) for name in names * 2]
    calls += [("delete_artifact", names[0]), ("load_artifact", names[1])]
    assert asyncio.run(answers_of(service, calls))[-1] == part
    assert (tmp_path / "runs.db").stat().st_size < 1.5 * 10**6
