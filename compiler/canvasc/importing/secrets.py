"""Finding the secrets in a project's settings, and putting variables in their place."""

import os
import re
from collections.abc import Callable

from ..diagnostics.secrets import find_api_keys, masked

_NAME = re.compile(
    r"(?i)key|token|secret|passw|auth|credential|cookie|(?<![a-z])(pat|pwd|pass|sig)(?![a-z])"
)
_VARIABLE = re.compile(r"\$\{\w+\}")
_SCHEME = re.compile(r"(?i)(bearer|basic|token) +")
_INSIDE = re.compile(
    r"://(?P<user>[^/@\s]+)@"
    r"|(?P<name>[\w-]{1,60})\"?\s?[=:]\s?\"?(?:(?i:bearer|basic) +)?(?P<value>[^\s&\"',;/][^\s&\"',;]*)"
    # Long, and with both letters and digits, as no word is.
    r"|(?<![\w-])(?P<random>(?=[\w-]{0,200}\d[A-Za-z]+\d)(?=[\w-]{0,200}[^\W_]{20})[\w-]+)"
)

# Takes the name that a variable should have and its value, and gives the name that it gets.
Claim = Callable[[str, str], str]


def is_secret_name(name: str) -> bool:
    return bool(_NAME.search(name)) and not re.search(
        r"(?i)(tokens|_?path|_?file|output_?key|author)$", name
    )


def variable_holding(value: str) -> str | None:
    if _VARIABLE.fullmatch(value):
        return value[2:-1]
    return next(
        (
            name
            for name, held in os.environ.items()
            if held == value and is_secret_name(name)
        ),
        None,
    )


def variable_name(*words: str) -> str:
    name = re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_")
    return name if name[:1].isalpha() else f"SECRET_{name}"


def in_setting(name: str, value: str, wanted: str, claim: Claim) -> str:
    """The value of a server's setting called `name`, with `${VARIABLE}` for each secret."""
    value = in_prose(value, wanted, claim)
    if (
        _VARIABLE.search(value)
        and not _VARIABLE.sub("", _SCHEME.sub("", value)).strip()
    ):
        return value
    if is_secret_name(name) and value:
        start = scheme.end() if (scheme := _SCHEME.match(value)) else 0
        return f"{value[:start]}${{{claim(wanted, value[start:])}}}"

    def replaced(match: re.Match[str]) -> str:
        group = str(match.lastgroup)
        before, text, after = (
            match.string[a:b]
            for a, b in (
                (match.start(), match.start(group)),
                match.span(group),
                (match.end(group), match.end()),
            )
        )
        if "${" in text:
            return match[0]
        if group == "value" and not is_secret_name(match["name"]):
            return before + _INSIDE.sub(replaced, text) + after
        return f"{before}${{{claim(wanted, text)}}}{after}"

    return _INSIDE.sub(replaced, value)


def in_prose(text: str, wanted: str, claim: Claim) -> str:
    """Only what is surely one: a known form of key, or the value of a secret's variable."""
    for name, value in os.environ.items():
        if (
            len(value) >= 12
            and value in text
            and is_secret_name(name)
            and not _VARIABLE.fullmatch(value)
        ):
            text = text.replace(value, f"${{{claim(name, value)}}}")
    for key in find_api_keys(text):
        text = text.replace(key[0], f"${{{claim(wanted, key[0])}}}")
    return text


def without_secrets(message: str) -> str:
    return masked(in_prose(message, "SECRET", lambda name, value: name))
