"""Replaces secrets by their patterns alone, where a false alarm does no harm.

A setting reads environment variables, so replacing a value that was no secret does no harm
there, and doubtful values are replaced too. Prose reads none, so it loses only sure secrets.
"""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ...compiler.diagnostics.located import masked
from ...shim.core.secret_detection import (
    AUTH_SCHEME,
    NAMED_FORMS,
    SURE_FORMS,
    find_api_keys,
    find_form,
    is_secret,
    is_secret_name,
)

_VARIABLE = re.compile(r"(\$\{\w+\})")
_SURE = (*SURE_FORMS, r"[?&](?:code|sid|session)=([^\s&#\"'`]*[^\s&#\"'`.,)])")
# These are too doubtful for `check` to refuse, but a variable in their place does no harm.
_LIKELY = (
    r"(?<![^\s=\"'])(?!(?:npm|jsr|github|mailto):)[\w.-]{1,60}:(?!//)([^\s\"]{1,300})@(?!sha256:)",
    r"(?<![\w/@-])(?P<name>[\w-]{1,60}):(?!//)([^\s&\"',;]+)",
    r"(?<!\S)-p(?![\d:.]+(?!\S)|(?:ort|ath|rofile|roject|roxy|refix|retty|lugin)\b)([^\s=]\S*)",
    r"\b(?i:bearer) +([^\s\"',;]+)",
    r"://\S{1,300}?[/=]((?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}))",
    # No word is this long and mixes letters with digits.
    r"(?<![\w-])(?<!sha256:)(?<!\$\{)((?=[\w-]{0,200}\d[A-Za-z]+\d)(?=[\w-]{0,200}[^\W_]{20})[\w-]+)",
)
# In an agent's settings, `count_key=count` names a key of the state, and is no secret.
_STATE_KEY = re.compile(r"(?!.*(api|secret|access|private|auth))\w*key=[a-z_:]{1,30}")
# A value with more words than this is taken for prose, such as an instruction.
_MOST_WORDS_IN_A_SETTING = 6

# This takes the name that a variable should have and the secret, and returns the name that it gets.
VariableNamer = Callable[[str, str], str]


def as_wanted(wanted: str, secret: str) -> str:
    """This `VariableNamer` remembers nothing. It serves text that only has to lose its secrets."""
    return wanted


def variable_name(*words: str) -> str:
    """Joins words into the name of an environment variable."""
    name = re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_")
    return name if name[:1].isalpha() else f"SECRET_{name}"


def environment_name(name: str) -> str:
    """Returns the variable for a name that may be in camel case, as `API_KEY` is for `apiKey`."""
    return variable_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))


def variable_holding(secret: str) -> str | None:
    """Returns the environment variable that a secret came from, if there is one."""
    if _VARIABLE.fullmatch(secret):
        return secret[2:-1]
    return next((name for name, value in _secret_variables() if value == secret), None)


def has_unset_variable(text: str) -> bool:
    """Tells whether the source has put the value of a secret's unset variable in this text.

    While a source's code runs, such a variable is given the value `${NAME}`.
    """
    return any(os.environ.get(use[2:-1]) == use for use in _VARIABLE.findall(text))


def replace_in_setting(name: str, value: str, wanted: str, namer: VariableNamer) -> str:
    """Replaces the sure and the likely secrets in the value of the setting called `name`.

    `wanted` is the name that their variable should have.
    """
    value = _replace_known(value, wanted, namer)
    patterns = [NAMED_FORMS[0], *_SURE, *NAMED_FORMS[1:], *_LIKELY]
    if is_secret(name, value):
        patterns.insert(0, rf"(?s)\A{AUTH_SCHEME}(.+)")
    for pattern in patterns:
        value = _replace_matches(pattern, value, partial(namer, wanted))
    return value


def replace_in_prose(text: str, wanted: str, namer: VariableNamer) -> str:
    """Replaces only sure secrets: known forms, and the values of secrets' variables."""
    text = _replace_known(text, wanted, namer)
    for pattern in _SURE:
        text = _replace_matches(pattern, text, partial(namer, wanted))
    return text


def replace_in_data(value: Any, name: str, wanted: str, namer: VariableNamer) -> Any:
    """Replaces the secrets in JSON data. All that is under a secret's name counts as one."""
    is_under_secret = is_secret_name(name)
    if isinstance(value, dict):
        return {
            key: replace_in_data(
                item, name if is_under_secret else str(key), wanted, namer
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [replace_in_data(item, name, wanted, namer) for item in value]
    if _STATE_KEY.fullmatch(f"{name}={value}"):
        return value
    text = str(value)
    if not is_under_secret and len(text.split()) > _MOST_WORDS_IN_A_SETTING:
        cleaned = replace_in_prose(text, wanted, namer)
    else:
        cleaned = replace_in_setting(name, text, wanted, namer)
    # A number or a boolean keeps its type unless it was replaced.
    return value if cleaned == text else cleaned


def without_secrets(message: str) -> str:
    """Makes an error message safe to show."""
    return masked(replace_in_prose(message, "SECRET", as_wanted))


def _secret_variables() -> list[tuple[str, str]]:
    return [(name, value) for name, value in os.environ.items() if is_secret_name(name)]


def _replace_known(text: str, wanted: str, namer: VariableNamer) -> str:
    """Replaces the secrets of the environment, and API keys in a provider's form."""
    for name, value in _secret_variables():
        # A short value could be in the text by chance.
        if len(value) >= 12 and value in text and is_secret(name, value):
            text = text.replace(value, f"${{{namer(name, value)}}}")
    for key in find_api_keys(text):
        text = text.replace(key[0], f"${{{namer(wanted, key[0])}}}")
    return text


def _replace_matches(
    pattern: str, text: str, variable_for: Callable[[str], str]
) -> str:
    """Replaces what the pattern finds, but keeps the variables that are already in it."""
    result, done = "", 0
    for start, end in find_form(pattern, text):
        result += text[done:start]
        for piece in _VARIABLE.split(text[start:end]):
            if _VARIABLE.fullmatch(piece) or not piece.strip(" :"):
                result += piece
            else:
                result += f"${{{variable_for(piece)}}}"
        done = end
    return result + text[done:]
