"""The secrets in the environment. A provider's error, or a step's, may quote one."""

import os
import re
from collections.abc import Iterable
from typing import Any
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


def is_for_secret(setting: str) -> bool:
    """Of a header, or of a variable that a server is given."""
    name = setting.replace("-", "_")
    return bool(_SECRET_NAME.search(name)) or name.lower().endswith("authorization")


def without_secrets(data: Any, secrets: dict[str, str]) -> Any:
    """Text, or JSON data."""
    if isinstance(data, dict):
        return {
            without_secrets(key, secrets): without_secrets(item, secrets)
            for key, item in data.items()
        }
    if isinstance(data, list):
        return [without_secrets(item, secrets) for item in data]
    for form, name in secrets.items() if isinstance(data, str) else ():
        data = data.replace(form, f"${{{name}}}")
    return data


def _is_field(name: str, value: str) -> bool:
    """Such as `SORT_KEY=created_at`."""
    is_any_key = re.fullmatch(r"(?i)(?!.*(API|SECRET|ACCESS|PRIVATE)).*KEY", name)
    return bool(is_any_key and re.fullmatch(r"[a-z_.]{1,24}", value))


def _is_ordinary(value: str) -> bool:
    """A word, such as a test database's `password`, or the path of a key's file."""
    is_word = value.isalpha() and value.islower() and len(value) < 16
    return len(value) < _SHORTEST or is_word or os.path.isfile(value)
