"""With `embedding`, a base is also searched by meaning, and pays once for each vector."""

import traceback

import pytest

from ..support.canvases import canvas, compiled
from ..support.model_server import Reply
from .samples import POLICIES, retrieve, searching, sources

OPENAI = {"model": "openai/text-embedding-3-small"}
MANY = {f"docs/{n}.md": f"Note number n{n}." for n in range(150)}


@pytest.mark.parametrize(
    ("model", "route"),
    [
        ("openai/text-embedding-3-small", "/embeddings"),
        (
            "gemini-embedding-001",
            "/v1beta/models/gemini-embedding-001:batchEmbedContents",
        ),
        ("ollama/nomic-embed-text", "/api/embed"),
    ],
)
def test_meaning_and_keywords_are_fused(finder, models, model, route):
    models.synonyms = [("bicycle", "bike")]
    find = finder(
        searching(retrieve(topK=2), embedding={"model": model}), POLICIES | MANY
    )
    assert sources(find("bike"))[0] == "docs/warranty.txt"
    assert set(sources(find("bike refunds"))) == {
        "docs/warranty.txt",
        "docs/refunds.md",
    }
    for query in (
        "files/secret",
        "gs://bucket/a.png",
        "data:text/plain;base64,AA==",
        "long " * 9000,
    ):
        find(query)
    assert find(" ") == []
    assert {path for path, _, _ in models.everything_received} == {route}
    assert len(models.embedding_calls) == 3 + 6 and not models.refusals


def test_a_vector_is_paid_for_once(finder, models):
    finder(searching(embedding=OPENAI), POLICIES)("first")
    assert sorted(models.embedded) == sorted([*POLICIES.values(), "first"])
    models.reset()
    finder(searching(embedding=OPENAI), POLICIES | {"docs/shipping.md": "By post."})(
        "second"
    )
    assert models.embedded == ["By post.", "second"]
    models.reset()
    finder(searching(embedding={"model": "openai/text-embedding-3-large"}), POLICIES)(
        "third"
    )
    assert len(models.embedded) == 4


def test_a_failure_keeps_the_vectors_that_have_come(finder, models):
    find = finder(searching(embedding=OPENAI), MANY)
    models.script(embedding=[Reply(), Reply(status=401, message="Incorrect API key")])
    with pytest.raises(Exception, match="find failed: .*Incorrect API key"):
        find("n7")
    assert sources(find("n7"))[0] == "docs/7.md"
    assert sorted(models.embedded) == sorted([*MANY.values(), "n7"])


def test_a_busy_service_is_asked_again_and_a_large_batch_is_split(finder, models):
    models.max_embedding_batch = 32
    models.script(embedding=[Reply(status=429), Reply(status=503)])
    assert sources(finder(searching(embedding=OPENAI), MANY)("n7"))[0] == "docs/7.md"
    assert sorted(models.embedded) == sorted([*MANY.values(), "n7"])


@pytest.mark.parametrize("provider", ["custom", "gemini"])
@pytest.mark.parametrize(
    ("variable", "sent"), [("OWN_KEY", "own-key"), (None, "no-key")]
)
def test_another_server_gets_only_the_named_key(
    finder, models, monkeypatch, provider, variable, sent
):
    monkeypatch.setenv("OWN_KEY", "own-key")
    embedding = {
        "provider": provider,
        "model": "bge",
        "baseUrl": f"{models.url}/own",
        "apiKeyEnvVar": variable,
    }
    finder(searching(embedding=embedding), POLICIES)("refund")
    for path, headers, _ in models.everything_received:
        assert (
            path.startswith("/own/")
            and sent in headers
            and "usual" not in path + headers
        )


def test_a_base_with_embeddings_does_not_outvote_one_without(finder):
    files = {
        "a/1.md": "Parcels take a week.",
        "a/2.md": "We take cards.",
        "b/1.md": "Refunds take five days.",
    }
    knowledge = {"a": {"files": "a", "embedding": OPENAI}, "b": {"files": "b"}}
    find = finder(canvas(retrieve("a", "b"), knowledge=knowledge), files)
    assert sources(find("How many days do refunds take?"))[0] == "b/1.md"


def test_settings_come_from_the_environment_and_a_key_stays_secret(
    finder, models, monkeypatch
):
    monkeypatch.setenv("OWN_URL", models.url)
    monkeypatch.setenv("OWN_KEY", "hunter2hunter2")
    embedding = {
        "model": "${OWN_MODEL:-openai/text-embedding-3-small}",
        "baseUrl": "${OWN_URL}",
        "apiKeyEnvVar": "OWN_KEY",
        "params": {"dimensions": 64},
    }
    find = finder(searching(embedding=embedding), POLICIES)
    assert find("refund") and models.embedding_calls[-1].body["dimensions"] == 64
    models.script(embedding=Reply(status=401, message="Bad key hunter2hunter2"))
    with pytest.raises(Exception, match="Bad key") as failure:
        find("refund")
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_the_manifest_lists_the_key():
    package = compiled(searching(embedding=OPENAI), POLICIES)
    assert list(package.manifest.environment) == ["OPENAI_API_KEY"]
