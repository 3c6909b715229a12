"""Writes Dify's conditions as expressions, for if-else nodes and for the ends of loops.

A test has a guard for null only where its value may be null, and `exact(...)` only where a
model or a person may have written the text, since a canvas compares such text loosely.
"""

import ast
from typing import Any, NamedTuple

from ..result import Json
from .converter import Converter
from .fields import (
    Selector,
    as_flag,
    as_list,
    as_number,
    as_object,
    as_objects,
    as_selector,
    as_text,
)
from .secret_conditions import draw_secret_test
from .values import Output, Value, type_named
from .variables import field_of

NUMBER_OPERATORS = {"=": "==", "≠": "!=", ">": ">", "<": "<", "≥": ">=", "≤": "<="}
_OTHER_SPELLINGS = {
    "==": "=",
    "!=": "≠",
    ">=": "≥",
    "<=": "≤",
    "is null": "null",
    "is not null": "not null",
    "not exists": "null",
    "exists": "not null",
}
_TEXT_METHODS = {"start with": "startswith", "end with": "endswith"}
_UNARY_OPERATORS = ("empty", "not empty", "null", "not null")
_MEDIA = ("image", "audio", "video")
# A canvas compares what these give character for character.
_EXACT_SOURCES = ("env", "start", "code", "tool", "http-request")


class _Left(NamedTuple):
    """This is the left side of a test."""

    read: str
    type: str
    nullable: bool
    is_loose: bool = False

    @property
    def exact(self) -> str:
        return f"exact({self.read})" if self.is_loose else self.read


def operator_of(test: Json) -> str:
    written = as_text(test.get("comparison_operator")).strip().lower()
    return _OTHER_SPELLINGS.get(written, written)


def is_any_of(group: Json) -> bool:
    """Says whether a group's tests are joined by `or`."""
    return as_text(group.get("logical_operator")).lower() == "or"


def joined(tests: list[str], is_any: bool) -> str:
    if len(tests) < 2:
        return tests[0] if tests else str(not is_any)
    # Parentheses around a part with its own `and` or `or` show that it is one test.
    parts = (f"({test})" if _is_compound(test) else test for test in tests)
    return (" or " if is_any else " and ").join(parts)


def negated(test: str) -> str:
    tree = ast.parse(test, mode="eval").body
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
        return ast.unparse(tree.operand)
    return f"not {test}" if isinstance(tree, ast.Name | ast.Call) else f"not ({test})"


def _is_compound(test: str) -> bool:
    return isinstance(ast.parse(test, mode="eval").body, ast.BoolOp | ast.IfExp)


def file_type_test(file: str, operator: str, written: Any) -> str:
    """Returns the test that a file is, or is not, of one of Dify's types of file."""
    types = [as_text(item) for item in as_list(written) or [written]]
    has_documents = "document" in types
    prefixes = [f"{kind}/" for kind in _MEDIA if (kind in types) != has_documents]
    # A document is any file that is no image, audio or video.
    is_negated = has_documents != ("not" in operator)
    if not prefixes:
        return str(is_negated)
    argument = prefixes[0] if len(prefixes) == 1 else prefixes
    return f"{'not ' if is_negated else ''}{file}.mimeType.startswith({argument!r})"


class Conditions:
    """Writes the tests of one node. A test that needs a step has it drawn first."""

    def __init__(self, converter: Converter, after_body: bool = False) -> None:
        self._converter, self._after_body = converter, after_body

    def group(self, tests: list[Json], is_any: bool) -> str:
        return joined([self._test(test) for test in tests], is_any)

    def variable(self, wanted: str) -> str:
        """Returns a name for a comprehension's variable that hides no key."""
        while wanted in self._converter.context.variables.keys:
            wanted += "_"
        return wanted

    def file_attribute(self, file: str, name: str) -> Value:
        return field_of(Value((), Output(file, "file"), "file", False), name)

    def number(self, written: Any) -> str:
        """Returns an expression for a number that is written as a text."""
        if (number := as_number(written)) is not None:
            return repr(number)
        match self._converter.pieces(written, self._after_body):
            case [Value(type="number") as value]:
                return value.required
        return f"float({self.text(written)})"

    def text(self, written: Any) -> str:
        return self._converter.expression(written, self._after_body)

    def _test(self, test: Json) -> str:
        operator, written = operator_of(test), test.get("value")
        value = self._converter.read(test.get("variable_selector"), self._after_body)
        type_ = value.type
        if type_ == "any":
            type_ = type_named(test.get("varType"))
        is_flag = as_text(written).lower() in ("true", "false")
        if type_ == "any" and is_flag and operator in ("=", "≠"):
            type_ = "boolean"
        compared = []
        if operator not in _UNARY_OPERATORS:
            compared = self._converter.pieces(written, self._after_body)
        if any(
            isinstance(piece, Value) and piece.secret for piece in [value, *compared]
        ):
            return draw_secret_test(self._converter, value, operator, compared)
        is_loose = type_ not in ("number", "boolean", "file", "array[file]")
        is_loose = is_loose and self._may_be_loose(value.selector, set())
        left = _Left(
            value.required, type_, value.nullable or value.type == "any", is_loose
        )
        if type_ == "array[file]" and operator in (
            "contains",
            "not contains",
            "all of",
        ):
            return self._on_files(
                left, operator, as_object(test.get("sub_variable_condition"))
            )
        is_file_type = value.selector[-1:] == ("type",) and value.output.formula
        if is_file_type and operator in ("in", "not in"):
            file = self._converter.read(value.selector[:-1], self._after_body)
            if file.type == "file":
                is_of_type = file_type_test(file.required, operator, written)
                return _unless_null(
                    _Left(file.required, "file", file.nullable),
                    is_of_type,
                    operator == "not in",
                )
        return self._comparison(left, operator, written)

    def _on_files(self, files: _Left, operator: str, group: Json) -> str:
        """With no files only `not contains` holds. Otherwise the sub-conditions alone decide."""
        tests = [
            self._on_each_file(files.read, test)
            for test in as_objects(group.get("conditions"))
        ]
        holds = joined(tests, is_any_of(group))
        if not group:
            text = "a test of its files has no sub-condition, so it fails as in Dify. Write one in the place of `missing_...`"
            self._converter.note("to do", text)
            holds = self._converter.read((), self._after_body).required
        if operator == "not contains":
            return joined([f"not {files.read}", holds], is_any=True)
        if (
            tests
            and all(test.startswith("any(") for test in tests)
            and not files.nullable
        ):
            return holds
        return joined([files.read, holds], is_any=False)

    def _on_each_file(self, files: str, test: Json) -> str:
        """A test holds if any file passes it, or, if it has `not` in it, if all of them do."""
        file, name = self.variable("file"), as_text(test.get("key"))
        operator, written = operator_of(test), test.get("value")
        if name == "extension" and as_text(written):
            written = "." + as_text(written).removeprefix(".")
        if name == "type" and operator in ("in", "not in", "is", "is not"):
            passes = file_type_test(file, operator, written)
        else:
            attribute = self.file_attribute(file, name)
            passes = self._comparison(
                _Left(attribute.plain, attribute.type, False), operator, written
            )
        function = "all" if "not" in as_text(test.get("comparison_operator")) else "any"
        return f"{function}({passes} for {file} in {files})"

    def _comparison(self, left: _Left, operator: str, written: Any) -> str:
        match operator:
            case "empty":
                return f"not {left.exact}"
            case "not empty":
                return left.exact
            case "null":
                return f"{left.read} is None"
            case "not null":
                return f"{left.read} is not None"
            case "is" | "is not" | "=" | "≠" if left.type == "boolean":
                wanted = self._boolean(written, is_negated=operator in ("is not", "≠"))
                return f"{left.read} == {wanted}"
            case "is" | "is not":
                return self._equality(self._of_type(left, "string"), operator, written)
            case "contains" | "not contains":
                return self._containment(
                    self._of_type(left, "string", "array"), operator, written
                )
            case "start with" | "end with":
                left, right = self._of_type(left, "string"), self.text(written)
                test = f"{left.read}.{_TEXT_METHODS[operator]}({right})"
                return _unless_empty(left, right, test)
            case "in" | "not in" | "all of":
                return self._with_list(left, operator, written)
            case _ if operator in NUMBER_OPERATORS:
                left = self._of_type(left, "number", "boolean")
                test = (
                    f"{left.read} {NUMBER_OPERATORS[operator]} {self.number(written)}"
                )
                return test if operator == "=" else _unless_null(left, test)
        self._converter.note(
            "not carried over", "a test with no known operator is always false"
        )
        return "False"

    def _equality(self, left: _Left, operator: str, written: Any) -> str:
        is_boolean = as_text(written).lower() in ("true", "false")
        if left.type == "any" and is_boolean:
            choices = [as_text(written), as_flag(written)]
            test = f"{left.exact} {'in' if operator == 'is' else 'not in'} {choices!r}"
        else:
            symbol = "==" if operator == "is" else "!="
            test = f"{left.exact} {symbol} {self._compared_text(left, written)}"
        return test if operator == "is" else _unless_null(left, test)

    def _containment(self, left: _Left, operator: str, written: Any) -> str:
        if left.type == "array[boolean]":
            whole, right = left.read, self._boolean(written)
        elif left.type == "string":
            whole, right = left.read, self.text(written)
        else:
            whole, right = left.exact, self._compared_text(left, written)
        if operator == "contains":
            return _unless_empty(left, right, f"{right} in {whole}")
        return _unless_empty(left, right, f"{right} not in {whole}", is_true=True)

    def _with_list(self, left: _Left, operator: str, written: Any) -> str:
        listed = written if isinstance(written, list) else [written]
        items: list[Any] = [as_text(item) for item in listed]
        if left.type in ("boolean", "array[boolean]"):
            items = [as_flag(item) for item in items]
        if operator == "all of":
            left, item = self._of_type(left, "string", "array"), self.variable("wanted")
            return (
                f"{left.exact} and all({item} in {left.exact} for {item} in {items!r})"
            )
        # An empty value is in no list.
        return f"{left.exact} {operator} {[item for item in items if item]!r}"

    def _boolean(self, written: Any, is_negated: bool = False) -> str:
        match self._converter.pieces(written, self._after_body):
            case [Value() as value]:
                read = value.required
                if value.type != "boolean":
                    read = f"from_json(str({read}))"
                return f"(not {read})" if is_negated else read
        return str(as_flag(written) != is_negated)

    def _compared_text(self, left: _Left, written: Any) -> str:
        """One `exact` makes a comparison exact, so the right side may need none."""
        text, pieces = (
            self.text(written),
            self._converter.pieces(written, self._after_body),
        )
        values = (piece for piece in pieces if isinstance(piece, Value))
        is_loose = any(self._may_be_loose(value.selector, set()) for value in values)
        return f"exact({text})" if is_loose and not left.is_loose else text

    def _of_type(self, left: _Left, *accepted: str) -> _Left:
        """Dify fails on a value of another type, and a canvas would not even be built."""
        if left.type.partition("[")[0] in ("any", *accepted):
            return left
        self._converter.note(
            "differs",
            "a test does not suit its value's type: Dify fails there, and the canvas converts the value",
        )
        read = f"str(first({left.read}, ''))" if left.nullable else f"str({left.read})"
        return left._replace(read=read, type="string", nullable=False)

    def _may_be_loose(self, selector: Selector, seen: set[Selector]) -> bool:
        """Says whether a model or a person may have written the value's text."""
        if not selector or selector in seen:
            return False
        seen.add(selector)
        context, owner = self._converter.context, selector[0]
        node = context.app.nodes.get(owner)
        if owner == "conversation":
            sources = [
                as_selector(item.get("value"))
                for assigner in context.schedule.nodes
                for item in as_objects(assigner.data.get("items"))
                if as_selector(item.get("variable_selector")) == selector[:2]
            ]
        elif node and node.type == "variable-aggregator" and selector[1] == "output":
            sources = [
                as_selector(item) for item in as_list(node.data.get("variables"))
            ]
        else:
            return (node.type if node else owner) not in _EXACT_SOURCES
        return any(self._may_be_loose(source, seen) for source in sources)


def _unless_null(left: _Left, test: str, is_true: bool = False) -> str:
    """Returns the test with a guard that gives `is_true` for null."""
    if not left.nullable:
        return test
    return (
        f"{left.read} is None or {test}"
        if is_true
        else f"{left.read} is not None and {test}"
    )


def _unless_empty(left: _Left, right: str, test: str, is_true: bool = False) -> str:
    """In Dify an empty text has nothing in it, not even another empty text."""
    tree = ast.parse(right, mode="eval").body
    if left.type.startswith("array") or (isinstance(tree, ast.Constant) and tree.value):
        return _unless_null(left, test, is_true)
    return f"not {left.exact} or {test}" if is_true else f"{left.exact} and {test}"
