"""Tests a secret in a step, as an expression could read it only from the stored state."""

from .converter import Converter
from .texts import Piece
from .values import Value

# This is the Python of each test that a secret can be in, with its left and right side.
_SECRET_TESTS = {
    "empty": "not {0}",
    "not empty": "bool({0})",
    "null": "False",
    "not null": "True",
    "is": "{0} == {1}",
    "is not": "{0} not in (None, {1})",
    "contains": "bool({0}) and {1} in {0}",
    "not contains": "not {0} or {1} not in {0}",
    "start with": "bool({0}) and {0}.startswith({1})",
    "end with": "bool({0}) and {0}.endswith({1})",
}


def draw_secret_test(
    converter: Converter, value: Value, operator: str, compared: list[Piece]
) -> str:
    """Draws the step that tests the value against a text, and returns the key of its result."""
    if operator not in _SECRET_TESTS:
        converter.note("not carried over", "this test of a secret is always false")
        return "False"
    arguments: dict[str, str] = {}

    def read(piece: Piece) -> str:
        if not isinstance(piece, Value):
            return repr(piece)
        if piece.secret:
            return f"os.environ[{piece.secret!r}]"
        name = f"value_{len(arguments) + 1}"
        arguments[name] = piece.required
        return name if piece is value else f"str({name})"

    left = f"os.environ.get({value.secret!r}, '')" if value.secret else read(value)
    right = " + ".join(map(read, compared)) or "''"
    test = _SECRET_TESTS[operator].format(left, right)
    code = f"import os\n\ndef test({', '.join(arguments)}):\n    return {test}\n"
    key = converter.new_key("holds")
    config = {
        "function": converter.steps.function(f"{converter.node.title} test", code),
        "arguments": arguments,
        "outputKey": key,
    }
    converter.add("custom", config, f"Test for {converter.node.title}")
    return key
