"""What the models of an imported Agentflow are sent, by the rules in Flowise's source."""

import re

import pytest
from google.genai.types import Part

from canvasc.importers.flowise.rich_text import as_markdown

from .flows import llm, node, notes_of, reply, start

MENTION = (
    '<span class="variable" data-type="mention" data-id="{0}">{{{{ {0} }}}}</span>'
)


@pytest.mark.parametrize(
    ("saved", "sent"),
    [
        (
            f"<p>Hi {MENTION.format('question')} </p><p></p><p>a_b *c*</p>",
            "Hi {{ question }}\n\na_b *c*",
        ),
        (
            "<p>a  &lt;b&gt; <br> <strong>c </strong><em>d</em> <code>e</code></p>",
            "a <b>  \n**c** _d_ `e`",
        ),
        (
            "<h2>Do</h2><h3>it</h3><hr><blockquote><p>so</p></blockquote>",
            "Do\n--\n\n### it\n\n* * *\n\n> so",
        ),
        ('<ol start="2"><li><p>a</p></li><li><p>b</p></li></ol>', "2.  a\n    \n3.  b"),
        ("<ul><li>a<ul><li>b</li></ul></li><li>c</li></ul>", "*   a\n    *   b\n*   c"),
        (
            '<pre><code>a\n b</code></pre><p><a href="x">y</a></p>',
            "    a\n     b\n\n[y](x)",
        ),
        ("<task>Keep\n  this</task>", "<task>Keep\n  this</task>"),
    ],
)
def test_the_editors_html_is_sent_as_markdown(saved, sent):
    assert as_markdown(saved) == sent


def test_memory_is_the_past_turns_the_question_and_the_runs_replies(open_flow, models):
    first = llm(0, "Plan.", memory=True)
    second = llm(1, "Write.", ReturnResponseAs="assistantMessage")
    last = llm(
        2, "Check.", "Mind {{ question }}", memory=True, UserMessage="<p>Go.</p>"
    )
    chat = open_flow([start(), first, second, last], replies="ABCDEF")
    assert [chat.say("One").output, chat.say("Two").output] == ["C", "F"]
    past = [("user", "One"), ("model", "C"), ("user", "Two")]
    assert (models.calls[3].system, models.calls[3].turns) == ("Plan.", past)
    # Only the first model of a run is sent the question if it has no memory.
    assert models.calls[4].messages == ["Begin."]
    run = [("user", "D"), ("model", "E"), ("user", "Go.")]
    assert models.calls[5].turns == [("user", "Mind Two"), *past, *run]


def test_a_first_node_without_memory_opens_the_run_with_its_own_message(
    open_flow, models
):
    first = llm(0, user="{{ $flow.state.tone }}: {{question}}", update={"tone": "dry"})
    begin = start({"tone": "warm"}, EphemeralMemory=True)
    chat = open_flow([begin, first, llm(1, memory=True)], replies="ABCD")
    chat.say("One")
    chat.say("Two")
    assert models.calls[3].messages == ["warm: Two", "C"]


def test_a_window_has_twice_its_size_in_messages(open_flow, models):
    windowed = llm(memory=True, MemoryType="windowSize", MemoryWindowSize="1")
    chat = open_flow([start(), windowed], replies="AB")
    chat.say("One")
    chat.say("Two")
    assert models.calls[1].turns == [("model", "A"), ("user", "Two")]


def test_a_summary_takes_the_place_of_the_messages(open_flow, models):
    summing = llm(memory=True, MemoryType="conversationSummary", UserMessage="Go.")
    assert (
        open_flow([start(), summing], replies=["Short", "B"]).say("One").output == "B"
    )
    assert models.calls[0].messages[0].endswith("Human: One")
    assert models.calls[1].turns == [("model", "Short"), ("user", "Go.")]


def test_system_messages_come_first_in_reverse(open_flow, models):
    rows = [("system", "1"), ("developer", "2"), ("assistant", "3"), ("system", "4")]
    messages = [{"role": role, "content": text} for role, text in rows]
    open_flow([start(), llm(Messages=messages)]).say("Hi")
    assert models.calls[0].system.split() == ["4", "1", "2"]
    assert models.calls[0].turns == [("model", "3"), ("user", "Hi")]


def test_the_chat_can_be_read_as_text_and_counted(open_flow, models):
    first = llm(0, memory=True, ReturnResponseAs="assistantMessage")
    last = llm(1, user="{{ runtime_messages_length }}|{{ chat_history }}")
    chat = open_flow([start(), first, last], replies="ABCD")
    chat.say("One")
    chat.say("Two")
    assert models.calls[3].messages == [
        "1|Human: One\nAssistant: B\nHuman: Two\nAssistant: C"
    ]


def test_a_form_is_the_inputs_and_the_first_message(open_flow, models):
    fields = [
        {"type": "string", "name": "from", "label": "From"},
        {"type": "number", "name": "seatCount"},
        {"type": "options", "name": "class", "addOptions": [{"option": "first"}]},
    ]
    begin = start(InputType="formInput", formInputTypes=fields)
    asking = llm(0, "{{ $form.seatCount }} for {{ $vars.shop }}", memory=True)
    chat = open_flow([begin, asking])
    assert chat.project.canvas["inputs"]["class_value"]["enum"] == ["first"]
    chat.say(from_value="Ann", seat_count=2, class_value="first", shop="Rail")
    assert models.calls[0].system == "2 for Rail"
    assert models.calls[0].messages == ["from: Ann\nseatCount: 2\nclass: first"]


def test_other_braces_and_variables_with_no_value_stay(open_flow, models):
    kept = '{user_input} { user_input } {"a": {"b": 1}} {% x %} {{ name }} {{ llmAgentflow_9 }} $'
    chat = open_flow([start(), llm(user=kept + "{{question}} {{ current_date_time }}")])
    chat.say("{{ question }}")
    (sent,) = models.calls[0].messages
    assert re.fullmatch(
        re.escape(kept + "{{ question }}") + r" 20[\d-]+T[\d:.]+Z", sent
    )
    assert "`{{ llmAgentflow_9 }}` has no value" in notes_of(chat.project)


def test_structured_output_is_read_by_its_fields(open_flow, models):
    fields = [
        {
            "key": "mood",
            "type": "enum",
            "enumValues": "glad, sad",
            "description": "How.",
        },
        {"key": "rows", "type": "jsonArray", "jsonSchema": '{"n": {"type": "number"}}'},
    ]
    update = {"mood": "dropped {{ output.mood }}", "rows": "{{ output.rows }}"}
    reading = "{{ $flow.state.mood }} {{ $flow.state.rows[0].n }} {{ llmAgentflow_0.output.rows }}"
    path = [
        start({"mood": "", "rows": ""}),
        llm(StructuredOutput=fields, update=update),
        reply(reading),
    ]
    chat = open_flow(path, replies=[{"mood": "sad", "rows": [{"n": 1.5}]}])
    assert chat.say().output == 'sad 1.5 [{"n": 1.5}]'
    assert models.calls[0].schema["properties"]["mood"]["enum"] == ["glad", "sad"]


def test_attached_files_are_read_as_text(open_flow, models):
    file = Part.from_bytes(data=b"Rent is due.", mime_type="text/plain")
    file.inline_data.display_name = "a.txt"
    open_flow([start(), llm(user="Read {{ file_attachment }}")]).say(
        [Part(text="Hi"), file]
    )
    assert models.calls[0].messages == ["Read <doc name='a.txt'>Rent is due.</doc>\n\n"]


def test_a_long_prompt_is_a_file_and_the_layout_is_kept(open_flow, models):
    long = "Be kind to {{ question }}. " * 30
    note = node("stickyNote", note="Ask Ann.")
    chat = open_flow([start(), llm(system=long, label="Kind Reply")], [note])
    chat.say("Bo")
    assert models.calls[0].system == "Be kind to Bo. " * 30
    drawn = chat.project.canvas["nodes"][1]
    assert (drawn["id"], drawn["position"]) == ("kind_reply", {"x": 250, "y": 40})
    assert drawn["data"]["config"]["description"] == "Ask Ann."
    assert drawn["data"]["config"]["messages"][0]["content"] == {
        "file": "flow_prompts/kind_reply.md"
    }
