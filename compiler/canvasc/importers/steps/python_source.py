"""Reads and edits Python as text, so that its comments and its layout are kept. Nothing is run."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Edit(NamedTuple):
    """An edit puts its text in place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str


class Use(NamedTuple):
    """A use is a place that reads, binds or declares a name of the module."""

    name: str
    node: ast.AST
    binds: bool


class Source:
    """A module's text with its syntax tree. Making one raises SyntaxError if it is not Python."""

    def __init__(self, text: str) -> None:
        self.text = text
        with warnings.catch_warnings():
            # Python warns of an escape such as "\d", which is not ours to report.
            warnings.simplefilter("ignore")
            self.tree = ast.parse(text)
        self.lines = text.split("\n")
        self._line_starts = [0]
        for line in self.lines:
            self._line_starts.append(self._line_starts[-1] + len(line) + 1)

    def offset(self, line: int, column: int = 0) -> int:
        """Turns a position of the tree, whose column counts bytes, into one in the text."""
        before = self.lines[line - 1].encode()[:column].decode(errors="ignore")
        return self._line_starts[line - 1] + len(before)

    def span(self, node: ast.AST) -> tuple[int, int]:
        place = vars(node)
        return (
            self.offset(place["lineno"], place["col_offset"]),
            self.offset(place["end_lineno"], place["end_col_offset"]),
        )

    def text_of(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def with_comments(self, statement: ast.stmt) -> str:
        """Returns the lines of a top-level statement, with the comments directly above it."""
        first = first_line(statement) - 1
        while first and self.lines[first - 1].startswith("#"):
            first -= 1
        return "\n".join(self.lines[first : statement.end_lineno])

    def edited(self, edits: Iterable[Edit]) -> str:
        pieces, done = [], 0
        for start, end, text in sorted(edits):
            pieces += [self.text[done:start], text]
            done = end
        return "".join(pieces) + self.text[done:]

    def renamed(self, names: Mapping[str, str]) -> str:
        """Returns the text with new names for names of the module, but not for local ones."""
        edits = set()
        for name, node, _ in module_names(self.tree):
            if names.get(name, name) != name:
                start, end = self.span(node)
                if isinstance(node, Definition):
                    pattern = rf"(?:def|class)[\s\\]+({name})"
                else:
                    pattern = rf"(?<!\w)({name})(?!\w)"
                if found := re.compile(pattern).search(self.text, start, end):
                    edits.add(Edit(*found.span(1), names[name]))
        return self.edited(edits)


def first_line(statement: ast.stmt) -> int:
    """Returns the line on which a statement starts, which may be that of a decorator."""
    if isinstance(statement, Definition) and statement.decorator_list:
        return statement.decorator_list[0].lineno
    return statement.lineno


def module_names(node: ast.AST) -> list[Use]:
    """Finds the uses of names that are not local to a function, a class or a comprehension."""
    return [use for use, _ in _uses(node)]


def variables_in(tree: ast.AST) -> set[str]:
    """Returns the names of all variables that the code reads or sets, in any scope."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    named = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    return named + [rest for rest in (arguments.vararg, arguments.kwarg) if rest]


def name_bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _uses(node: ast.AST) -> Iterator[tuple[Use, str]]:
    """Yields each use that leaves the node, and how far it has come.

    That is `here` if it is in the node's own scope, `inner` if it is free in a scope inside,
    and `global` if a `global` statement sends it straight to the module.
    """
    # A long sum is a deep tree, so this does not recurse.
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Definition | ast.Lambda | _Comprehension):
            yield from _uses_of_scope(node)
        else:
            yield from ((use, "here") for use in _own_uses(node))
            waiting += reversed([*ast.iter_child_nodes(node)])


def _own_uses(node: ast.AST) -> Iterator[Use]:
    match node:
        case ast.Name(id=name):
            yield Use(name, node, not isinstance(node.ctx, ast.Load))
        case ast.alias():
            yield Use(name_bound_by(node), node, True)
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            yield from (Use(name, node, False) for name in names)
        case (
            ast.ExceptHandler(name=str(name))
            | ast.MatchAs(name=str(name))
            | ast.MatchStar(name=str(name))
            | ast.MatchMapping(rest=str(name))
        ):
            yield Use(name, node, True)


def _uses_of_scope(
    node: Definition | ast.Lambda | _Comprehension,
) -> Iterator[tuple[Use, str]]:
    inside: list[ast.AST]
    local: set[str] = set()
    if isinstance(node, _Comprehension):
        first = node.generators[0]
        outside: list[ast.AST] = [first.iter]
        inside = [first.target, *first.ifs]
        inside += (part for part in ast.iter_child_nodes(node) if part is not first)
    else:
        inside = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        body = set(inside)
        outside = [part for part in ast.iter_child_nodes(node) if part not in body]
    if isinstance(node, Definition):
        yield Use(node.name, node, True), "here"
    if isinstance(node, Function | ast.Lambda):
        local = {parameter.arg for parameter in parameters_of(node.args)}
    for part in outside:
        yield from _uses(part)

    uses = [found for part in inside for found in _uses(part)]
    own = [use for use, reach in uses if reach == "here"]
    declared = {use.name for use in own if isinstance(use.node, ast.Global)}
    if isinstance(node, _Comprehension):
        # A name that `:=` binds belongs to the scope around the comprehension.
        local = {u.name for g in node.generators for u in module_names(g.target)}
    else:
        local |= {use.name for use in own if use.binds}
        local -= {use.name for use in own if isinstance(use.node, ast.Nonlocal)}
    for use, reach in uses:
        if reach == "global" or use.name in declared:
            yield use, "global"
        elif use.name not in local:
            stays_here = isinstance(node, _Comprehension) and use.binds
            yield use, reach if stays_here else "inner"
        elif isinstance(node, ast.ClassDef) and reach == "inner":
            # A method does not see the names of its class.
            yield use, "inner"
