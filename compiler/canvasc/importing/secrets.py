"""Finding the secrets in a project's settings, and putting variables in their place.

A setting reads variables, so there a doubtful value is taken for a secret. Prose does not.
"""

import os
import re
from collections.abc import Callable
from functools import partial

from ..diagnostics.secrets import find_api_keys, masked
from .secret_names import is_secret_name

_VARIABLE = re.compile(r"(\$\{\w+\})")
_SCHEME = r"(?i:(?:bearer|basic|token) +)?"
# In each pattern the last group is the secret. One after a `name` needs a secret's name.
_SURE = (
    # A password may hold `@` and `/`, so it ends at the last `@`. `:80/@scope` is none.
    r'://(?![^\s/@]*:\d+(?:/[^\s@]*)?/@)([^\s/:"]*:[^\s"]{0,300}|[^\s/"]{1,300})@',
    r"(?<![^\s=\"'`(])(?!(?:npm|jsr|github|mailto):)[\w.-]{1,60}:(?!//)([^\s\"]{1,300})@(?:tcp|unix)\(",
    r"[?&](?P<name>[\w-]{1,60})=([^\s&#\"'`]*[^\s&#\"'`.,)])",
    r"[?&](?:code|sid|session)=([^\s&#\"'`]*[^\s&#\"'`.,)])",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|[sr]k_live_|AKIA)[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]+)",
    r"\bBearer +((?=\S*\d)[\w.~+/=-]{15,}[\w=])",
)
_LIKELY = (
    # The whole of an argument, with any spaces in it.
    rf"(?s)\A(?P<name>[\w.-]{{1,60}})(?:=|: +){_SCHEME}(.+)",
    r"(?<![^\s=\"'])(?!(?:npm|jsr|github|mailto):)[\w.-]{1,60}:(?!//)([^\s\"]{1,300})@(?!sha256:)",
    rf"(?<![\w-])(?P<name>[\w-]{{1,60}})\\?[\"']?(?:\s*[=:]\s*| )\\?(?P<quote>[\"']){_SCHEME}(.+?)\\?(?<![^\\]\\)(?P=quote)",
    r";\s*(?P<name>[\w ]{1,60})=([^;\"']+)",
    rf"(?<![\w/@-])(?P<name>[\w-]{{1,60}})[\"']?\s?[=:]\s?(?!//){_SCHEME}([^\s&\"',;]+)",
    r"(?<!\S)(?P<name>--[\w-]{1,60}) +([^\s\"'-]\S*)",
    r"(?<!\S)-p(?![\d:.]+(?!\S)|(?:ort|ath|rofile|roject|roxy|refix|retty|lugin)\b)([^\s=]\S*)",
    r"\b(?i:bearer) +([^\s\"',;]+)",
    r"://\S{1,300}?[/=]((?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}))",
    # Long, and with both letters and digits, as no word is.
    r"(?<![\w-])(?<!sha256:)(?<!\$\{)((?=[\w-]{0,200}\d[A-Za-z]+\d)(?=[\w-]{0,200}[^\W_]{20})[\w-]+)",
)
# Such as `me:${PASSWORD}`, `{key}` in an instruction, or `true`.
_HOLDS_NONE = re.compile(
    r"(?:[\w.-]*:)?(?:\$?\{[\w:?]+\}[^\w${]*)+|(?i:true|false|none|null|bearer|basic|)"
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
    whole = [rf"(?s)\A{_SCHEME}(.+)"] * is_secret_name(name)
    for pattern in (*whole, _LIKELY[0], *_SURE, *_LIKELY[1:]):
        value = _replaced(pattern, value, partial(claim, wanted))
    return value


def in_prose(text: str, wanted: str, claim: Claim) -> str:
    """Only what is surely one: a known form, or the value of a secret's variable."""
    text = _known(text, wanted, claim)
    for pattern in _SURE:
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
    # To a shell, `PWD` is the folder.
    return [
        (name, value)
        for name, value in os.environ.items()
        if is_secret_name(name) and name not in ("PWD", "OLDPWD")
    ]


def _known(text: str, wanted: str, claim: Claim) -> str:
    for name, value in _secret_variables():
        if len(value) >= 12 and value in text and not _VARIABLE.fullmatch(value):
            text = text.replace(value, f"${{{claim(name, value)}}}")
    for key in find_api_keys(text):
        text = text.replace(key[0], f"${{{claim(wanted, key[0])}}}")
    return text


def _replaced(pattern: str, text: str, variable_for: Callable[[str], str]) -> str:
    search, result, done, at = re.compile(pattern).search, "", 0, 0
    while match := search(text, at):
        start, end = match.span(match.re.groups)
        if not is_secret_name(match.groupdict().get("name", "secret")):
            # A harmless setting's value may hold others.
            at = match.end("name")
            continue
        if not _HOLDS_NONE.fullmatch(secret := text[start:end]):
            result += text[done:start] + "".join(
                piece
                if _VARIABLE.fullmatch(piece) or not piece.strip(" :")
                else f"${{{variable_for(piece)}}}"
                for piece in _VARIABLE.split(secret)
            )
            done = end
        at = end
    return result + text[done:]
