"""Makes an author's code read its secrets from the environment.

Each secret first gives way to a mark that is a plain word, so the code still parses. A string
that has a mark is then written anew, and any other mark, as in a comment, becomes `${NAME}`.
"""

import ast
import re
from collections.abc import Iterator

from ..compiler.emit import literals
from . import secret_search
from .builder import Origin
from .python_source import Edit, Source
from .secret_vault import SecretVault

MARK = re.compile(r"CanvascSecret([A-Z0-9_]+)end")


def with_marks(code: str, vault: SecretVault, origin: Origin) -> str:
    found = secret_search.in_code(code)
    return vault.replace(code, found, origin, "CanvascSecret{}end".format)[0]


def without_marks(code: str) -> str:
    return MARK.sub(r"${\1}", code)


def python_reading_variables(marked: Source, os: str) -> tuple[str, list[str]]:
    """Returns the code and the variables that it reads. `os` is its name for that module."""
    edits, variables = [], []
    for string, parent in _marked_strings(marked.tree):
        variables += MARK.findall(ast.dump(string))
        text = _expression_for(string, os)
        is_alone = isinstance(parent, ast.stmt | ast.keyword | ast.Dict | ast.List)
        if " + " in text and not is_alone:
            text = f"({text})"
        edits.append(Edit(*marked.span(string), text))
    return without_marks(marked.edited(edits)), list(dict.fromkeys(variables))


def _marked_strings(parent: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.Constant | ast.JoinedStr):
            yield from _marked_strings(node)
        # A string that is a statement of its own is documentation.
        elif MARK.search(ast.dump(node)) and not isinstance(parent, ast.Expr):
            yield node, parent


def _expression_for(node: ast.expr, os: str) -> str:
    """Returns a string, or a part of an f-string, as a sum of pieces without marks."""
    match node:
        case ast.Constant(value=str(text)):
            return (
                " + ".join(
                    f'{os}.environ["{piece}"]' if index % 2 else literals.string(piece)
                    for index, piece in enumerate(MARK.split(text))
                    if piece
                )
                or '""'
            )
        case ast.Constant(value=bytes(data)):
            text = _expression_for(ast.Constant(data.decode("latin-1")), os)
            return f'({text}).encode("latin-1")'
        case ast.JoinedStr(values=parts):
            return " + ".join(_expression_for(part, os) for part in parts)
    assert isinstance(node, ast.FormattedValue)
    value = ast.unparse(node.value)
    if not MARK.search(value):
        return ast.unparse(ast.JoinedStr([node]))
    value = python_reading_variables(Source(f"[{value}]"), os)[0][1:-1]
    conversion = f"!{chr(node.conversion)}" if node.conversion > 0 else ""
    spec = _expression_for(node.format_spec or ast.Constant(""), os)
    return f'"{{{conversion}:{{}}}}".format({value}, {spec})'
