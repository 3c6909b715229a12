"""Parses a condition, or any other expression of a canvas, into the IR.

Python's own parser reads the text. Only the syntax that this module lists is then
accepted, so an expression cannot run arbitrary code.
"""

import ast
import math
import re
import warnings
from typing import Literal, NamedTuple

from ..diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    code_span,
    listed,
)
from ..ir.expressions import (
    BUILTINS,
    Constant,
    Expression,
    FunctionCall,
    HasKey,
    Item,
    Items,
    Key,
    Operation,
)
from ..limits import MAX_DEPTH, MAX_EXPRESSION_LENGTH
from .reads import Read, reads_in

# A condition may call these methods, with a number of arguments in this range.
_METHODS = {
    "lower": (0, 0),
    "upper": (0, 0),
    "strip": (0, 1),
    "startswith": (1, 1),
    "endswith": (1, 1),
}
_JSON_CONSTANTS = {"true": True, "false": False, "null": None}
_OPERATORS: dict[type[ast.AST], str] = {
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Is: "is",
    ast.IsNot: "is not",
}
_ALLOWED = (
    "a condition has keys, fields, literals, comparisons, `and`, `or`, `not` and "
    "arithmetic. For more, use a `router` or a `custom` function"
)

_STRING = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
# People write these out of habit from JavaScript, SQL and templates.
_SYNTAX_HINTS = {
    "===": "write `==` for `===`",
    "!==": "write `!=` for `!==`",
    "&&": "write `and` for `&&`",
    r"\|\|": "write `or` for `||`",
    "!(?!=)": "write `not` for `!`",
    r"\.includes\(": "write `x in y` for `y.includes(x)`",
    r"(?<![=!<>])=(?![=<>])": "write `==` to compare",
    "<>": "write `!=` for `<>`",
    "=>|=<": "write `>=` or `<=`",
    r"\b(?:AND|OR|NOT)\b": "write `and`, `or` and `not` in lower case",
    r"\bcontains\b": "write `x in y` for `y contains x`",
    "[“”‘’]": "write straight quotes, ' or \"",
    r"\b(?:user|app|temp):\w+": "write a prefixed key as `state['user:key']`",
    r"\$?\{+[\w. ]+\??\}+": "name a key without braces: they are for templates",
    r"\b(?:class|from|pass|continue|break|return|global|import|with|as)\b": (
        "this is a Python keyword: write a key or field in quotes, `state['class']`"
    ),
}
_CALL_HINTS = {
    "includes": "write `x in y` for `y.includes(x)`",
    "contains": "write `x in y` for `y.contains(x)`",
    "indexOf": "write `x in y` to test whether y has x",
    "toLowerCase": "write `.lower()`",
    "toUpperCase": "write `.upper()`",
    "trim": "write `.strip()`",
    "startsWith": "write `.startswith(...)`",
    "endsWith": "write `.endswith(...)`",
    "parseInt": "write `int(...)`",
    "parseFloat": "write `float(...)`",
    "Number": "write `float(...)`",
    "String": "write `str(...)`",
    "get": "write `state.get('key')` for a key, and `a.b` for a field",
}

# An expression is a test that is true or false, the subject of a switch, or any value.
Role = Literal["test", "switch", "value"]


class Condition(NamedTuple):
    """A condition is any parsed expression. If it is invalid, `expression` is None."""

    expression: Expression | None
    text: str
    path: JsonPath
    reads: tuple[Read, ...] = ()
    role: Role = "test"


class _ParseError(Exception):
    def __init__(self, message: str, span: tuple[int, int], hint: str) -> None:
        self.message, self.span, self.hint = message, span, hint


def parse_condition(
    text: str, path: JsonPath, report: Report, role: Role = "test"
) -> Condition:
    """Returns the condition with its reads, and reports it if it is invalid."""
    try:
        expression = _Parser(text).parse()
    except _ParseError as error:
        location = Location(path, error.span)
        code = Code.INVALID_CONDITION
        report.append(Diagnostic(code, error.message, location, error.hint))
        return Condition(None, text, path, (), role)
    return Condition(expression, text, path, tuple(reads_in(expression, path)), role)


class _Parser:
    """The parser converts Python's syntax tree, and raises at the first error."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._indent = len(text) - len(text.lstrip())
        # On one line, a column is an offset.
        self._line = re.sub("[\r\n\xa0]", " ", text.strip())
        self._depth = 0

    def parse(self) -> Expression:
        whole = (0, len(self._text))
        too_large = _ParseError(
            "this condition is too long or too deep", whole, _ALLOWED
        )
        if len(self._text) > MAX_EXPRESSION_LENGTH:
            raise too_large
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self._line, mode="eval")
        except (SyntaxError, ValueError) as error:
            at = self._indent + (getattr(error, "offset", 0) or len(self._line) + 1) - 1
            span, hint = _syntax_hint(self._text) or ((at, at + 1), _ALLOWED)
            raise _ParseError(
                "this condition is not valid Python", span, hint
            ) from None
        except (RecursionError, MemoryError):
            raise too_large from None
        return self._expression(tree.body)

    def _expression(self, node: ast.expr) -> Expression:
        self._depth += 1
        if self._depth > MAX_DEPTH // 2:
            raise self._error(node, "this condition is nested too deeply")
        expression = self._convert(node, self._span(node))
        self._depth -= 1
        return expression

    def _convert(self, node: ast.expr, span: tuple[int, int]) -> Expression:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return Constant(self._checked_constant(value, node), span=span)
            case ast.Name(id=word) if word in _JSON_CONSTANTS:
                return Constant(_JSON_CONSTANTS[word], span=span)
            case ast.Name():
                # Python would fold `ﬁle` to `file`, and keys are not folded.
                return Key(
                    self._checked_name(self._text[slice(*span)], node), span=span
                )
            case ast.Attribute(value=base):
                written = re.split(r"\.\s*", self._text[slice(*span)])[-1]
                return self._item(
                    base, Constant(self._checked_name(written, node)), node
                )
            case ast.Subscript(value=base, slice=index):
                return self._item(base, self._expression(index), node)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return Items(tuple(map(self._expression, items)), span=span)
            case ast.BoolOp(op=op, values=operands):
                return self._operation(op, operands, node)
            case ast.UnaryOp(op=op, operand=operand):
                return self._operation(op, [operand], node)
            case ast.BinOp(left=left, op=op, right=right):
                return self._operation(op, [left, right], node)
            case ast.Compare(left=left, ops=ops, comparators=rest):
                links = zip(ops, [left, *rest], rest, strict=False)
                tests = tuple(self._comparison(*link) for link in links)
                return (
                    Operation("and", tests, span=span) if len(tests) > 1 else tests[0]
                )
            case ast.Call(func=function, args=arguments, keywords=[]):
                return self._call(function, arguments, node)
            case ast.Set(elts=[ast.Name() | ast.Attribute() | ast.Set()]):
                hint = "name a key without braces: they are for templates"
                raise self._error(node, "a condition has no placeholders", hint)
            case ast.Set():
                raise self._error(node, hint="write a list, with [ and ]")
        raise self._error(node)

    def _operation(
        self, op: ast.AST, operands: list[ast.expr], node: ast.expr
    ) -> Operation:
        if type(op) not in _OPERATORS:
            raise self._error(node, hint="for logic, write `and`, `or` and `not`")
        parts = tuple(map(self._expression, operands))
        match op, parts:
            case ast.Pow(), (
                Key() | Item() | Constant(),
                Constant(float() | int() as n),
            ):
                is_bounded = n <= 100
            case _:
                is_bounded = not isinstance(op, ast.Pow)
        if not is_bounded:
            hint = "`**` takes a key or a number, and a number up to 100"
            raise self._error(node, hint=hint)
        return Operation(_OPERATORS[type(op)], parts, span=self._span(node))

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> Expression:
        operator = _OPERATORS[type(op)]
        span = self._span(left)[0], self._span(right)[1]
        match operator, left:
            case "in" | "not in", ast.Constant(value=str() as key) if _is_state(right):
                test = HasKey(key, span=span)
                if operator == "in":
                    return test
                return Operation("not", (test,), span=span)
        operands = self._expression(left), self._expression(right)
        if operator.startswith("is") and operands[1] != Constant(None):
            raise _ParseError("`is` is only for `None`", span, "write `==` or `!=`")
        return Operation(operator, operands, span=span)

    def _item(self, base: ast.expr, index: Expression, node: ast.expr) -> Expression:
        if not _is_state(base):
            return Item(self._expression(base), index, span=self._span(node))
        if not (isinstance(index, Constant) and isinstance(index.value, str)):
            hint = "write the key's name in quotes, so that it can be checked"
            raise self._error(node, "a key must be a string literal", hint)
        return Key(index.value, span=self._span(node))

    def _call(
        self, function: ast.expr, given: list[ast.expr], node: ast.expr
    ) -> Expression:
        span, base = self._span(node), None
        match function, given:
            case ast.Attribute(value=state, attr="get"), [
                ast.Constant(value=str() as key),
                *rest,
            ] if _is_state(state) and len(rest) < 2:
                default = self._expression(rest[0]) if rest else Constant(None)
                return Key(key, default, span=span)
            case ast.Name(id=name), _ if name in BUILTINS:
                min_arguments = max_arguments = 1
            case ast.Attribute(value=value, attr=name), _ if name in _METHODS:
                base, (min_arguments, max_arguments) = (
                    self._expression(value),
                    _METHODS[name],
                )
            case ast.Name(id=name) | ast.Attribute(attr=name), _:
                allowed = f"it may call {listed([*BUILTINS, *_METHODS, 'state.get'])}"
                message = f"a condition cannot call {code_span(name)}"
                raise self._error(node, message, _CALL_HINTS.get(name, allowed))
            case _:
                raise self._error(node)
        if not min_arguments <= len(given) <= max_arguments:
            message = f"`{name}` is given the wrong number of arguments"
            raise self._error(
                node, message, f"give it {'one' if max_arguments else 'none'}"
            )
        return FunctionCall(name, tuple(map(self._expression, given)), base, span=span)

    def _checked_constant(
        self, value: str | float | None, node: ast.expr
    ) -> str | int | float | None:
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            raise self._error(node, hint="write the character itself")
        if isinstance(value, int | float) and not -math.inf < value < 10**300:
            raise self._error(node, "this number is too large", "write a smaller one")
        return value

    def _checked_name(self, name: str, node: ast.expr) -> str:
        if name.startswith("__"):
            raise self._error(node, hint="a name cannot start with two underscores")
        if name == "undefined":
            raise self._error(node, hint="write `state.get('key') is None`")
        return name

    def _span(self, node: ast.expr) -> tuple[int, int]:
        # Python counts columns in bytes.
        start, end = node.col_offset, node.end_col_offset or node.col_offset
        if not self._line.isascii():
            encoded = self._line.encode()
            start, end = len(encoded[:start].decode()), len(encoded[:end].decode())
        return self._indent + start, self._indent + end

    def _error(
        self, node: ast.expr, message: str = "", hint: str = _ALLOWED
    ) -> _ParseError:
        span = self._span(node)
        written = code_span(self._text[slice(*span)])
        return _ParseError(
            message or f"{written} is not allowed in a condition", span, hint
        )


def _is_state(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "state"


def _syntax_hint(text: str) -> tuple[tuple[int, int], str] | None:
    """Returns the span of the first foreign spelling in the text, and hints for them all."""
    code = _STRING.sub(lambda string: "0" * len(string[0]), text)
    found = sorted(
        (match.span(), hint)
        for pattern, hint in _SYNTAX_HINTS.items()
        if (match := re.search(pattern, code))
    )
    return (found[0][0], "; ".join(hint for _, hint in found)) if found else None
