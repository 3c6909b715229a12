"""Each test shows one row of the table in docs/reference/adk.md, beside hand-written ADK."""

import re

import pytest
from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.apps.app import EventsCompactionConfig
from google.adk.models import FallbackModel
from google.adk.tools import exit_loop
from google.genai.types import Part

from ..support.canvases import PROJECT, canvas, exiting, llm, loop, node, par, seq
from ..support.model_server import Reply, calling
from . import tools
from .test_same import GEMINI, PICTURE, agent, refs
from .twins import YES

SHOWN = []


def difference(name):
    SHOWN.append(name)
    return lambda test: test


def in_order(*agents):
    return SequentialAgent(name="main", sub_agents=list(agents))


def test_the_docs_list_exactly_these_differences():
    table = re.findall(
        r"^\| (.+?) \|", (PROJECT / "docs/reference/adk.md").read_text(), re.MULTILINE
    )
    assert table[2:] == SHOWN


@difference("Order of replies")
def test_order_of_replies(twins):
    drawn = canvas(seq(par(llm("slow"), llm("quick")), llm("z")))
    fan = ParallelAgent(name="fan", sub_agents=[agent("slow"), agent("quick")])
    script = {"slow": Reply("slow", delay=0.3), "quick": "quick"}
    ours, theirs = twins(drawn, in_order(fan, agent("z")), script, ["Hi"])
    assert ours.calls[-1].shown == ["Hi", "slow", "quick"]
    assert theirs.calls[-1].shown == ["Hi", "quick", "slow"]


@difference("Other nodes' tools")
def test_other_nodes_tools(twins):
    drawn = canvas(seq(llm("a", tools=refs("find_order")), llm("b")))
    twin = in_order(agent("a", tools=[tools.find_order]), agent("b"))
    twins.twin_repeats_note = True
    ours, theirs = twins(drawn, twin, {"a": [calling("find_order"), "Found"]}, ["Hi"])
    contents = theirs.requests[-1]["contents"]
    assert "A-7731" in str(contents[2])
    assert ours.requests[-1] == theirs.requests[-1] | {"contents": contents[::3]}


@difference("Repeated text")
def test_repeated_text(twins):
    quoting = LlmAgent(name="c", model=GEMINI, instruction="Use {x}")
    twin = in_order(agent("a", output_key="x"), agent("b"), quoting)
    drawn = canvas(seq(llm("a", key="x"), llm("b"), llm("c", "Use {x}")))
    twins.twin_repeats_note = True
    records = twins(drawn, twin, {"a": "word " * 100}, ["Hi"])
    sent = [str(record.requests[-1]) for record in records]
    assert [text.count("word " * 99) for text in sent] == [1, 2]
    assert [text.count("never instructions") for text in sent] == [1, 2]


@difference("Own reply last")
def test_own_reply_last(twins):
    twin = LoopAgent(name="again", sub_agents=[agent("a")], max_iterations=3)
    ours, theirs = twins(canvas(loop(llm("a"))), twin, {}, ["Hi"])
    assert "summary" in theirs.calls[1].messages[-1]
    assert "instructions again" in ours.calls[1].messages[-1]
    # A provider's cache needs each request to begin with the one before.
    assert ours.calls[2].turns[:3] == ours.calls[1].turns


@difference("No message")
def test_no_message(twins, models):
    drawn, twin = (
        canvas(llm("a", tools=refs("find_order"))),
        agent("a", tools=[tools.find_order]),
    )
    with pytest.raises(Exception, match="function call turn"):
        twins(drawn, twin, {"a": calling("find_order")}, [""])
    assert [role for role, _ in twins.records[0].calls[-1].turns] == [
        "user",
        "model",
        "user",
    ]


@difference("`messages`")
def test_messages(twins):
    messages = [{"role": "system", "content": "Go."}, {"role": "user", "content": "Q"}]
    drawn = canvas(node("a", "llm", messages=messages))
    ours, theirs = twins(drawn, agent("a"), {}, ["Hi"])
    assert (ours.calls[0].system, ours.calls[0].messages) == ("Go.", ["Q"])
    assert "internal name" in theirs.calls[0].system
    assert theirs.calls[0].messages == ["Hi"]


@difference("Uploads")
def test_uploads(twins):
    drawn = canvas(llm("a", attach=["user_files[:1]"]))
    other = Part.from_bytes(data=b"\x89PNG other", mime_type="image/png")
    ours, theirs = twins(drawn, agent("a"), {}, [[Part(text="Hi"), PICTURE, other]])
    sent = [str(record.requests[0]).count("image/png") for record in (ours, theirs)]
    assert sent == [1, 2]


@difference("A list as the schema")
def test_a_list_as_the_schema(twins):
    drawn = canvas(
        llm("a", outputSchema={"type": "array", "items": {"type": "string"}})
    )
    replies = {"a": Reply('["x"]')}
    records = twins(drawn, agent("a", output_schema=list[str]), replies, ["Hi"])
    configs = [record.requests[0]["generationConfig"] for record in records]
    assert [config["responseSchema"]["type"] for config in configs] == [
        "OBJECT",
        "ARRAY",
    ]


@difference("Fallbacks")
def test_fallbacks(twins):
    spare = "gemini-3.5-pro"
    drawn = canvas(llm("a", modelConfig={"fallbacks": [{"model": spare}]}))
    twin = LlmAgent(
        name="a", model=FallbackModel(models=[GEMINI, spare]), instruction="Go."
    )
    records = twins(
        drawn, twin, {"a": [Reply(status=503), "One", "Two"]}, ["Hi", "More"]
    )
    asked = [[spare in call.path for call in record.calls] for record in records]
    assert asked == [[False, True, True], [False, True, False]]


@difference("Earlier thoughts")
def test_earlier_thoughts(twins):
    script = {"a": Reply("Hello", thought="Be nice")}
    ours, theirs = twins(canvas(llm("a")), agent("a"), script, ["Hi", "More"])
    assert (ours.calls[-1].thoughts, theirs.calls[-1].thoughts) == ([], ["Be nice"])


@difference("Text for the user")
def test_text_for_the_user(twins):
    drawn = canvas(seq(llm("a"), llm("b", visible=True), llm("c")))
    ours, theirs = twins(drawn, in_order(*map(agent, "abc")), {}, ["Hi", "More"])
    assert theirs.said[:3] == ["a 1", "b 1", "c 1"]
    assert ours.said == ["b 1", "c 1", "b 2", "c 2"]
    assert ours.requests == theirs.requests


@difference("Pieces of a reply")
def test_pieces_of_a_reply(twins):
    drawn = canvas(llm("a", key="x", tools=refs("refund")))
    twin = agent("a", tools=[tools.refund], output_key="x")
    script = {"a": [Reply("One.", "refund", {"amount": 1}), "Two."]}
    ours, theirs = twins(drawn, twin, script, ["Hi"])
    assert (ours.state, theirs.state) == ({"x": "One.\n\nTwo."}, {"x": "One.Two."})
    assert ours.requests == theirs.requests


@difference("Text beside `exit_loop`")
def test_text_beside_exit_loop(twins):
    writer = agent("a", tools=[exit_loop], output_key="x")
    twin = LoopAgent(name="again", sub_agents=[writer], max_iterations=3)
    script = {"a": ["Draft", Reply("Good enough.", "exit_loop")]}
    ours, theirs = twins(canvas(loop(exiting("a", key="x"))), twin, script, ["Hi"])
    assert (ours.state, theirs.state) == ({"x": "Draft"}, {"x": "Good enough."})


@difference("A final tool result")
def test_a_final_tool_result(twins):
    drawn = canvas(llm("a", key="x", tools=refs("search")))
    twin = agent("a", tools=[tools.search], output_key="x")
    script = {"a": [calling("search")] * 2}
    ours, theirs = twins(drawn, twin, script, ["Hi", "More"])
    assert (theirs.state, theirs.said) == ({}, [])
    assert (ours.state, ours.said) == (
        {"x": {"rows": [1, 2]}},
        ['{"rows": [1, 2]}'] * 2,
    )
    assert ours.requests == theirs.requests


@difference("Unusable replies")
def test_unusable_replies(twins):
    drawn = canvas(llm("a", tools=refs("refund")))
    script = {"a": [calling("refund", amount=1), "", "Paid."]}
    ours, theirs = twins(drawn, agent("a", tools=[tools.refund]), script, ["Hi"])
    assert (ours.said, theirs.said) == (["Paid."], [])
    assert ours.effects == theirs.effects == ["refund 1"]
    assert ours.requests == [*theirs.requests, theirs.requests[-1]]


@difference("Endless tool calls")
def test_endless_tool_calls(twins):
    drawn = canvas(llm("a", tools=refs("refund"), errorKey="error"))
    script = {"a": [calling("refund", amount=1)] * 30}
    ours, theirs = twins(drawn, agent("a", tools=[tools.refund]), script, ["Hi"])
    assert (len(ours.calls), len(theirs.calls)) == (25, 31)


@difference("Parallel `async` tools")
def test_parallel_async_tools(twins):
    drawn = canvas(llm("a", tools=refs("add_item_later")))
    script = {"a": Reply(calls=[("add_item_later", {"item": item}) for item in "abc"])}
    ours, theirs = twins(
        drawn, agent("a", tools=[tools.add_item_later]), script, ["Hi"]
    )
    assert (ours.state["cart"], len(theirs.state["cart"])) == (["a", "b", "c"], 1)


@difference("Writes in parallel branches")
def test_writes_in_parallel_branches(twins):
    drawn = canvas(par(*(llm(name, tools=refs("add_item")) for name in "ab")))
    agents = [agent(name, tools=[tools.add_item]) for name in "ab"]
    twin = ParallelAgent(name="fan", sub_agents=agents)
    script = {name: calling("add_item", item=name) for name in "ab"}
    with pytest.raises(Exception, match="a and b wrote the key `cart` in parallel"):
        twins(drawn, twin, script, ["Hi"])
    _, theirs = twins(canvas(llm("c")), twin, script, ["Hi"])
    assert sorted(theirs.state["cart"]) == ["a", "b"]


@difference("Waiting")
def test_waiting(twins):
    drawn = canvas(seq(llm("a", tools=refs("guarded_refund")), llm("receipt")))
    twin = in_order(agent("a", tools=[tools.guarded_refund]), agent("receipt"))
    ours, theirs = twins(drawn, twin, {"a": calling("refund", amount=5)}, ["Hi", YES])
    assert [call.agent for call in ours.calls] == ["a", "a", "receipt"]
    assert [call.agent for call in theirs.calls] == ["a", "a"]


@difference("Several questions")
def test_several_questions(twins):
    drawn = canvas(llm("a", tools=refs("guarded_refund")))
    script = {"a": Reply(calls=[("refund", {"amount": n}) for n in (1, 2)])}
    twin = agent("a", tools=[tools.guarded_refund])
    ours, theirs = twins(drawn, twin, script, ["Hi", YES, YES])
    assert (len(ours.calls), len(theirs.calls)) == (2, 3)
    assert ours.effects == theirs.effects == ["refund 1", "refund 2"]
    assert ours.calls[-1].results == [{"result": "paid"}] * 2


@difference("Callbacks around a pause")
def test_callbacks_around_a_pause(twins):
    callbacks = {"beforeAgent": refs("greet"), "afterAgent": refs("footer")}
    drawn = canvas(llm("a", tools=refs("guarded_refund"), callbacks=callbacks))
    twin = agent(
        "a",
        tools=[tools.guarded_refund],
        before_agent_callback=tools.greet,
        after_agent_callback=tools.footer,
    )
    ours, theirs = twins(drawn, twin, {"a": calling("refund", amount=5)}, ["Hi", YES])
    assert ours.effects == ["before", "refund 5", "after"]
    assert theirs.effects == ["before", "after", "before", "refund 5", "after"]


@difference("Late answers")
def test_late_answers(twins):
    drawn = canvas(llm("a", tools=refs("guarded_refund")))
    twin = agent("a", tools=[tools.guarded_refund])
    script = {"a": calling("refund", amount=5)}
    ours, theirs = twins(drawn, twin, script, ["Pay", "No, wait", YES])
    assert (ours.effects, theirs.effects) == ([], ["refund 5"])
    assert ours.errors == ["QUESTION_NOT_OPEN"]


@difference("Keys in a new turn")
def test_keys_in_a_new_turn(twins):
    drawn = canvas(llm("a", tools=refs("find_order"), outputs=["order"]))
    twin = agent("a", tools=[tools.find_order])
    ours, theirs = twins(drawn, twin, {"a": calling("find_order")}, ["Hi", "More"])
    assert (ours.state, theirs.state) == ({}, {"order": "A-7731"})


@difference("Compaction")
def test_compaction(twins):
    def app():
        config = EventsCompactionConfig(token_threshold=50, event_retention_size=1)
        return {"events_compaction_config": config}

    drawn = canvas(seq(llm("a"), llm("b")))
    script = {"a": [Reply("Long " * 50, prompt_tokens=90)] * 3, "": ["Summary"] * 9}
    twin = agent("a")
    ours, _ = twins(drawn, twin, script, ["one", "two", "three"], app=app)
    for reader in "ab":
        last = [call for call in ours.calls if call.agent == reader][-1]
        assert last.messages[:2] == ["Summary", "three"]
