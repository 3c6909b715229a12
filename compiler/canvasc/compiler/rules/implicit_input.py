"""A key is read that nothing writes, so it becomes an input.

The caller must supply it, unless every read of it is optional or its name has a prefix
such as `user:`. Declaring it gives it a type, a description and a default.
"""

from collections import defaultdict
from collections.abc import Iterator

from ..analysis import Analysis
from ..dataflow.read_status import ReadStatus
from ..diagnostics import Code, Diagnostic, Hint, Location, closest, code_span
from .rule import Rule, make_canvas, make_llm

_TEMPLATES = ("instruction", "input", "content")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    readers: dict[str, list[Location]] = defaultdict(list)
    for finding in analysis.findings(ReadStatus.NEVER_WRITTEN):
        readers[finding.read.key].append(finding.read.location)
    for key, read in analysis.implicit_inputs.items():
        kind = "an optional" if read.optional else "a required"
        hint = "declare it in the canvas's `inputs`"
        if read.location.path and read.location.path[-1] in _TEMPLATES:
            hint = Hint(
                f"{hint}, or write `\\\\{{{key}}}` in the JSON to keep the braces as text",
                in_forms=f"{hint}, or write `\\{{{key}}}` to keep the braces as text",
            )
        elif read.as_optional.startswith("state.get") and not read.optional:
            hint += f", or write `{key!r}` if you mean that text"
        if key == "state":
            hint = "a template names a key by itself: `{key}`, not `{state.key}`"
        elif closest(key, ["user_files"]):
            hint = f"did you mean `user_files`? If not, {hint}"
        message = f"nothing writes {code_span(key)}, so it is {kind} input"
        repeats = tuple(
            location for location in readers[key] if location != read.location
        )
        yield Diagnostic(
            Code.IMPLICIT_INPUT,
            message,
            read.location,
            hint,
            severity="warning",
            repeats=repeats,
        )


RULE = Rule(
    Code.IMPLICIT_INPUT,
    __doc__,
    example=make_canvas(make_llm("write", "Write about {topic}.")),
    fix=('"Example",', '"Example", "inputs": {"topic": {"type": "string"}},'),
    check=check,
    severity="warning",
)
