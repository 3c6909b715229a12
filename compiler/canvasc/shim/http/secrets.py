"""Decides which of a request's `${NAME}` variables hold secrets.

A secret is taken out of the response. Any other variable, such as a base URL or a
region, has to stay in it, because later nodes work with the response.
"""

import html
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from ..core.placeholders import VARIABLE_WITH_DEFAULT
from ..core.redaction import known_secrets, spellings_of
from ..core.secret_detection import is_secret, is_secret_name
from ..core.template import Template
from .defaults import names_in

# These find `name=${NAME}` in a URL or a body, and a variable that is a URL's password.
_NAMED = re.compile(r"([\w-]+)[\"']?\s*[=:]\s*[\"']?(\$\{[^{}]*\})")
_USER_INFO = re.compile(r"://([^/?#]*)@")
# A shorter credential cannot be told from the words and numbers of a response.
_SHORTEST = 8

# This is a text of the canvas, with the name of the header or the field that it is for.
Setting = tuple[str, str]


def settings_in(data: Any, name: str = "") -> Iterator[Setting]:
    if isinstance(data, Template):
        yield name, data.text
    elif isinstance(data, str):
        yield name, data
    elif isinstance(data, Mapping):
        for key, item in data.items():
            yield from settings_in(item, key)
    elif isinstance(data, list):
        for item in data:
            yield from settings_in(item, name)


def secrets_of(
    settings: list[Setting], variables: Mapping[str, str], url: httpx.URL
) -> dict[str, str]:
    """Maps each way in which a server may write a secret to the name of its variable."""
    sent = set(names_in(_credentials_in(settings))) & variables.keys()
    for name, value in variables.items():
        # With the suffix, any value that looks generated counts, but for an ID or a path.
        if is_secret(name, value) or is_secret(f"{name}_SEARCH_KEY", value):
            sent.add(name)
    values = [(name, variables[name]) for name in sorted(sent)]
    values += [(name, html.escape(value)) for name, value in values]
    secrets = spellings_of(pair for pair in values if len(pair[1]) >= _SHORTEST)
    secrets |= known_secrets(sent)
    # httpx sends a URL's user and password in this form.
    login = f"{url.username}:{url.password}"
    for name, value in variables.items():
        if url.userinfo and (value in login or url.userinfo.decode() in value):
            secrets[b64encode(login.encode()).decode()] = name
    return secrets


def _credentials_in(settings: list[Setting]) -> Iterator[str]:
    """Yields the texts that are sent in the place of a credential."""
    for name, text in settings:
        if is_secret_name(name):
            yield text
        for label, variable in _NAMED.findall(text):
            if is_secret_name(label):
                yield variable
        # A default has a colon of its own, and may have a slash.
        for login in _USER_INFO.findall(VARIABLE_WITH_DEFAULT.sub(r"${\1}", text)):
            yield login.rpartition(":")[2]
