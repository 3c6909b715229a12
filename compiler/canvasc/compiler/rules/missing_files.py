"""Your Python looks for data files that the package would not have.

`build` copies step files and MCP servers into the package, so `__file__` points there.
List the files that they read in the canvas's `files`, as paths, folders or globs from
the canvas's folder, and they are copied too. A module that uses `__file__` is an error
until `files` is given; if it reads none, write `"files": []`. Each entry has to match a
file, and `.env` files are never copied.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Hint, JsonPath, Location, code_span
from ..user_code.data_files import Lookup
from .rule import Rule, make_canvas, make_llm

_HINT = Hint(
    'list what it reads, as in `"files": ["data/*.csv"]`, or write `"files": []`',
    in_forms="list what it reads in the canvas's `files`, such as `data/*.csv`, or choose none there",
)


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    source = analysis.source
    if not source.user_code.data.are_listed_for(source.path):
        seen: set[str] = set()
        for path, lookups in _lookups(analysis):
            for module in sorted(lookups.keys() - seen):
                line, text, _ = lookups[module][0]
                message = (
                    f"{code_span(module)} uses {code_span(text)} (line {line}), "
                    "but no data file is copied with it"
                )
                yield Diagnostic(Code.MISSING_FILES, message, Location(path), _HINT)
            seen |= lookups.keys()
    if not source.is_subflow and (clash := source.user_code.data_clash()):
        message = (
            f"{' and '.join(map(code_span, clash))} would be copied to the same path"
        )
        yield Diagnostic(
            Code.MISSING_FILES, message, Location(("files",)), "rename one"
        )


def _lookups(analysis: Analysis) -> Iterator[tuple[JsonPath, dict[str, list[Lookup]]]]:
    """Yields the path of each reference to Python, with the lookups of its modules."""
    user_code = analysis.source.user_code
    for ref in analysis.refs:
        if ref.is_file:
            yield ref.path, user_code.lookups_behind(ref.source)
    for name, server in analysis.canvas.servers.items():
        for index, text in enumerate(server.args):
            if script := analysis.scripts.get(text):
                path = ("mcpServers", name, "args", index)
                yield path, user_code.lookups_of_script(script)


RULE = Rule(
    Code.MISSING_FILES,
    __doc__,
    example=make_canvas(make_llm("help", "Help."), files=["policies/*.md"]),
    fix=('"policies/*.md"', ""),
    check=check,
)
