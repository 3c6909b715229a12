"""A model is sent the files that its node names, in the form that its provider takes."""

import pytest
from google.genai.types import Part

from ..providers.models import CLAUDE, GEMINI, OLLAMA, OPENAI, one_node
from ..support.canvases import canvas, each, llm, node, seq
from ..support.documents import PNG, pdf, upload, word
from ..support.model_server import Reply, calling
from ..support.running import Chat

PDF = pdf("Beta")
PHOTO, SCAN = upload("a.png", PNG), upload("b.pdf", PDF)
NOTES, LETTER = upload("c.md", "Café".encode("utf-16")), upload("d.docx", word("Hi"))
ASK = Part(text="Look")


def sent(call):
    return [file.data for file in call.attachments]


def said(call):
    return "".join(turn.text for turn in call.history)


@pytest.mark.parametrize("model", [GEMINI, OPENAI, CLAUDE])
def test_each_provider_gets_each_file_once(model, build, models):
    Chat(build(one_node(model, attach="user_files"))).say([ASK, PHOTO, SCAN, NOTES])
    (call,) = models.calls
    files = [(file.mime_type, file.data) for file in call.attachments]
    assert files == [("image/png", PNG), ("application/pdf", PDF)]
    assert "Look" in said(call) and "The file 'c.md':\nCafé" in said(call)


def test_a_file_that_the_provider_does_not_take_fails_before_the_call(build, models):
    talk = Chat(build(one_node(OLLAMA, attach="user_files[0]")))
    talk.say([ASK, PHOTO])
    assert sent(models.calls.pop()) == [PNG]
    with pytest.raises(Exception, match="cannot be sent the file 'b.pdf'.*`document`"):
        talk.say([ASK, SCAN])
    with pytest.raises(Exception, match="cannot attach 'd.docx'.*`document`"):
        talk.say([ASK, LETTER])
    assert not models.calls


@pytest.mark.parametrize("config", [{}, {"input": "Own"}, {"context": "previous"}])
def test_attach_takes_the_place_of_the_messages_files(config, graph_chat, models):
    look = llm("look", attach="item", **config)
    graph_chat(canvas(each("user_files", look, maxConcurrency=1))).say([PHOTO, SCAN])
    assert list(map(sent, models.calls)) == [[PNG], [PDF]]


def test_a_model_is_told_only_the_name_of_what_it_cannot_read(run, models):
    run(canvas(llm("a", "{user_files[0].name}")), text=[ASK, SCAN, LETTER])
    (call,) = models.calls
    assert sent(call) == [PDF] and "attached the file 'd.docx'" in said(call)


def test_a_document_that_a_node_reads_is_not_sent_as_well(run, models):
    read = node("read", "document", file="user_files[0]")
    run(canvas(seq(read, llm("a"))), text=[ASK, SCAN, PHOTO])
    (call,) = models.calls
    assert sent(call) == [PNG] and "Beta" in said(call)


@pytest.mark.parametrize("role", ["system", "user"])
def test_with_messages_the_files_go_with_the_users_turn(role, build, models):
    messages = [{"role": role, "content": "Own"}]
    drawn = one_node(OPENAI, instruction="", messages=messages, attach="user_files[1]")
    Chat(build(drawn)).say([ASK, PHOTO, SCAN])
    (call,) = models.calls
    assert sent(call) == [PDF] and call.system + said(call) == "Own"
    assert call.body["messages"][-1]["content"][-1]["file"]["filename"] == "b.pdf"


def test_nodes_that_are_tools_reach_the_uploads(graph_chat, models):
    read = node("read", "document", file="user_files[0]")
    drawn = canvas(
        llm("a", tools=["agent:read", "agent:look"]),
        read,
        llm("look", attach="user_files[1]"),
    )
    models.script(
        a=[calling("read", request="Go"), calling("look", request="Go"), "Done"]
    )
    talk = graph_chat(drawn)
    talk.artifacts = None
    talk.say([ASK, SCAN, PHOTO])
    assert "Beta" in str(models.last("a").results[0])
    assert sent(models.last("look")) == [PNG]


def test_an_approved_tool_reaches_the_uploads(graph_chat, models):
    read = node("read", "document", file="user_files[0]")
    talk = graph_chat(canvas(llm("a", tools=["agent:read"], confirm=["read"]), read))
    models.script(a=[calling("read", request="Go"), "Done"])
    talk.say([ASK, NOTES])
    talk.answer("a", "yes")
    assert "Café" in str(models.last("a").results[0])


def test_a_later_turn_is_sent_only_the_files_that_were_attached(graph_chat, models):
    talk = graph_chat(canvas(llm("a", attach="user_files[0]")))
    talk.say([ASK, PHOTO, SCAN])
    talk.say([ASK, NOTES])
    talk.say([ASK, PHOTO])
    assert list(map(sent, models.calls)) == [[PNG]] * 3


def test_in_a_map_no_file_of_an_earlier_turn_is_sent(graph_chat, models):
    talk = graph_chat(canvas(each("user_files", llm("a", attach="item"))))
    talk.say([ASK, PHOTO])
    talk.say([ASK, SCAN])
    assert list(map(sent, models.calls)) == [[PNG], [PDF]]


@pytest.mark.parametrize(("attach", "files"), [([], []), (None, [PNG]), ("", [PNG])])
def test_only_an_empty_list_sends_no_file(attach, files, build, models):
    Chat(build(canvas(llm("a", attach=attach)))).say([ASK, PHOTO])
    assert list(map(sent, models.calls)) == [files]


@pytest.mark.parametrize("later", [[], ["gemini-2.5-flash"]])
def test_a_fallback_that_does_not_take_a_file_is_left_out(later, build, models):
    fallbacks = [{"model": model} for model in [OLLAMA, *later]]
    models.script(a=[Reply(status=503), "Read."])
    drawn = one_node(GEMINI, {"fallbacks": fallbacks}, attach="user_files")
    assert Chat(build(drawn)).say([ASK, SCAN]).output == "Read."
    assert [call.model for call in models.calls] == [GEMINI, *(later or [GEMINI])]
    assert sent(models.calls[-1]) == [PDF]
