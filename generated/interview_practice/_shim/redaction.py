"""The secrets in the environment. A provider's error, or a step's, may quote one."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# Shorter values turn up in ordinary text.
_SHORTEST = 8

# The variables that a model's key has been read from, whatever they are called.
key_variables: set[str] = set()


def known_secrets(named: Iterable[str] = ()) -> dict[str, str]:
    """Each way of writing one, the longest first, with its variable."""
    forms: dict[str, str] = {}
    keys = {*named, *key_variables}
    for name, value in sorted(os.environ.items()):
        secrets = _PASSWORD_IN_URL.findall(value)
        if name in keys or (_SECRET_NAME.search(name) and not _is_field(name, value)):
            secrets.append(value.strip())
        for secret in (one for one in secrets if not _is_ordinary(one)):
            forms |= dict.fromkeys((secret, quote(secret), repr(secret)[1:-1]), name)
    return dict(sorted(forms.items(), key=lambda pair: -len(pair[0])))


def without_secrets(text: str, secrets: dict[str, str]) -> str:
    for form, name in secrets.items():
        text = text.replace(form, f"${{{name}}}")
    return text


def _is_field(name: str, value: str) -> bool:
    """Such as `SORT_KEY=created_at`."""
    is_any_key = re.fullmatch(r"(?i)(?!.*(API|SECRET|ACCESS|PRIVATE)).*KEY", name)
    return bool(is_any_key and re.fullmatch(r"[a-z_.]{1,24}", value))


def _is_ordinary(value: str) -> bool:
    """A word, such as a test database's `password`, or the path of a key's file."""
    is_word = value.isalpha() and value.islower() and len(value) < 16
    return len(value) < _SHORTEST or is_word or os.path.isfile(value)
