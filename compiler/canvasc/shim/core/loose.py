"""Reads the loose text that models and people answer in.

`"**Yes.**\\n"` means yes and `"8."` means eight. Text that has to be a number and is
not one stops the run, rather than sending it down the wrong branch.
"""

import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from .errors import Unusable
from .state import as_text

_WRAPPERS = {"**", "__", "``", '""', "''", "“”", "‘’", "„“", "«»", "「」"}
_NUMBER = re.compile(r"[+-]?(\d+(\.\d+)?|\.\d+)(?P<exponent>e[+-]?\d{1,2})?")
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def chosen(answer: str, choices: Sequence[str]) -> str | None:
    """Returns the choice that an answer means, if any. With no choices, any will do."""
    meant = (choice for choice in choices if as_case(choice) == as_case(answer))
    return next(meant, None) if choices else answer


def as_case(value: Any) -> str:
    """Returns a value as text without case, outer space, quotes, emphasis or a full stop."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "null" if value is None else as_text(value)
    start, end = 0, len(text)
    while start < end:
        first, last = text[start], text[end - 1]
        if first.isspace():
            start += 1
        elif last.isspace() or last in ".。":
            end -= 1
        elif end - start > 2 and first + last in _WRAPPERS:
            start, end = start + 1, end - 1
        else:
            break
    return unicodedata.normalize("NFC", text[start:end].casefold())


def same_text(left: Any, right: Any) -> bool:
    """Says whether two answers are the same, as a switch would see them."""
    if left is None or right is None:
        return left is right
    return as_case(left) == as_case(right)


def as_number(value: Any, name: str) -> Any:
    """Reads text as a number, and leaves other values as they are."""
    if not isinstance(value, str):
        return value
    if (number := number_in(value)) is None:
        raise Unusable(f"`{name}` should be a number, but it is {value!r}")
    return number


def compare(
    left: Any, symbol: str, right: Any, names: tuple[str, str], loose: bool = False
) -> bool:
    """Compares two values whose types are not known until the workflow runs."""
    if is_number(left) or is_number(right):
        left, right = as_number(left, names[0]), as_number(right, names[1])
    elif symbol in ("==", "!="):
        if loose:
            return same_text(left, right) == (symbol == "==")
    elif isinstance(left, str) and isinstance(right, str):
        # As text, "9" would be greater than "10".
        numbers = number_in(left), number_in(right)
        if None not in numbers:
            left, right = numbers
    if symbol not in ("==", "!="):
        left, right = not_none(left, names[0]), not_none(right, names[1])
    return bool(_OPERATORS[symbol](left, right))


def among(value: Any, choices: Any) -> bool:
    """Tests `value in choices`, where the items of a list are matched loosely."""
    if isinstance(choices, str):
        return value in choices
    return any(same_text(value, choice) for choice in choices)


def not_none(value: Any, name: str) -> Any:
    """Returns the value, for a place in an expression where None cannot be used."""
    if value is None:
        raise Unusable(
            f"`{name}` is not set, or is null, and cannot be used like this. "
            f"Test `{name} is not None` first."
        )
    return value


def is_in(value: Any, whole: Any, name: str, loose: bool) -> bool:
    """Tests `value in whole`. The value may be None only if that is a list or an object."""
    if isinstance(whole, str):
        not_none(value, name)
    return among(value, whole) if loose else value in whole


def no_case_for(value: Any, name: str, cases: list[str]) -> Unusable:
    listed = ", ".join(map(repr, cases))
    return Unusable(f"`{name}` is {value!r}, which is none of the cases {listed}")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def number_in(text: str) -> int | float | None:
    if not (match := _NUMBER.fullmatch(as_case(text))):
        return None
    return float(match[0]) if "." in match[0] or match["exponent"] else int(match[0])


# Such a word before a signal, or such a continuation after it, makes it a mere mention.
_PROMISE = re.compile(
    r"(?i)\b(say|reply|respond|write|send|not|until|when|before|if)\b"
)
_GOES_ON = re.compile(
    r"""["'`*>\]]* ?(\?|(is|yet|when|once|only|if|after|until|means)\b)"""
)


def declares(text: str, signal: str) -> bool:
    """Says whether the text gives the signal, and does not only ask about it or promise it."""
    word = re.escape(signal).replace("_", r"\\?_")
    for clause in re.findall(r"[^\n.,;!]+" if signal.isidentifier() else r".+", text):
        before, *after = re.split(rf"(?<![^\W_]){word}(?![^\W_])", clause, maxsplit=1)
        if after and not _PROMISE.search(before) and not _GOES_ON.match(after[0]):
            return True
    return False
