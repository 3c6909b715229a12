"""The order in which an imported Agentflow runs, and what it gives, by Flowise's source."""

import json
from pathlib import Path

import pytest

from .flows import condition, flow, llm, loop, node, notes_of, reply, start

EACH = "iterationAgentflow_0"


@pytest.mark.parametrize(("persists", "last"), [(True, "-ab"), (False, "-b")])
def test_the_state_lasts_only_if_it_persists(open_flow, persists, last):
    adding = llm(update={"log": "{{ $flow.state.log }}{{ output }}"})
    begin = start({"log": "-"}, PersistState=persists)
    chat = open_flow([begin, adding, reply("{{ $flow.state.log }}")], replies="ab")
    assert [chat.say().output, chat.say().output] == ["-a", last]


def test_conditions_are_tried_in_order_and_compare_exactly(open_flow):
    said = "{{ llmAgentflow_0 }}"
    tests = condition(
        ("string", said, "equal", "<p>Yes</p>"),
        ("string", said, "contains", "stop"),
        ("number", said, "larger", "3"),
        ("string", said, "regex", "^a+$"),
        ("boolean", True, "equal", ""),
    )
    branches = [
        [tests, output, reply(str(output), output)] for output in (0, 2, 3, 4, 5)
    ]
    replies = ["**Yes**", "yes", "9 stop", "3.5 stars", "aa"]
    chat = open_flow([start(), llm(), tests], *branches, replies=replies)
    assert [chat.say().output or "" for _ in replies] == ["0", "5", "", "2", "3"]


def test_a_condition_agent_picks_a_scenario_and_adds_no_reply(open_flow, models):
    scenarios = [{"scenario": "Refund"}, {"scenario": "Other"}]
    choice = llm(
        kind="conditionAgent", Scenarios=scenarios, Instructions="<p>Sort.</p>"
    )
    both = reply("{{ llmAgentflow_0 }}|{{ llmAgentflow_1 }}")
    paths = [start(), choice, 0, llm(0), both], [choice, 1, llm(1, memory=True), both]
    chat = open_flow(*paths, replies=[{"output": "Other"}, "B"])
    assert chat.say("Hi").output == "{{ llmAgentflow_0 }}|B"
    task = '{"input": Hi, "scenarios": ["Refund","Other"], "instruction": Sort.}'
    assert [call.messages for call in models.calls] == [[task], ["Hi"]]
    assert "if that node has not run" in notes_of(chat.project)


def test_parallel_nodes_that_depend_on_each_other_keep_their_order(open_flow, models):
    begin, end = start({"x": ""}), reply("{{ $flow.state.x }}")
    first = llm(0, memory=True, update={"x": "{{ output }}"})
    second = llm(1, memory=True, update={"x": "{{ $flow.state.x }}{{ output }}"})
    chat = open_flow([begin, first, end], [begin, second, end], replies="AB")
    assert chat.say("Hi").said == ["AB"]
    assert models.calls[1].messages == ["Hi", "A"]


def test_parallel_replies_are_remembered_in_the_order_of_the_queue(open_flow, models):
    begin, end = start(), llm(3, memory=True)
    first, second, beside = (llm(number, user="Hi") for number in range(3))
    chat = open_flow([begin, first, second, end], [begin, beside, end], replies="AACD")
    chat.say()
    assert models.calls[3].messages == ["Hi", "A", "A", "C"]


def test_the_output_is_that_of_the_node_that_runs_last(open_flow):
    begin = start()
    paths = [begin, llm(), reply("{{ llmAgentflow_0 }}!", 1)], [begin, reply("Wait.")]
    assert open_flow(*paths, replies="A").say().said == ["Wait.", "A!"]


def test_a_loop_remembers_its_rounds_and_ends_with_its_fallback(open_flow, models):
    writing = llm(0, "Round {{ loop_count }}", memory=True)
    again = loop(writing, "3", fallbackMessage="Gave up on {{ llmAgentflow_0 }}")
    assert (
        open_flow([start(), writing, again], replies="ABC").say("Hi").output
        == "Gave up on C"
    )
    assert [call.system for call in models.calls] == ["Round 0", "Round 1", "Round 2"]
    assert models.calls[2].messages == ["Hi", "A", "B"]


def test_a_loops_count_is_never_reset(open_flow, models):
    outer, inner = llm(0, user="outer"), llm(1, user="inner")
    test = condition(("string", "{{ llmAgentflow_1 }}", "equal", "again"))
    paths = (
        [start(), outer, inner, test, 0, loop(inner, 2, fallbackMessage="inner")],
        [test, 1, loop(outer, 5, 1)],
    )
    chat = open_flow(*paths, replies=["-", "again", "out", "-", "again"])
    assert (chat.say().output, len(models.calls)) == ("inner", 5)


def test_loops_to_one_node_count_by_themselves(open_flow, models):
    boss = llm(0, user="Who?")
    test = condition(("string", "{{ llmAgentflow_0 }}", "equal", "a"))
    paths = (
        [start(), boss, test, 0, loop(boss, 2, fallbackMessage="A")],
        [test, 1, loop(boss, 2, 1, fallbackMessage="B")],
    )
    assert open_flow(*paths, replies="aba").say().output == "A"
    assert len(models.calls) == 3


def test_each_element_begins_with_no_replies_and_the_results_are_lines(
    open_flow, models
):
    each = node("iteration", Input='<p>[{"n": "x"}, {"n": "y"}]</p>')
    first = llm(1, memory=True, UserMessage="{{$iteration.n}}", parent=EACH)
    test = condition(("string", "{{ llmAgentflow_1 }}", "equal", "B"), parent=EACH)
    body = (
        [first, test, 0, llm(2, memory=True, parent=EACH)],
        [test, 1, reply("{{ $iteration }}", 1, parent=EACH)],
    )
    chat = open_flow(
        [start(), llm(0), each, reply(f"{{{{ {EACH} }}}}.")], *body, replies="ABCD"
    )
    assert chat.say("Hi").said == ['C\n{"n": "y"}.']
    sent = [call.messages for call in models.calls[1:]]
    assert sent == [["Hi", "x"], ["Hi", "B"], ["Hi", "y"]]


def test_elements_share_the_state(open_flow, models):
    each = node("iteration", Input="{{ llmAgentflow_0 }}")
    update = {"log": "{{ $flow.state.log }}{{ $iteration }}{{ output }}"}
    body = [llm(1, update=update, parent=EACH), llm(2, memory=True, parent=EACH)]
    end = reply(f"{{{{ $flow.state.log }}}} {{{{ {EACH} }}}}")
    chat = open_flow(
        [start({"log": ""}), llm(0), each, end], body, replies=["[1, 2]", *"abcd"]
    )
    assert chat.say("Hi").output == "1a2c b\nd"
    assert models.calls[4].messages == ["Hi", "c"]


def test_an_element_sees_no_result_for_the_one_before(open_flow):
    each = node("iteration", Input='["x", "y"]')
    test = condition(("string", "{{ $iteration }}", "equal", "x"), parent=EACH)
    end = reply("{{ llmAgentflow_0 }}", parent=EACH)
    asking = llm(user="Hi", update={"n": "1"}, parent=EACH)
    chat = open_flow(
        [start(), each], [test, 0, asking, end], [test, 1, end], replies="A"
    )
    assert chat.say().output == "A\n{{ llmAgentflow_0 }}"


def test_parts_of_a_result_that_may_be_missing_stay_as_text(open_flow):
    test = condition(("string", "{{ question }}", "isEmpty", ""))
    asking = llm(user="Hi", StructuredOutput=[{"key": "n", "type": "number"}])
    request = node("http", url="http://127.0.0.1/never")
    text = "{{ llmAgentflow_0.output.n }} {{ httpAgentflow_0 }} {{ httpAgentflow_0.output.http.data.a }}"
    end = reply(text)
    chat = open_flow([start(), test, 0, asking, request, end], [test, 1, end])
    assert chat.say().output == text


def test_a_join_after_a_branch_runs_once_with_a_note(open_flow):
    test, end = condition(("string", "{{ question }}", "notEmpty", "")), reply("Bye")
    paths = (
        [start(), test, 0, llm(0, user="a"), end],
        [test, 0, llm(1, memory=True), end],
    )
    chat = open_flow(*paths)
    assert chat.say().output == "Bye"
    assert "Flowise runs it once for each" in notes_of(chat.project)


def test_a_person_rejects_with_feedback_and_then_proceeds(open_flow, models):
    writing = llm(memory=True)
    asking = node(
        "humanInput", label="Ask", DescriptionType="fixed", Description="Send?"
    )
    paths = (
        [start(), writing, asking, 0, reply("{{ llmAgentflow_0 }}")],
        [asking, 1, loop(writing, 5)],
    )
    chat = open_flow(*paths, replies="AB")
    assert chat.say("Hi").questions["ask"].startswith("A\n\nSend?")
    assert chat.answer("ask", "Too long").questions["ask"].startswith("B\n\nSend?")
    assert models.calls[1].turns[-1] == ("user", "Too long")
    assert models.calls[1].turns[-2][1].startswith("A\n\nSend?")
    assert chat.answer("ask", "Proceed").output == "B"


def test_a_model_may_write_the_question(open_flow, models):
    asking = llm(
        kind="humanInput",
        label="Ask",
        DescriptionType="dynamic",
        ModelPrompt="Ask.",
        EnableFeedback=False,
    )
    chat = open_flow([start(), llm(), asking, 1, reply("No")], replies=["A", "Sure?"])
    assert chat.say("Hi").questions == {"ask": "Sure?"}
    assert models.calls[1].messages == ["Hi", "A", "Ask."]
    assert chat.answer("ask", "reject").output == "No"


def test_another_flow_runs_if_its_export_is_there(open_flow, models):
    Path("export").mkdir()
    other = flow(
        [start(), llm(system="{{ $vars.shop }}"), reply("<{{ llmAgentflow_0 }}>")]
    )
    Path("export/4f1c.json").write_text(json.dumps(other))
    calling = node("executeFlow", SelectedFlow="4f1c", Input="Q: {{ question }}")
    chat = open_flow([start(), calling, llm(memory=True)], replies="AB")
    assert chat.say("Hi", shop="Rail").said == ["B"]
    assert models.calls[0].system == "Rail"
    assert [call.messages for call in models.calls] == [["Q: Hi"], ["Q: Hi", "<A>"]]
