"""How a value is written as text, and what each reader does with one that is missing."""

from .. import apps
from ..running import FAILS, Case, Mentioning, Turn

VALUES = apps.constants(
    "v",
    null=None,
    empty=[],
    whole=3,
    part=2.0,
    flag=True,
    object={"é": [1, None], "inner": {"k": "deep"}},
    texts=["é", 'say "b"'],
    numbers=[1, 2.5],
    flags=[True, False],
    objects=[{"k": "é"}, {"k": None}],
)
EACH_VALUE = "|".join(f"{{{{#v.{name}#}}}}" for name in VALUES["data"]["outputs"])
AS_TEXT = (
    '||3|2.0|True|{"é": [1, null], "inner": {"k": "deep"}}|["é", "say \\"b\\""]'
    "|[1, 2.5]|[True, False]|[{'k': 'é'}, {'k': None}]"
)

in_a_prompt_and_a_request = Case(
    apps.workflow(
        apps.start(),
        VALUES,
        apps.llm("ask", f"user: {EACH_VALUE}"),
        apps.http("send", "/", "post", body=apps.body("raw-text", EACH_VALUE)),
        apps.end(whole="v.whole", part="v.part", flags="v.flags", k="v.object.inner.k"),
    ),
    Turn(
        {"whole": 3, "part": 2.0, "flags": [True, False], "k": "deep"},
        prompts=[[f"user: {AS_TEXT}"]],
        requests=[{"body": AS_TEXT.encode()}],
    ),
)

in_an_answer = Case(
    apps.chatflow(apps.start(), VALUES, apps.answer("say", EACH_VALUE)),
    Turn(
        "||3|2.0|True|"
        '{\n  "é": [\n    1,\n    null\n  ],\n  "inner": {\n    "k": "deep"\n  }\n}'
        '|- é\n- say "b"|- 1\n- 2.5|- True\n- False'
        "|- {'k': 'é'}\n- {'k': None}"
    ),
)

NO_REFERENCES = '{"a": {b}} {{c}} {% d %} ${E} {{#start#}} {{#a-b.c#}} {{#v.texts.0#}} {{# v.whole #}}'

references_and_scopes = Case(
    apps.chatflow(
        apps.start(topic="text-input"),
        VALUES,
        apps.llm(
            "ask",
            f"system: {NO_REFERENCES}",
            "user: {{{#v.object.inner.k#}}} {{#start.topic#}} {{#sys.query#}}",
        ),
        apps.answer("say", "{{#env.tone#}} {{#env.most#}} {{#conversation.name#}} {x}"),
        env={"tone": "dry", "most": 3},
        conversation={"name": "Ann"},
    ),
    Turn(
        "dry 3 Ann {x}",
        inputs={"topic": "{{#env.tone#}}"},
        query="{topic}",
        prompts=[[f"system: {NO_REFERENCES}", "user: {deep} {{#env.tone#}} {topic}"]],
    ),
)

start_inputs = Case(
    apps.workflow(
        apps.start(
            text="paragraph",
            count="number",
            size={"type": "select", "options": ["S", "M"]},
            agreed="checkbox",
            fields="json_object",
            left_out=apps.optional("text-input"),
            preset=apps.optional("text-input", default="usual"),
        ),
        apps.end(
            text="start.text",
            count="start.count",
            size="start.size",
            agreed="start.agreed",
            k="start.fields.k",
            left_out="start.left_out",
            preset="start.preset",
        ),
    ),
    Turn(
        {"text": " a\n", "count": 2, "size": "M", "agreed": False, "k": [1]}
        | {"left_out": None, "preset": "usual"},
        inputs={"text": " a\n", "count": 2, "size": "M", "agreed": False}
        | {"fields": {"k": [1]}},
    ),
)


def _after_a_skipped_node(make_app, *readers, **options):
    """The query chooses a reader by its id. Only "run ID" runs the node `maybe` first."""
    ids = [reader["id"] for reader in readers]
    cases = {id: apps.condition("sys.query", "end with", id) for id in ids}
    return make_app(
        apps.start(),
        apps.if_else("first", yes=apps.condition("sys.query", "start with", "run")),
        apps.constants("maybe", text="here", texts=["a"]),
        apps.if_else("choose", **cases),
        *readers,
        apps.answer("done", "done"),
        edges="start > first:yes > maybe > choose; first:false > choose; "
        + "; ".join(f"choose:{id} > {id} > done" for id in ids),
        **options,
    )


missing_fails = Case(
    _after_a_skipped_node(
        apps.chatflow,
        apps.llm("prompt", "user: {{#maybe.text#}}"),
        apps.jinja_llm("jinja", "{{ x }}", x="maybe.text"),
        apps.llm("memory", "system: Go.", memory=apps.memory(query="{{#maybe.text#}}")),
        apps.if_else("test", yes=apps.condition("maybe.text", "empty")),
        apps.iteration(
            "each", "maybe.texts", "copy.output", apps.template("copy", "a")
        ),
        apps.list_operator("filter", "maybe.texts"),
        apps.assigner("assign", ("conversation.kept", "over-write", "maybe.text")),
        apps.loop(
            "repeat",
            1,
            apps.template("step", "a"),
            variables={
                "x": {
                    "var_type": "string",
                    "value_type": "variable",
                    "value": ["maybe", "text"],
                }
            },
        ),
        conversation={"kept": ""},
    ),
    Turn("done", query="run prompt", prompts=[["user: here"]]),
    *(
        Turn(FAILS, query=reader)
        for reader in "prompt jinja memory test each filter assign repeat".split()  # noqa: SIM905
    ),
)

missing_is_null = Case(
    apps.workflow(
        apps.start(),
        apps.if_else("test", yes=apps.condition("env.mode", "is", "on")),
        apps.constants("maybe", text="here"),
        apps.constants("v", texts=["a"], object={}),
        apps.code("look", "{'seen': repr(x)}", {"seen": "string"}, {"x": "maybe.text"}),
        apps.template(
            "write", "{{ x }} {{ y | string }}", x="maybe.text", y="v.object.a.b"
        ),
        apps.iteration("each", "v.texts", "maybe.text", apps.template("copy", "a")),
        apps.end(
            code="look.seen",
            template="write.output",
            items="each.output",
            node="maybe.text",
            field="v.object.k",
        ),
        edges="start > test:yes > maybe > v > look > write > each > end; test:false > v",
        env={"mode": "off"},
    ),
    Turn(
        {"code": "None", "template": "None None", "items": [None]}
        | {"node": None, "field": None}
    ),
)

missing_is_its_name = Case(
    _after_a_skipped_node(
        apps.chatflow,
        apps.answer("say", "<{{#maybe.text#}}>"),
        apps.http("send", "/", params="q:{{#maybe.text#}}"),
        apps.classifier(
            "sort", "maybe.text", {"source": "Any"}, instruction="Of {{#maybe.text#}}."
        ),
        apps.extractor("extract", "maybe.text", {"city": "string"}),
    ),
    Turn("<here>done", query="run say"),
    Turn("<maybe.text>done", query="say"),
    Turn("done", query="send", requests=[{"query": [("q", "maybe.text")]}]),
    Turn(
        "done",
        query="sort",
        replies={"": {"class": 0}},
        prompts=[Mentioning("Of maybe.text.")],
    ),
    Turn("done", query="extract", replies={"": {"city": ""}}, prompts=[Mentioning()]),
)

aggregator = Case(
    apps.workflow(
        apps.start(way="text-input"),
        apps.if_else(
            "test",
            null=apps.condition("start.way", "is", "null"),
            empty=apps.condition("start.way", "is", "empty"),
        ),
        apps.constants("null", text=None),
        apps.constants("empty", text=""),
        apps.aggregator("any", "null.text", "empty.text", "start.way"),
        apps.aggregator("grouped", a=["empty.text", "start.way"], b=["null.text"]),
        apps.end(any="any.output", a="grouped.a.output", b="grouped.b.output"),
        edges="start > test:null > null > any > grouped > end;"
        "test:empty > empty > any; test:false > any",
    ),
    Turn({"any": None, "a": "null", "b": None}, inputs={"way": "null"}),
    Turn({"any": "", "a": "", "b": None}, inputs={"way": "empty"}),
    Turn({"any": "other", "a": "other", "b": None}, inputs={"way": "other"}),
)

templates = Case(
    apps.workflow(
        apps.start(),
        VALUES,
        apps.template(
            "write",
            "{% for t in texts %}\n<{{ t | upper }}>\n{% endfor %}\n"
            "{{ undefined }}{{ null }} {{ flag }} {{ o.inner }} {{ texts }}\n",
            texts="v.texts",
            null="v.null",
            flag="v.flag",
            o="v.object",
        ),
        apps.end(text="write.output"),
    ),
    Turn(
        {"text": "\n<É>\n\n<SAY \"B\">\n\nNone True {'k': 'deep'} ['é', 'say \"b\"']"}
    ),
)

a_field_of_a_text_is_missing = Case(
    apps.chatflow(
        apps.start(name="text-input"),
        apps.template("show", "{{ x }}", x="start.name.first"),
        apps.answer("say", "{{#show.output#}} {{#start.name.first#}}"),
    ),
    Turn("None start.name.first", inputs={"name": "Ann"}),
)

an_unsuitable_assignment_fails_only_if_it_runs = Case(
    apps.chatflow(
        apps.start(),
        apps.if_else("test", yes=apps.condition("sys.query", "is", "add")),
        apps.assigner("add", ("conversation.count", "append", "sys.query")),
        apps.answer("say", "{{#conversation.count#}}"),
        edges="start > test:yes > add > say; test:false > say",
        conversation={"count": 0},
    ),
    Turn("0"),
    Turn(FAILS, query="add"),
)

LONG_TEXT = "A line that was pasted on Windows.\r\n" * 20 + "The end"

a_long_answer_keeps_its_line_ends = Case(
    apps.chatflow(apps.start(), apps.answer("say", LONG_TEXT)), Turn(LONG_TEXT)
)
