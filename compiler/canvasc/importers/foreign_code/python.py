"""Turns an author's Python, a script that defines `main`, into a function of the steps file.

The script gets the plainest of three forms that keeps its meaning:

1. Its definitions join the steps file, and `main` itself becomes the step.
2. It becomes the body of the step, so that each call starts afresh, and loading runs none of it.
3. It stays a file of its own, which the step runs.
"""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterable, Mapping, Sequence

from ...compiler.emit import literals
from ..result import Json, Origin
from ..steps.file import Step, StepsFile
from ..steps.python_module import imports_in, is_plain_name
from ..steps.python_source import Edit, Source, first_line, module_names, parameters_of
from ..steps.requirements import missing_libraries, requirements_of
from . import helpers
from .newer_python import with_older_f_strings
from .python_scripts import ImportStatement, Script
from .secrets import (
    MARK,
    python_reading_variables,
    returns_secret,
    with_marks,
    without_marks,
)
from .step import ForeignStep, dict_of, with_plain_line_ends

# Dify's sandbox has imported these by the time that it calls `main`, and scripts rely on it.
_IMPLIED_IMPORTS = {
    "json": "import json",
    "os": "import os",
    "sys": "import sys",
    "traceback": "import traceback",
    "b64decode": "from base64 import b64decode",
}
# Nobody saw what the code printed in its sandbox. Here it would go into a log.
_QUIET_PRINT = '''
def print(*values, sep=" ", end="\\n", file=None, flush=False):
    """Keeps secrets out of the log, and so writes only to a file of the code's own."""
    if file and not str(getattr(file, "name", "")).startswith("<std"):
        file.write(sep.join(map(str, values)) + end)

'''


def add_python(
    steps: StepsFile,
    title: str,
    code: str,
    origin: Origin,
    arguments: Sequence[str] = (),
    outputs: Json | None = None,
    environment: Mapping[str, str] | None = None,
) -> Step:
    """Adds a step that calls the code's `main`, or open work if that cannot succeed."""
    step = ForeignStep(steps, title, origin, arguments, outputs, environment or {})
    marked = with_marks(with_plain_line_ends(code).strip("\n"), steps.vault, origin)
    try:
        script, variables = _prepared(marked, bool(environment))
        fault = script.why_not_callable(arguments)
    except SyntaxError as error:
        fault = without_marks(f"{error.msg} in its line {error.lineno}")
    except (ValueError, RecursionError, MemoryError):
        fault = "Python cannot read it"
    if fault:
        to_do = f"mend the code above, and put it here: {fault}"
        return step.open_work(to_do, without_marks(marked))
    if returns_secret(script.source, step.environment, variables):
        text = "its code returns a secret, which must not be stored, so the result has `${...}` in its place. Read the variable where it is needed"
        steps.builder.note("to do", origin, text)
    tree = script.source.tree
    step.require(requirements_of(tree), missing_libraries(tree))
    name = steps.module.function_name(title, avoiding=script.all_names - {"main"})
    return (
        _as_definitions(step, name, script, variables)
        or _as_body(step, name, script, variables)
        or _as_file(step, name, script, variables)
    )


def _prepared(marked: str, is_given_secrets: bool) -> tuple[Script, list[str]]:
    """Returns the script without its secrets and self-tests, and the variables that it reads."""
    try:
        script = Script(_compiled(marked))
    except SyntaxError:
        script = Script(_compiled(with_older_f_strings(marked)))
    implied, variables = dict(_IMPLIED_IMPORTS), list[str]()
    if MARK.search(marked):
        is_os_taken = re.search(r"(?<![\w.])(?<!import )os\b(?!\.)", marked)
        os = "_os" if is_os_taken else "os"
        implied["_os"] = "import os as _os"
        text, variables = python_reading_variables(script.source, os)
        script = Script(_compiled(text))
    lines = list(script.source.lines)
    for test in script.self_tests():
        for index in range(test.lineno - 1, test.end_lineno or 0):
            lines[index] = f"# {lines[index]}".rstrip()
    unbound = script.names - script.bindings.keys()
    added = [line for name, line in implied.items() if name in unbound]
    if (variables or is_given_secrets) and "print" in unbound:
        added.append(_QUIET_PRINT)
    if added:
        first = next(s for s in script.statements if not _must_come_first(s))
        lines.insert(first_line(first) - 1, "\n".join(added))
    if lines != script.source.lines:
        script = Script(_compiled("\n".join(lines)))
    return script, variables


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _compiled(text: str) -> Source:
    """Some faults, such as a stray `return`, are found only by compiling. That runs nothing."""
    source = Source(text)
    with warnings.catch_warnings(action="ignore"):
        compile(text, "code", "exec", dont_inherit=True)
    return source


def _as_definitions(
    step: ForeignStep, name: str, script: Script, variables: list[str]
) -> Step | None:
    module, source, main = step.steps.module, script.source, script.main
    if not (main and script.only_defines and _has_a_line_each(script.statements)):
        return None
    if not all(map(is_plain_name, step.arguments)):
        return None
    statements = [s for s in script.statements if isinstance(s, ImportStatement)]
    # The steps file has to load without a library that is missing, for a mock run.
    if any(map(missing_libraries, statements)):
        return None
    imports = [item for statement in statements for item in imports_in(statement)]
    own = script.bindings.keys() - {item.name for item in imports} - {"main"}
    # The helpers that the step needs choose their names first.
    decorators = step.decorators(step.keywords(), variables)
    taken = {name for name in own if not module.is_free(name)}
    clashing = [item for item in imports if not module.accepts(item)]
    if clashing or (
        taken and (script.evaluates_text or not _can_rename(source, taken))
    ):
        return None
    for item in imports:
        module.add_import(item)
    names = {n: module.claim(n, script.all_names - {n}) for n in sorted(own)}
    script = Script(Source(source.renamed(names)))
    source, main = script.source, script.main
    assert main
    edits = _without(
        source, (s for s in script.statements if isinstance(s, ImportStatement))
    )
    start = source.offset(main.lineno)
    opening = source.text.index("(", start)
    edits.append(Edit(start, opening, f"{decorators}def {name}"))
    edits.append(_return_annotation(source, main, step.result_type(name)))
    module.add(source.edited(edits))
    return step.as_step(name, step.keywords())


def _can_rename(source: Source, names: set[str]) -> bool:
    """Before Python 3.12, a place inside an f-string is not exact. `{x=}` also shows the name."""
    strings = (n for n in ast.walk(source.tree) if isinstance(n, ast.JoinedStr))
    inside = {use.name for string in strings for use in module_names(string)}
    return not names & inside


def _return_annotation(source: Source, function: ast.FunctionDef, type_: str) -> Edit:
    """Returns the edit that puts this type between the parameters and their colon."""
    start = source.offset(function.lineno)
    depth, closing = 0, 0
    for token in tokenize.generate_tokens(io.StringIO(source.text[start:]).readline):
        if token.type != tokenize.OP:
            continue
        line, column = token.start
        place = source.offset(function.lineno + line - 1) + column
        depth += (token.string in "([{") - (token.string in ")]}")
        if not depth and token.string == ":":
            break
        if not depth and not closing:
            closing = place + 1
    return Edit(closing, place, f" -> {type_}")


def _as_body(
    step: ForeignStep, name: str, script: Script, variables: list[str]
) -> Step | None:
    module, source = step.steps.module, script.source
    if script.needs_own_module or not _has_a_line_each(script.statements):
        return None
    moved = [
        statement
        for statement in script.movable_imports()
        if all(map(module.accepts, imports_in(statement)))
        and not missing_libraries(statement)
    ]
    imports = [item for statement in moved for item in imports_in(statement)]
    local = script.bindings.keys() - {item.name for item in imports}
    if script.evaluates_text and local != {"main"}:
        return None
    edits = _without(source, moved)
    for node in script.nodes:
        if isinstance(node, ast.Global):
            start = source.span(node)[0]
            edits.append(Edit(start, start + len("global"), "nonlocal"))
    try:
        body = _indented(Source(source.edited(edits)))
        wrapped = _compiled(f"def step():\n{body}")
    except SyntaxError:
        return None
    if _shadows_a_global(wrapped.tree.body[0]):
        return None
    for item in imports:
        module.add_import(item)
    keywords = step.keywords(avoiding=script.names)
    given = [f"{key}={parameter}" for key, parameter in keywords.items()]
    if not all(map(is_plain_name, keywords)):
        given = [f"**{dict_of(keywords)}"]
    body += f"\n\n    return main({', '.join(given)})"
    return step.add_function(name, keywords, body, variables)


def _shadows_a_global(step: ast.stmt) -> bool:
    """Says whether a `nonlocal` that was `global` might stop at a function in between."""
    assert isinstance(step, ast.FunctionDef)
    for outer in (n for s in step.body for n in ast.walk(s)):
        if isinstance(outer, ast.FunctionDef):
            declared = {
                n for s in outer.body if isinstance(s, ast.Nonlocal) for n in s.names
            }
            local = {p.arg for p in parameters_of(outer.args)}
            local |= {u.name for s in outer.body for u in module_names(s) if u.binds}
            inner = (n for n in ast.walk(outer) if isinstance(n, ast.Nonlocal))
            if any((local - declared).intersection(node.names) for node in inner):
                return True
    return False


def _indented(source: Source) -> str:
    """Indents all lines but those that continue a string, and keeps the blank ones few."""
    in_strings: set[int] = set()
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            in_strings.update(range(node.lineno + 1, (node.end_lineno or 0) + 1))
    lines: list[str] = []
    for number, line in enumerate(source.lines, 1):
        if number in in_strings:
            lines.append(line)
        elif line.strip():
            lines.append(f"    {line}")
        elif lines and lines[-1]:
            lines.append("")
    return "\n".join(lines).rstrip("\n")


def _as_file(
    step: ForeignStep, name: str, script: Script, variables: list[str]
) -> Step:
    runner = step.steps.name_of(helpers.run_script)
    # The file is saved as UTF-8, whatever a comment in it may say.
    text = re.sub(r"(?m)^(#.*?coding[:=] *)[-\w.]+", r"\1utf-8", script.source.text)
    path = step.steps.script_file(f"{name}.py", text + "\n")
    keywords = step.keywords(avoiding=[runner])
    body = f"    return {runner}({literals.string(path)}, {dict_of(keywords)})"
    return step.add_function(name, keywords, body, variables)


def _has_a_line_each(statements: Sequence[ast.stmt]) -> bool:
    return not any(statement.col_offset for statement in statements)


def _without(source: Source, statements: Iterable[ast.stmt]) -> list[Edit]:
    """Returns the edits that take out these statements, but not a comment beside them."""
    edits = []
    for statement in statements:
        start, end = source.span(statement)
        rest = re.compile(r"[ \t;]*\n?").match(source.text, end)
        assert rest
        comments = re.findall(r"#.*", source.text[start:end])
        edits.append(Edit(start, rest.end(), "".join(f"{c}\n" for c in comments)))
    return edits
