"""Parses a condition, or any other expression of a canvas, into the IR.

Python's own parser reads the text. Only the syntax that this module lists is then
accepted, so an expression cannot run arbitrary code.
"""

import ast
import math
import re
import warnings
from dataclasses import replace
from typing import Literal, NamedTuple

from ..diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    code_span,
)
from ..ir.expressions import (
    Comprehension,
    Conditional,
    Constant,
    Expression,
    ForClause,
    FunctionCall,
    HasKey,
    Item,
    Items,
    Key,
    LoopVariable,
    Object,
    Operation,
    Slice,
    list_argument,
)
from ..limits import MAX_DEPTH, MAX_EXPRESSION_LENGTH
from .functions import CALL_HINTS, FUNCTIONS, METHODS, Signature
from .reads import Read, reads_in

# Python cannot compile many more than this number of nested loops.
_MAX_CLAUSES = 8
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
    "an expression has keys, fields, literals, operators, slices, `a if c else b` and "
    "list comprehensions. For more, use a `router` or a `custom` function"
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
    r"\s\?\s.*:": "write `a if c else b` for `c ? a : b`",
    r"\?\?": "write `first(a, b)` for `a ?? b`",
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
        expression = _Parser(text, role).parse()
    except _ParseError as error:
        location = Location(path, error.span)
        code = Code.INVALID_CONDITION
        report.append(Diagnostic(code, error.message, location, error.hint))
        return Condition(None, text, path, (), role)
    return Condition(expression, text, path, tuple(reads_in(expression, path)), role)


class _Parser:
    """The parser converts Python's syntax tree, and raises at the first error."""

    def __init__(self, text: str, role: Role) -> None:
        self._text = text
        self._noun = "expression" if role == "value" else "condition"
        self._a_noun = "an expression" if role == "value" else "a condition"
        # These are the variables of the comprehensions around the current node.
        self._variables: frozenset[str] = frozenset()
        self._indent = len(text) - len(text.lstrip())
        # On one line, a column is an offset.
        self._line = re.sub("[\r\n\xa0]", " ", text.strip())
        self._depth = 0

    def parse(self) -> Expression:
        whole = (0, len(self._text))
        too_large = _ParseError(
            f"this {self._noun} is too long or too deep", whole, _ALLOWED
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
                f"this {self._noun} is not valid Python", span, hint
            ) from None
        except (RecursionError, MemoryError):
            raise too_large from None
        return self._expression(tree.body)

    def _expression(self, node: ast.expr) -> Expression:
        self._depth += 1
        if self._depth > MAX_DEPTH // 2:
            raise self._error(node, f"this {self._noun} is nested too deeply")
        expression = self._convert(node, self._span(node))
        self._depth -= 1
        return expression

    def _convert(self, node: ast.expr, span: tuple[int, int]) -> Expression:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return Constant(self._checked_constant(value, node), span=span)
            case ast.Name(id=name) if name in self._variables:
                return LoopVariable(name, span=span)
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
            case ast.Subscript(value=base, slice=ast.Slice() as part):
                return self._slice(base, part, node)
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
            case ast.Call():
                return self._call(node)
            case ast.Dict():
                return self._object(node)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                parts = map(self._expression, (test, then, otherwise))
                return Conditional(*parts, span=span)
            case ast.ListComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.Set(elts=[ast.Name() | ast.Attribute() | ast.Set()]):
                hint = "name a key without braces: they are for templates"
                raise self._error(node, f"{self._a_noun} has no placeholders", hint)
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
            case "in" | "not in", ast.Constant(value=str() as key) if self._is_state(
                right
            ):
                test = HasKey(key, span=span)
                if operator == "in":
                    return test
                return Operation("not", (test,), span=span)
        operands = self._expression(left), self._expression(right)
        if operator.startswith("is") and operands[1] != Constant(None):
            raise _ParseError("`is` is only for `None`", span, "write `==` or `!=`")
        return Operation(operator, operands, span=span)

    def _item(self, base: ast.expr, index: Expression, node: ast.expr) -> Expression:
        if not self._is_state(base):
            return Item(self._expression(base), index, span=self._span(node))
        if not (isinstance(index, Constant) and isinstance(index.value, str)):
            hint = "write the key's name in quotes, so that it can be checked"
            raise self._error(node, "a key must be a string literal", hint)
        return Key(index.value, span=self._span(node))

    def _slice(self, base: ast.expr, part: ast.Slice, node: ast.expr) -> Slice:
        bounds = tuple(
            self._expression(bound) if bound else None
            for bound in (part.lower, part.upper, part.step)
        )
        return Slice(self._expression(base), bounds, span=self._span(node))

    def _object(self, node: ast.Dict) -> Object:
        entries: dict[Expression, Expression] = {}
        for written, value in zip(node.keys, node.values, strict=True):
            if written is None:
                raise self._error(node, hint="write each field, in place of `**`")
            name = self._expression(written)
            if name in entries:
                raise self._error(written, "this field is given twice", "keep one")
            entries[name] = self._expression(value)
        return Object(tuple(entries.items()), span=self._span(node))

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Comprehension:
        outer, clauses = self._variables, []
        for index, clause in enumerate(node.generators):
            if clause.is_async:
                raise self._error(node)
            items = self._expression(clause.iter)
            names = self._loop_variables(clause.target)
            self._variables = self._variables.union(names)
            tests = tuple(map(self._expression, clause.ifs))
            clauses.append(ForClause(names, items, tests))
            if index == _MAX_CLAUSES:
                raise self._error(node, "this comprehension has too many `for`s")
        element = self._expression(node.elt)
        self._variables = outer
        return Comprehension(element, tuple(clauses), span=self._span(node))

    def _loop_variables(self, target: ast.expr) -> tuple[str, ...]:
        parts = [target]
        if isinstance(target, ast.Tuple | ast.List) and len(target.elts) > 1:
            parts = target.elts
        names = []
        for part in parts:
            if not isinstance(part, ast.Name):
                hint = "write `for x in ...` or `for x, y in ...`"
                raise self._error(part, hint=hint)
            names.append(self._checked_name(part.id, part))
        return tuple(names)

    def _call(self, node: ast.Call) -> Expression:
        span, base = self._span(node), None
        match node.func, node.args:
            case ast.Attribute(value=state, attr="get"), [
                ast.Constant(value=str() as key),
                *rest,
            ] if self._is_state(state) and len(rest) < 2 and not node.keywords:
                default = self._expression(rest[0]) if rest else Constant(None)
                return Key(key, default, span=span)
            case ast.Name(id=name), _ if name in FUNCTIONS:
                signature = FUNCTIONS[name]
            case ast.Attribute(value=value, attr=name), _ if name in METHODS:
                base, signature = self._expression(value), METHODS[name]
            case ast.Name(id=name) | ast.Attribute(attr=name), _:
                known = [*FUNCTIONS, *(f".{method}" for method in METHODS), "state.get"]
                allowed = f"it may call {', '.join(map(code_span, known))}"
                message = f"{self._a_noun} cannot call {code_span(name)}"
                raise self._error(node, message, CALL_HINTS.get(name, allowed))
            case _:
                raise self._error(node)
        keywords = self._keywords(node, name, signature)
        if not signature.fewest <= len(node.args) <= signature.most:
            message = f"`{name}` is given the wrong number of arguments"
            raise self._error(node, message, f"write {signature.usage}")
        arguments = tuple(map(self._expression, node.args))
        if name == "required" and not isinstance(arguments[0], Key):
            hint = "put its fields after it, as in `required(order).total`"
            raise self._error(node, "`required` takes a key", hint)
        call = FunctionCall(name, arguments, base, keywords, span=span)
        if isinstance(node.args[0] if node.args else None, ast.GeneratorExp):
            return _with_generator(call)
        return call

    def _keywords(
        self, node: ast.Call, function: str, signature: Signature
    ) -> tuple[tuple[str, Expression], ...]:
        keywords = {}
        for keyword in node.keywords:
            name = keyword.arg or "**"
            is_known = name == signature.keyword and len(node.args) == 1
            if not is_known or name in keywords:
                hint = f"write {signature.usage}"
                if name == "key":
                    hint = "put what to go by first in a pair: `[[r.n, r.id] for r in rows]`"
                message = f"`{function}` cannot be given {code_span(name)} here"
                raise self._error(node, message, hint)
            keywords[name] = self._expression(keyword.value)
        return tuple(keywords.items())

    def _is_state(self, node: ast.expr) -> bool:
        is_named_so = isinstance(node, ast.Name) and node.id == "state"
        return is_named_so and "state" not in self._variables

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
            message or f"{written} is not allowed in {self._a_noun}", span, hint
        )


def _with_generator(call: FunctionCall) -> FunctionCall:
    """Keeps a generator lazy where it is used up at once. Anywhere else it is a list."""
    items = list_argument(call)
    if not isinstance(items, Comprehension):
        return call
    generator = replace(items, is_generator=True)
    return replace(call, arguments=(generator, *call.arguments[1:]))


def _syntax_hint(text: str) -> tuple[tuple[int, int], str] | None:
    """Returns the span of the first foreign spelling in the text, and hints for them all."""
    code = _STRING.sub(lambda string: "0" * len(string[0]), text)
    found = sorted(
        (match.span(), hint)
        for pattern, hint in _SYNTAX_HINTS.items()
        if (match := re.search(pattern, code))
    )
    return (found[0][0], "; ".join(hint for _, hint in found)) if found else None
