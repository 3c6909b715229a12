"""Turns an author's JavaScript into a file beside the canvas, and a step that runs it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from ...compiler.emit import literals
from ..result import Json, Origin
from ..steps.file import Step, StepsFile
from ..steps.requirements import is_installed
from . import helpers
from .secrets import MARK, with_marks, without_marks
from .step import ForeignStep, dict_of, with_plain_line_ends

# Node.js has these, and a bare engine does not.
_OUTSIDE_THE_ENGINE = re.compile(
    r"(?<![\w$.])(?:(require|import|fetch|atob|btoa|structuredClone|setInterval)\s*\("
    r"|(Buffer|crypto|axios|process(?!\.env))\s*[.(]|(import)\s+[\w{*]"
    r"|new\s+(URL|URLSearchParams|TextEncoder|TextDecoder|XMLHttpRequest|FormData|Blob)\b)"
)
_ENGINE = "mini-racer"
_AROUND_A_BODY = """\
async function main(variables) {{
Object.assign(globalThis, variables);
{}
}}"""


def add_javascript(
    steps: StepsFile,
    title: str,
    code: str,
    origin: Origin,
    arguments: Sequence[str] = (),
    outputs: Json | None = None,
    environment: Mapping[str, str] | None = None,
    form: Literal["main", "body"] = "main",
    expected: Json | None = None,
) -> Step:
    """Adds a step that runs the code, or open work if the embedded engine cannot.

    Code of the form `main` defines that function, which takes the arguments as one object.
    A `body` is that of an async function, in which each argument is a variable. Open work
    returns what is `expected`, a schema that running code is not held to.
    """
    step = ForeignStep(steps, title, origin, arguments, outputs, environment or {})
    marked = with_marks(with_plain_line_ends(code).strip("\n"), steps.vault, origin)
    code, variables = _reading_variables(marked)
    bare = "".join(text if kind == "code" else " " for kind, text in _tokens(code))
    if missing := _missing_names(bare):
        needs = ", ".join(f"`{name}`" for name in missing)
        to_do = f"write the JavaScript above in Python, as the embedded engine has no {needs}"
        return step.open_work(to_do, code, expected)
    if form == "body":
        code = _AROUND_A_BODY.format(code)
    elif not _declares(bare, "main"):
        return step.open_work("write this step, whose JavaScript has no `main`", code)

    if variables or environment:
        text = "if the code returns a secret, the result has `${...}` in its place"
        steps.builder.note("differs", origin, text)
    missing_engine = {} if is_installed(_ENGINE) else {"py_mini_racer": _ENGINE}
    step.require([_ENGINE], missing_engine)
    runner = steps.name_of(helpers.run_javascript)
    name = steps.module.function_name(title)
    keywords = step.keywords(avoiding=[runner])
    path = steps.script_file(f"{name}.js", code + "\n")
    given = [literals.string(path), dict_of(keywords)]
    given += map(literals.string, variables)
    body = f"    return {runner}({', '.join(given)})"
    return step.add_function(name, keywords, body, variables)


def _tokens(code: str) -> Iterator[tuple[str, str]]:
    """Splits code into `quoted` strings, the text of a `template`, `other` text, and `code`."""
    # Few imports have JavaScript, so the others are spared the time of loading this.
    from pygments.lexers.javascript import JavascriptLexer
    from pygments.token import Comment, String, is_token_subtype

    lexer = JavascriptLexer(stripnl=False, ensurenl=False)
    for kind, text in lexer.get_tokens(code):
        if kind in (String.Single, String.Double):
            yield "quoted", text
        elif kind is String.Backtick:
            yield "template", text
        else:
            yield (
                "other"
                if is_token_subtype(kind, Comment) or is_token_subtype(kind, String)
                else "code",
                text,
            )


def _reading_variables(marked: str) -> tuple[str, list[str]]:
    """Returns the code with `process.env.NAME` for each mark in a string, and those names."""
    pieces, variables = [], []
    for kind, text in _tokens(marked):
        if kind in ("quoted", "template") and MARK.search(text):
            variables += MARK.findall(text)
            if kind == "template":
                text = MARK.sub(r"${process.env.\1}", text)
            else:
                quote = text[0]
                text = MARK.sub(rf"{quote} + process.env.\1 + {quote}", text)
                text = text.removeprefix(f"{quote * 2} + ")
                text = text.removesuffix(f" + {quote * 2}")
                text = f"({text})" if " + " in text else text
        pieces.append(text)
    return without_marks("".join(pieces)), list(dict.fromkeys(variables))


def _missing_names(bare: str) -> list[str]:
    used = {"".join(groups) for groups in _OUTSIDE_THE_ENGINE.findall(bare)}
    return sorted(name for name in used if not _declares(bare, name))


def _declares(bare: str, name: str) -> bool:
    pattern = rf"\b(?:function\*?|class|const|let|var)\s+{name}(?![\w$])|(?<![\w$.]){name}\s*=(?!=)"
    return bool(re.search(pattern, bare))
