"""The iteration, loop, assigner and list-operator nodes."""

from .. import apps
from ..running import FAILS, Case, Turn

iteration = Case(
    apps.workflow(
        apps.start(),
        apps.constants("v", texts=["a", "b"], none=("array[string]", None)),
        apps.iteration(
            "each",
            "v.texts",
            "second.text",
            apps.llm("first", "user: {{#each.index#}} {{#each.item#}}"),
            apps.llm("second", "user: Then {{#each.item#}}"),
        ),
        apps.iteration("flat", "v.texts", "v.texts", apps.template("a", "a")),
        apps.iteration(
            "nested",
            "v.texts",
            "v.texts",
            apps.template("b", "b"),
            flatten_output=False,
            is_parallel=True,
        ),
        apps.iteration("never", "v.none", "c.output", apps.template("c", "c")),
        apps.end(
            each="each.output",
            flat="flat.output",
            nested="nested.output",
            never="never.output",
        ),
    ),
    Turn(
        {"each": ["re: Then a", "re: Then b"], "flat": ["a", "b", "a", "b"]}
        | {"nested": [["a", "b"], ["a", "b"]], "never": []},
        prompts=[["user: 0 a"], ["user: Then a"], ["user: 1 b"], ["user: Then b"]],
    ),
)


def _dividing(id, mode):
    divide = apps.code(
        f"{id}_by", "{'y': 6 // x}", {"y": "number"}, {"x": f"{id}.item"}
    )
    return apps.iteration(id, "v.numbers", f"{id}_by.y", divide, error_handle_mode=mode)


iteration_errors = Case(
    apps.workflow(
        apps.start(way="text-input"),
        apps.constants("v", numbers=[2, 0, 3]),
        _dividing("nulls", "continue-on-error"),
        _dividing("removes", "remove-abnormal-output"),
        apps.if_else("test", yes=apps.condition("start.way", "is", "stop")),
        _dividing("stops", "terminated"),
        apps.end(nulls="nulls.output", removes="removes.output"),
        edges="start > v > nulls > removes > test:yes > stops; test:false > end",
    ),
    Turn({"nulls": [3, None, 2], "removes": [3, 2]}, inputs={"way": "on"}),
    Turn(FAILS, inputs={"way": "stop"}),
)

branches_in_an_iteration = Case(
    apps.workflow(
        apps.start(),
        apps.constants("v", texts=["a", "b", "a"]),
        apps.iteration(
            "each",
            "v.texts",
            "found.output",
            apps.if_else("test", yes=apps.condition("each.item", "is", "a")),
            apps.template("found", "at {{ i }}", i="each.index"),
            edges="each_start > test:yes > found",
        ),
        apps.end(found="each.output"),
    ),
    Turn({"found": ["at 0", None, "at 2"]}),
)

loop = Case(
    apps.workflow(
        apps.start(first="number"),
        apps.loop(
            "count",
            3,
            apps.template("write", "{{ n }}", n="count.n"),
            apps.assigner(
                "add", ("count.n", "+=", 1), ("count.seen", "append", "write.output")
            ),
            variables={
                "n": {
                    "var_type": "number",
                    "value_type": "variable",
                    "value": ["start", "first"],
                },
                "seen": ("array[string]", "[]"),
            },
            until=[apps.condition("count.n", "≥", "10")],
        ),
        apps.end(n="count.n", seen="count.seen", rounds="count.loop_round"),
    ),
    Turn({"n": 3, "seen": ["0", "1", "2"], "rounds": 3}, inputs={"first": 0}),
    Turn({"n": 10, "seen": ["8", "9"], "rounds": 2}, inputs={"first": 8}),
    # The break conditions are tested before the first round too.
    Turn({"n": 10, "seen": [], "rounds": None}, inputs={"first": 10}),
)

loop_end = Case(
    apps.chatflow(
        apps.start(),
        apps.loop(
            "count",
            5,
            apps.assigner("add", ("count.n", "+=", 1)),
            apps.if_else(
                "test",
                one=apps.condition("count.n", "=", "1"),
                three=apps.condition("count.n", "=", "3"),
            ),
            apps.template("first", "first"),
            apps.node("stop", "loop-end"),
            apps.template("look", "{{ x }}", x="first.output"),
            apps.answer("say", "{{#count.n#}} {{#look.output#}}, "),
            variables={"n": ("number", "0")},
            edges="count_start > add > test:one > first > look > say;"
            "test:three > stop; test:three > look; test:false > look",
        ),
    ),
    # A round forgets the outputs of the last, and branches beside a loop-end finish.
    Turn("1 first, 2 None, 3 None, "),
)

assigner = Case(
    apps.chatflow(
        apps.start(),
        apps.constants("v", texts=["x", "y", "z"], null=None),
        apps.assigner(
            "assign",
            ("conversation.n", "+=", 5),
            ("conversation.n", "*=", 3),
            ("conversation.n", "-=", 1),
            ("conversation.half", "/=", 2),
            ("conversation.said", "append", "sys.query"),
            ("conversation.last", "over-write", "sys.query"),
            ("conversation.last", "over-write", "v.null"),
            ("conversation.rest", "clear"),
            ("conversation.rest", "remove-last"),
            ("conversation.rest", "extend", "v.texts"),
            ("conversation.rest", "remove-first"),
            ("conversation.rest", "remove-last"),
            ("conversation.object", "set", '{"k": 1}'),
            ("conversation.gone", "clear"),
        ),
        apps.template(
            "write",
            "{{ [n, half, said, last, rest, object, gone] }}",
            **{
                name: f"conversation.{name}"
                for name in ["n", "half", "said", "last", "rest", "object", "gone"]
            },
        ),
        apps.answer("say", "{{#write.output#}}"),
        conversation={"n": 0, "half": 2, "said": [], "last": "", "rest": ["old"]}
        | {"object": {}, "gone": 7},
    ),
    [
        Turn("[14, 1.0, ['a'], 'a', ['y'], {'k': 1}, 0]", query="a"),
        Turn("[56, 0.5, ['a', 'b'], 'b', ['y'], {'k': 1}, 0]", query="b"),
    ],
)


def _old_assigner(id, target, mode, source):
    return apps.node(
        id,
        "assigner",
        assigned_variable_selector=["conversation", target],
        write_mode=mode,
        input_variable_selector=source.split("."),
    )


assigner_version_1 = Case(
    apps.chatflow(
        apps.start(),
        apps.answer("before", "{{#conversation.last#}}>"),
        _old_assigner("write", "last", "over-write", "sys.query"),
        _old_assigner("append", "said", "append", "conversation.last"),
        _old_assigner("clear", "gone", "clear", "sys.query"),
        apps.answer("after", "{{#conversation.gone#}}{{#conversation.said#}}"),
        conversation={"last": "none", "said": [], "gone": "here"},
    ),
    [Turn("none>- a", query="a"), Turn("a>- a\n- b", query="b")],
)

list_operator = Case(
    apps.workflow(
        apps.start(place="number"),
        apps.constants(
            "v", texts=["pear", "fig", "peach", "plum"], numbers=[3, 9, 1, 5]
        ),
        apps.list_operator(
            "fruit",
            "v.texts",
            where=[("start with", "p"), ("contains", "ea")],
            order="asc",
        ),
        apps.list_operator(
            "top", "v.numbers", where=[("<", "9")], order="desc", size=2
        ),
        apps.list_operator("none", "v.texts", where=[("is", "Fig")]),
        apps.list_operator("one", "v.texts", pick="{{#start.place#}}"),
        apps.end(
            fruit="fruit.result",
            first="top.first_record",
            last="top.last_record",
            none="none.first_record",
            one="one.result",
        ),
    ),
    Turn(
        {"fruit": ["peach", "pear"], "first": 5, "last": 3, "none": None}
        | {"one": ["fig"]},
        inputs={"place": 2},
    ),
    Turn(FAILS, inputs={"place": 5}),
)
