"""Which nodes run, and how answers and ends make up the output."""

from .. import apps
from ..running import Case, Turn

joins_and_dead_ends = Case(
    apps.chatflow(
        apps.start(),
        apps.if_else(
            "test",
            both=apps.condition("sys.query", "contains", "both"),
            unwired=apps.condition("sys.query", "contains", "o"),
        ),
        apps.template("short", "S"),
        apps.template("long", "L"),
        apps.template("longer", "{{ x }}L", x="long.output"),
        apps.answer("joined", "{{#short.output#}}{{#longer.output#}}"),
        apps.answer("other", "other"),
        apps.answer("last", ", last"),
        edges="start > test:both > short > joined > last;"
        "test:both > long > longer > joined; test:false > other > last",
    ),
    # The first true case is taken, with all its edges, and a join runs once.
    Turn("SLL, last", query="both"),
    Turn("other, last", query="else"),
    Turn("", query="no edge"),
)

unreachable_nodes = Case(
    apps.chatflow(
        apps.start(),
        apps.answer("first", "first"),
        apps.llm("stray", "user: Never sent."),
        apps.answer("waits", "never said"),
        apps.answer("after", "nor this"),
        edges="start > first > waits > after; stray > waits",
    ),
    Turn("first"),
)

several_ends = Case(
    apps.workflow(
        apps.start(way="text-input"),
        apps.constants("v", a="A", b="B"),
        apps.end("early", answer="v.a", same="v.a", first="v.a"),
        apps.llm("slow", "user: Wait."),
        apps.if_else("test", yes=apps.condition("start.way", "is", "on")),
        apps.end("late", answer="v.b", same="v.b", second="v.b"),
        edges="start > v > early; v > slow > test:yes > late",
    ),
    Turn(
        {"answer": "AB", "same": "B", "first": "A", "second": "B"},
        inputs={"way": "on"},
        prompts=[["user: Wait."]],
    ),
    Turn(
        {"answer": "A", "same": "A", "first": "A"},
        inputs={"way": "off"},
        prompts=[["user: Wait."]],
    ),
)

answers_in_containers = Case(
    apps.chatflow(
        apps.start(),
        apps.constants("v", texts=["a", "b"]),
        apps.answer("before", "<"),
        apps.iteration(
            "each", "v.texts", "item.answer", apps.answer("item", "{{#each.item#}}")
        ),
        apps.loop("twice", 2, apps.answer("dot", ".")),
        apps.answer("after", "{{#each.output#}}>"),
    ),
    Turn("<ab..- a\n- b>"),
)

the_shorter_path_answers_first = Case(
    apps.chatflow(
        apps.start(),
        apps.template("work", "done"),
        apps.answer("result", "{{#work.output#}}"),
        apps.answer("wait", "Please wait: "),
        edges="start > work > result; start > wait",
    ),
    Turn("Please wait: done"),
)

the_longer_path_ends_last = Case(
    apps.workflow(
        apps.start(),
        apps.constants("v", a="A"),
        apps.constants("more", b="B"),
        apps.end("late", text="more.b"),
        apps.end("early", text="v.a"),
        edges="start > v > more > late; v > early",
    ),
    Turn({"text": "B"}),
)
