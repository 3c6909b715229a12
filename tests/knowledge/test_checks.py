"""The checks of `knowledge`. The file `faulty/knowledge.json` pins their messages."""

import pytest

from ..support.canvases import codes, diagnostics, if_, llm, seq
from .samples import POLICIES, retrieve, searching


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "its format is not"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1", "before 2007"),
        ("a.zip", b"PK\x03\x04", "ZIP archive"),
        ("a.pdf", b"Not found", "no PDF file"),
        ("a.txt", "Café".encode("cp1252"), "save the file as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_is_an_error(name, content, cause):
    (found,) = diagnostics(searching(), POLICIES | {f"docs/{name}": content})
    assert (found.code, found.severity) == ("INVALID_KNOWLEDGE", "error")
    assert f"`docs/{name}`" in found.message and cause in found.message


def test_an_empty_document_is_a_warning():
    (found,) = diagnostics(searching(), POLICIES | {"docs/todo.md": "\n"})
    assert (found.message, found.severity) == (
        "the document `docs/todo.md` is empty",
        "warning",
    )


@pytest.mark.parametrize(
    ("parameters", "is_right"),
    [
        ("query", True),
        ("query, n", True),
        ("query, *, top_k", True),
        ("query, language='en', top_k=4", True),
        ("", False),
        ("query, top_k, state", False),
        ("query, *, state", False),
        ("query, state, top_k=4", False),
    ],
)
def test_a_retrievers_signature_is_checked(parameters, is_right):
    drawn = searching(files=None, retriever="store.py:find")
    found = codes(drawn, {"store.py": f"def find({parameters}): ..."})
    assert found == ([] if is_right else ["INVALID_REF"])


def test_a_retriever_that_reads_data_needs_it_listed():
    drawn = searching(files=None, retriever="store.py:find")
    assert codes(drawn, {"store.py": "def find(query): open(__file__)"}) == [
        "MISSING_FILES"
    ]


def test_the_keys_and_the_passages_fields_are_checked():
    def codes_for(condition):
        return codes(searching(seq(retrieve(), if_(condition, llm("a")))), POLICIES)

    assert codes_for("len(found) > 0 and found[0].score > 1") == []
    assert codes_for("found[0].text == 'a'") != []
    assert codes(searching(retrieve(query="{user_inptu}")), POLICIES) == ["UNKNOWN_KEY"]
