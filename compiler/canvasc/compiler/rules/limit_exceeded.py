"""A file is larger than canvasc reads, or a canvas larger than it compiles.

| What | Limit |
| --- | --- |
| Any JSON file, or a line of a batch | 20 MB, 1,000,000 values and 64 levels |
| A canvas, a scenario file or a replies file | 1,000 errors and 1,000 different unknown fields. A list or an object that a field holds has 50,000 entries, unless it is an input's `default` or an expected `output` |
| A canvas with its subflows | 20 MB, 10,000 nodes, and in all configs 1,000,000 values, 200,000 placeholders and other braces, and 1,000,000 characters of expressions, Jinja and `pattern`s. A template's file counts once for each use |
| One canvas | 50,000 edges, 30,000 inputs and writes of keys, and 64 levels of containers, branches, cycles or subflows |
| One expression, placeholder or requirement | 10,000 characters. An expression has 32 levels |
| One Jinja template | 50,000 tokens, of which `{{ name }}` has five |
| Data `files` and the documents in `knowledge` | 20 MB each, and 100 MB and 25,000 files in all |
| One model | 1,000 `tools`, as many in `confirm`, and 10 `fallbacks` |
| One schema | 5,000 parts and 32 levels once its `$ref`s are filled in. In all of a canvas's schemas, `$ref`s repeat 100,000 keywords and `enum` values |
| One graph | 2,000,000 steps of working out which of its paths exclude each other |
| A Python file, as a step or for `import` | 20 MB and 500,000 tokens. A line break is one, and so is each word of an f-string |
| A YAML file for `import` | 20 MB, 100,000 keys and values (300,000 in a Dify app), 200,000 braces in its texts and 64 levels, with its aliases filled in. A number has 10,000 characters |
| A batch | 1,000 bad lines in a row, and 50,000 fields or inputs in a line |
| A package's `manifest.json` | 100 MB, 3,000,000 values and 50,000 files |
| A `.env` file | 5,000 lines, and 1 MB with its `${NAME}`s filled in |
| A request to the studio | 41 MB and 10,000 values |

A shared node counts once for each use, with its text and its edges, and so do a subflow's
nodes. A branch inside a branch is a level. Nothing is checked after the first limit that is
exceeded.

The warning says that a file has more than the 1,000 warnings that are shown. A diagnostic
also marks every other occurrence of its problem, up to 10,000 in one file.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..canvas.reader import too_many_nodes
from ..diagnostics import Code, Diagnostic, Location
from ..limits import MAX_NODES, MAX_TOOLS
from ..nodes.llm import LlmConfig
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    subflows = analysis.source.subflows
    if subflows and analysis.size > MAX_NODES:
        largest = max(subflows, key=lambda node: subflows[node].size)
        yield too_many_nodes(largest.location)
    for node in analysis.fields:
        if not isinstance(config := node.config, LlmConfig):
            continue
        for field, tools in (("tools", config.tools), ("confirm", config.confirm)):
            if len(tools) > MAX_TOOLS:
                message = (
                    f"{node.title} has more than {MAX_TOOLS:,} entries in `{field}`"
                )
                hint = "divide them among several models"
                yield Diagnostic(
                    Code.LIMIT_EXCEEDED, message, Location(node.field(field)), hint
                )


_DEEP = "[" * 64 + "]" * 64

RULE = Rule(
    Code.LIMIT_EXCEEDED,
    __doc__,
    example=make_canvas(
        make_llm("sum", "Add up {rows}."), inputs={"rows": {"default": 0}}
    ).replace("0", _DEEP),
    fix=(_DEEP, "[]"),
    check=check,
    severity="error or warning",
)
