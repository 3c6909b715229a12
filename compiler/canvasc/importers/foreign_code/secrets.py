"""Makes an author's code read its secrets from the environment.

Each secret first gives way to a mark that is a plain word, so the code still parses. A string
that has a mark is then written anew, and any other mark, as in a comment, becomes `${NAME}`.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from ...compiler.emit import literals
from ..result import Origin
from ..secrets import search
from ..secrets.vault import SecretVault
from ..steps.python_source import Edit, Source

MARK = re.compile(r"CanvascSecret([A-Z0-9_]+)end")


def with_marks(code: str, vault: SecretVault, origin: Origin) -> str:
    found = search.in_code(code)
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


def _marked_strings(tree: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """Yields each outermost string that has a mark, with the node that it is in."""
    parents = [tree]
    for parent in parents:
        for node in ast.iter_child_nodes(parent):
            if not isinstance(node, ast.Constant | ast.JoinedStr):
                parents.append(node)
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


def returns_secret(
    source: Source, parameters: Iterable[str], variables: Collection[str]
) -> bool:
    """Says whether `main` plainly returns a secret, alone or as a part of a text or an object."""
    names = set(parameters)

    def holds_secret(node: ast.AST | None) -> bool:
        match node:
            case ast.Name(id=name):
                return name in names
            case ast.Subscript(slice=ast.Constant(value=key)):
                return key in variables
            case ast.Call(func=ast.Attribute(attr="dumps" | "format" | "urlencode")):
                return any(map(holds_secret, [*node.args, *node.keywords]))
            case ast.Dict() | ast.List() | ast.BinOp() | ast.keyword():
                return any(map(holds_secret, ast.iter_child_nodes(node)))
            case ast.JoinedStr() | ast.FormattedValue():
                return any(map(holds_secret, ast.iter_child_nodes(node)))
        return False

    if not (names or variables):
        return False
    assignments = (n for n in ast.walk(source.tree) if isinstance(n, ast.Assign))
    for assignment in sorted(assignments, key=lambda node: node.lineno):
        if holds_secret(assignment.value):
            names.update(t.id for t in assignment.targets if isinstance(t, ast.Name))
    return any(
        isinstance(node, ast.Return) and holds_secret(node.value)
        for statement in source.tree.body
        if isinstance(statement, ast.FunctionDef) and statement.name == "main"
        for node in ast.walk(statement)
    )
