"""Each operator of the if-else node, on a value that passes, one that doesn't, and null."""

from .. import apps
from ..running import FAILS, Case, Turn

VALUES = apps.constants(
    "v",
    text=" Tea",
    blank="",
    null=None,
    texts=["a", "b"],
    zero=0,
    three=3,
    half=1.5,
    no_number=("number", None),
    flag=True,
    word="ea",
)


def _table(*rows):
    """A row is whether a condition holds, and the condition. Each has an if-else and an end."""
    nodes, edges, output = [], ["start > v"], {}
    for number, (holds, name, operator, *right) in enumerate(rows):
        test = apps.condition(f"v.{name}", operator, *right)
        nodes.append(apps.if_else(f"test{number}", yes=test))
        nodes.append(apps.end(f"end{number}", **{f"row{number}": "v.flag"}))
        edges.append(f"v > test{number}:yes > end{number}")
        if holds:
            output[f"row{number}"] = True
    app = apps.workflow(apps.start(), VALUES, *nodes, edges=";".join(edges))
    return Case(app, Turn(output))


on_text = _table(
    (True, "text", "contains", "{{#v.word#}}"),
    (False, "text", "contains", "tea"),
    (False, "blank", "contains", ""),
    (False, "null", "contains", "a"),
    (False, "text", "not contains", "T"),
    (True, "null", "not contains", "a"),
    (False, "text", "start with", "Tea"),
    (False, "blank", "start with", ""),
    (True, "text", "end with", "ea"),
    (False, "null", "end with", "a"),
    (True, "text", "is", " T{{#v.word#}}"),
    (False, "text", "is", "tea"),
    (False, "null", "is", ""),
    (True, "text", "is not", "Tea"),
    (False, "null", "is not", "a"),
    (True, "blank", "empty"),
    (False, "null", "not empty"),
    (True, "text", "in", [" Tea", "b"]),
    (False, "blank", "in", [""]),
    (True, "null", "not in", ["a"]),
)

on_other_types = _table(
    (True, "texts", "contains", "a"),
    (True, "texts", "not contains", "ab"),
    (True, "texts", "all of", ["b", "a"]),
    (False, "texts", "all of", ["a", "c"]),
    (True, "zero", "empty"),
    (True, "three", "=", "3"),
    (False, "half", "≠", "1.50"),
    (False, "no_number", "≠", "1"),
    (True, "three", ">", "{{#v.half#}}"),
    (False, "three", "<", "3"),
    (True, "half", "≥", "1.5"),
    (False, "no_number", "≤", "1"),
    (True, "flag", "is", "true"),
    (True, "flag", "is not", False),
    (False, "zero", "null"),
    (True, "null", "not exists"),
    (True, "blank", "not null"),
    (False, "null", "exists"),
)

MISSING_FIELD = apps.condition("v.object.k", "empty")

joined_and_failing = Case(
    apps.chatflow(
        apps.start(),
        apps.constants("v", object={"n": 3}),
        apps.if_else(
            "test",
            either=[
                "or",
                apps.condition("sys.query", "is", "or"),
                apps.condition("sys.query", "is", "either"),
            ],
            missing=[
                "and",
                apps.condition("sys.query", "is", "missing"),
                MISSING_FIELD,
            ],
            mistyped=[
                "and",
                apps.condition("sys.query", "is", "mistyped"),
                apps.condition("v.object.n", "start with", "3"),
            ],
        ),
        apps.answer("yes", "yes"),
        apps.answer("no", "no"),
        edges="start > v > test:either > yes; test:false > no",
    ),
    Turn("yes", query="either"),
    # The first condition of each `and` is false, so the second is never looked at.
    Turn("no", query="neither"),
    Turn(FAILS, query="missing"),
    Turn(FAILS, query="mistyped"),
)

without_cases = Case(
    apps.chatflow(
        apps.start(),
        apps.node(
            "test",
            "if-else",
            logical_operator="and",
            conditions=[apps.condition("sys.query", "is", "Hello")],
        ),
        apps.answer("yes", "yes"),
        apps.answer("no", "no"),
        edges="start > test:true > yes; test:false > no",
    ),
    Turn("yes"),
    Turn("no", query="hello"),
)
