"""A template is not valid Jinja, or looks as if it were meant to be Jinja or a file.

Jinja goes in `{"jinja": "..."}`, or in a file whose name ends in `.j2` or `.jinja`. It has
Jinja's own filters and tests, and cannot load other files. The warnings are for text that
would be used as it is: `{%` in a plain template, and an instruction that is only a path.
One more is for Jinja that computes with an optional input, and has not tested it.
"""

import re
from collections.abc import Iterator

from ..analysis import Analysis
from ..dataflow.left_out import points_before_a_test
from ..dataflow.reaching_definitions import Point
from ..diagnostics import Code, Diagnostic, Hint, Location, code_span
from ..syntax.templates import Template
from .rule import Rule, make_canvas, make_node

_PATH = re.compile(
    r"(?:[\w.~:-]*[/\\](?:[\w. -]+[/\\])*[\w. -]+|[\w.-]+)\.(?:md|txt|j2|jinja2?|prompt)",
    re.IGNORECASE,
)
_LONGEST_PATH = 260


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for fields in analysis.fields.values():
        for name, template in fields.templates.items():
            if template.is_jinja:
                continue
            if "{%" in template.text:
                yield _looks_like_jinja(template)
            elif name.lower().endswith("instruction") and _is_path(template):
                path = template.text.strip().replace("\\", "/")
                message = (
                    "this instruction is only a path, and the model is sent just that"
                )
                hint = Hint(
                    f'to send the file\'s text, write `{{"file": "{path}"}}`',
                    in_forms="to send the file's text, choose File beside this field, and give the path there",
                )
                yield _warning(message, template.location, hint)
    yield from _untested_optional_keys(analysis)


def _untested_optional_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    if not analysis.flow:
        return
    graph = analysis.flow.graph
    untested_at: dict[str, set[Point]] = {}
    for point in graph.points:
        for read in point.reads:
            if not (read.needs_value and analysis.may_be_left_out(read.key, point)):
                continue
            if read.key not in untested_at:
                untested_at[read.key] = points_before_a_test(read.key, graph)
            if point in untested_at[read.key]:
                name = code_span(read.key)
                message = f"{name} is optional, and this fails if it is left out"
                hint = f"give it a `default`, or test it with `{{% if {read.key} %}}`"
                yield _warning(message, read.location, hint)


def _looks_like_jinja(template: Template) -> Diagnostic:
    start = template.text.index("{%")
    hint: str = Hint(
        'for Jinja, write the template as `{"jinja": "..."}`',
        in_forms="for Jinja, choose Jinja beside this field",
    )
    if template.location.file:
        hint = "for Jinja, end the file's name in `.j2`"
    message = "`{%` means nothing in a plain template, and is kept as it is"
    return _warning(message, template.location._replace(span=(start, start + 2)), hint)


def _is_path(template: Template) -> bool:
    text = template.text.strip()
    return len(text) <= _LONGEST_PATH and bool(_PATH.fullmatch(text))


def _warning(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(
        Code.INVALID_TEMPLATE, message, location, hint, severity="warning"
    )


RULE = Rule(
    Code.INVALID_TEMPLATE,
    __doc__,
    example=make_canvas(
        make_node(
            "reply", "llm", instruction={"jinja": "Answer {{ user_input | trm }}"}
        )
    ),
    fix=("trm", "trim"),
    check=check,
    severity="error or warning",
)
