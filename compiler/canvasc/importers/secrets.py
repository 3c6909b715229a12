"""Finding the secrets in a project's settings, and putting variables in their place.

A setting reads variables, so there a doubtful value is taken for a secret. Prose does not.
"""

import os
import re
from collections.abc import Callable
from functools import partial

from ..compiler.diagnostics.located import masked
from ..shim.core.secret_detection import (
    AUTH_SCHEME,
    NAMED_FORMS,
    SURE_FORMS,
    find_api_keys,
    find_form,
    is_secret,
    is_secret_name,
)

_VARIABLE = re.compile(r"(\$\{\w+\})")
_IN_PROSE = (*SURE_FORMS, r"[?&](?:code|sid|session)=([^\s&#\"'`]*[^\s&#\"'`.,)])")
# These are too doubtful for `check` to refuse, but a variable in their place does no harm.
_LIKELY = (
    r"(?<![^\s=\"'])(?!(?:npm|jsr|github|mailto):)[\w.-]{1,60}:(?!//)([^\s\"]{1,300})@(?!sha256:)",
    r"(?<![\w/@-])(?P<name>[\w-]{1,60}):(?!//)([^\s&\"',;]+)",
    r"(?<!\S)-p(?![\d:.]+(?!\S)|(?:ort|ath|rofile|roject|roxy|refix|retty|lugin)\b)([^\s=]\S*)",
    r"\b(?i:bearer) +([^\s\"',;]+)",
    r"://\S{1,300}?[/=]((?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}))",
    # Long, and with both letters and digits, as no word is.
    r"(?<![\w-])(?<!sha256:)(?<!\$\{)((?=[\w-]{0,200}\d[A-Za-z]+\d)(?=[\w-]{0,200}[^\W_]{20})[\w-]+)",
)

# Takes the name that a variable should have and its value, and gives the name that it gets.
Claim = Callable[[str, str], str]


def variable_holding(value: str) -> str | None:
    if _VARIABLE.fullmatch(value):
        return value[2:-1]
    return next((name for name, held in _secret_variables() if held == value), None)


def variable_name(*words: str) -> str:
    name = re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_")
    return name if name[:1].isalpha() else f"SECRET_{name}"


def in_setting(name: str, value: str, wanted: str, claim: Claim) -> str:
    """The value of a setting called `name`, with `${VARIABLE}` for each secret."""
    value = _known(value, wanted, claim)
    patterns = [NAMED_FORMS[0], *_IN_PROSE, *NAMED_FORMS[1:], *_LIKELY]
    if is_secret(name, value):
        patterns.insert(0, rf"(?s)\A{AUTH_SCHEME}(.+)")
    for pattern in patterns:
        value = _replaced(pattern, value, partial(claim, wanted))
    return value


def in_prose(text: str, wanted: str, claim: Claim) -> str:
    """Only what is surely one: a known form, or the value of a secret's variable."""
    text = _known(text, wanted, claim)
    for pattern in _IN_PROSE:
        text = _replaced(pattern, text, partial(claim, wanted))
    return text


def has_stand_in(text: str) -> bool:
    """Whether the project has put a secret's variable, which was not set, in this text."""
    return any(os.environ.get(one[2:-1]) == one for one in _VARIABLE.findall(text))


def unclaimed(wanted: str, value: str) -> str:
    """A `Claim` for text that only has to be rid of its secrets."""
    return wanted


def without_secrets(message: str) -> str:
    return masked(in_prose(message, "SECRET", unclaimed))


def _secret_variables() -> list[tuple[str, str]]:
    return [pair for pair in os.environ.items() if is_secret_name(pair[0])]


def _known(text: str, wanted: str, claim: Claim) -> str:
    for name, value in _secret_variables():
        if len(value) >= 12 and value in text and is_secret(name, value):
            text = text.replace(value, f"${{{claim(name, value)}}}")
    for key in find_api_keys(text):
        text = text.replace(key[0], f"${{{claim(wanted, key[0])}}}")
    return text


def _replaced(pattern: str, text: str, variable_for: Callable[[str], str]) -> str:
    result, done = "", 0
    for start, end in find_form(pattern, text):
        result += text[done:start] + "".join(
            piece
            if _VARIABLE.fullmatch(piece) or not piece.strip(" :")
            else f"${{{variable_for(piece)}}}"
            for piece in _VARIABLE.split(text[start:end])
        )
        done = end
    return result + text[done:]
