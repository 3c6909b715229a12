"""Takes the environment's secrets out of text, data, exceptions and ADK's log.

A provider's error, or a step's, may quote one. An error loses every secret, however
short. Data loses only those that cannot be in it by chance, as later nodes work with it.

Whoever catches a failure may print its whole chain, as `adk run` does. So each exception
in the chain is redacted, and keeps its class and its frames.
"""

import json
import logging
import os
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from .secret_detection import (
    AUTH_SCHEME,
    is_secret,
    secrets_in_prose,
    secrets_in_setting,
)

# Nothing shorter can be told from the rest of a message.
_SHORTEST = 3
# A shorter value is replaced only where it is not part of a longer word.
_LONG = 12
# A word also begins after an escape, such as `\n` or `%20`.
_WORD_START = r"(?:(?<!\w)|(?<=\\[nrt])|(?<=%\w\w))"
# The built-in exceptions print these, and do not keep them in `__dict__`.
_BUILT_IN_FIELDS = ("args", "filename", "filename2", "strerror", "msg", "text")
# These libraries log the errors of a workflow's nodes, tools and servers.
_LOGGERS = ("google_adk", "google.adk", "mcp", "LiteLLM", "asyncio")

# A model's key has been read from each of these variables, whatever it is called.
key_variables: set[str] = set()


def redacted(message: str) -> str:
    """Returns an error's message with `${NAME}` for each secret of the environment.

    Any other secret that its form gives away, such as a URL's password, becomes `***`.
    """
    secrets = spellings_of(_secrets_in_environment(()))
    message = str(without_secrets(message, secrets))
    done = len(message)
    # This starts from the end, so that each edit leaves the places of the others as they are.
    for start, end in sorted(secrets_in_prose(message), reverse=True):
        message = message[:start] + "***" + message[min(end, done) :]
        done = start
    return message


def known_secrets(named: Iterable[str] = ()) -> dict[str, str]:
    """Returns the secrets to look for in data. `named` are more variables that hold one."""
    secrets = _secrets_in_environment(named)
    return spellings_of(pair for pair in secrets if _is_distinctive(pair[1]))


def spellings_of(variables: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Maps each way in which a message may write a value to its variable's name."""
    spellings: dict[str, str] = {}
    for name, value in variables:
        raw = os.fsencode(value)
        in_urls = quote(raw), quote(raw, safe=""), quote_plus(raw)
        escaped = repr(value)[1:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]
        # pydantic's errors leave out only the middle of a long value.
        cut = f"{value[:24]}...{value[-23:]}" if len(value) > 48 else ""
        for spelling in filter(None, (value, cut, *in_urls, *escaped)):
            spellings.setdefault(spelling, name)
    return spellings


def without_secrets(data: Any, secrets: dict[str, str]) -> Any:
    """Returns text or JSON data with `${NAME}` in place of each of these spellings."""
    if isinstance(data, dict):
        return {
            without_secrets(key, secrets): without_secrets(item, secrets)
            for key, item in data.items()
        }
    if isinstance(data, list):
        return [without_secrets(item, secrets) for item in data]
    if isinstance(data, str) and (pattern := _pattern_for(data, secrets)):
        return pattern.sub(lambda found: f"${{{secrets[found[0]]}}}", data)
    return data


def variable_quoted_in(text: str, secrets: dict[str, str]) -> str | None:
    """Names the variable of the first of these spellings that the text has."""
    pattern = _pattern_for(text, secrets)
    found = pattern.search(text) if pattern else None
    return secrets[found[0]] if found else None


def _pattern_for(text: str, secrets: dict[str, str]) -> re.Pattern[str] | None:
    present = sorted((s for s in secrets if s in text), key=len, reverse=True)
    if not present:
        return None
    choices = (
        re.escape(s) if len(s) >= _LONG else rf"{_WORD_START}{re.escape(s)}(?!\w)"
        for s in present
    )
    # A name that has been put in earlier may itself be another variable's value.
    return re.compile(rf"(?<!\$\{{)(?:{'|'.join(choices)})")


def _secrets_in_environment(named: Iterable[str]) -> Iterator[tuple[str, str]]:
    keys = {*named, *key_variables}
    for name, value in sorted(os.environ.items()):
        for secret in _secrets_of(name, value.strip(), name in keys):
            yield name, secret


@lru_cache(maxsize=4096)
def _secrets_of(name: str, value: str, is_key: bool) -> list[str]:
    secrets = list(_secrets_inside(value))
    if is_key or is_secret(name, value):
        secrets += [value, re.sub(rf"\A{AUTH_SCHEME}", "", value)]
        # A variable may hold several keys, and a private key has many lines.
        parts = map(str.strip, re.split(r"[,\n]", value))
        secrets += (part for part in parts if len(part) >= _LONG)
    return [secret for secret in secrets if len(secret) >= _SHORTEST]


def _secrets_inside(value: str) -> Iterator[str]:
    """Yields the secret parts of a URL, a connection string or a JSON object."""
    for start, end in secrets_in_setting(value):
        secret = value[start:end]
        if value[:start].endswith("://"):
            secret = secret.partition(":")[2] or secret
        # In `postgres://postgres:postgres@db` it would hide the ordinary words too.
        if _is_distinctive(secret) or value.count(secret) == 1:
            yield from (secret, unquote(secret), secret.replace("\\n", "\n"))


def _is_distinctive(value: str) -> bool:
    """Says whether it is more than a number or a word, such as a test's `password`."""
    if value.isdigit():
        return len(value) >= 8
    if value.isalpha():
        return len(value) >= (16 if value.islower() else 8)
    return len(value) >= 6


def redact_error(error: BaseException) -> BaseException:
    """Redacts an exception and all that it is chained to, in place where it can.

    An exception whose text cannot be changed is replaced, so use the one that is returned.
    """
    return _redact_chain(error, {})


@contextmanager
def redacting_errors() -> Iterator[None]:
    """Lets an exception pass, but without its secrets."""
    try:
        yield
    except Exception as error:
        if (safe := redact_error(error)) is error:
            raise
        raise safe from safe.__cause__


def redact_logs() -> None:
    """Redacts the warnings and errors that ADK and its clients log from now on."""
    # A logger's filter does not see its children's records, and the handlers are the
    # application's. That leaves the factory, which all packages in a process share.
    make_record = logging.getLogRecordFactory()
    if packages := getattr(make_record, "canvasc_key_variables", None):
        packages.append(key_variables)
        return
    packages = [key_variables]

    def make_redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if str(record.name).startswith(_LOGGERS) and record.levelno >= logging.WARNING:
            key_variables.update(*packages)
            _redact_record(record)
        return record

    vars(make_redacted_record)["canvasc_key_variables"] = packages
    logging.setLogRecordFactory(make_redacted_record)


def _redact_record(record: logging.LogRecord) -> None:
    # A handler reports a message that cannot be formatted.
    with suppress(Exception):
        if (safe := redacted(message := record.getMessage())) != message:
            record.msg, record.args = safe, ()
    if record.exc_info and record.exc_info[1]:
        error = redact_error(record.exc_info[1])
        record.exc_info = type(error), error, record.exc_info[2]


def _redact_chain(
    error: BaseException, done: dict[int, BaseException]
) -> BaseException:
    if id(error) in done:
        return done[id(error)]
    done[id(error)] = error
    cause, context = error.__cause__, error.__context__
    safe = done[id(error)] = _redact_single(error, done)
    links = {
        "__traceback__": error.__traceback__,
        "__cause__": _redact_chain(cause, done) if cause is not None else None,
        "__context__": _redact_chain(context, done) if context is not None else None,
        "__suppress_context__": error.__suppress_context__,
    }
    for name, value in links.items():
        # A frozen dataclass refuses `setattr`.
        BaseException.__setattr__(safe, name, value)
    return safe


def _redact_single(
    error: BaseException, done: dict[int, BaseException]
) -> BaseException:
    if _shows_secret(error):
        for name in (*_BUILT_IN_FIELDS, *vars(error)):
            with suppress(Exception):
                value = getattr(error, name)
                if (safe := _redacted_value(value)) != value:
                    setattr(error, name, safe)
    if isinstance(error, BaseExceptionGroup):
        members = [_redact_chain(member, done) for member in error.exceptions]
        if _shows_secret(error) or members != list(error.exceptions):
            group = BaseExceptionGroup(redacted(error.message), members)
            vars(group).update(vars(error))
            return group
    return _replacement_for(error) if _shows_secret(error) else error


def _redacted_value(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_redacted_value, value))
    return redacted(value) if isinstance(value, str) else value


def _shows_secret(error: BaseException) -> bool:
    text = "".join(traceback.format_exception_only(error))
    with suppress(Exception):
        text += repr(error)
    return redacted(text) != text


def _replacement_for(error: BaseException) -> BaseException:
    """Makes an exception of the same name and, as far as Python allows, the same class."""
    kind, text = type(error), ""
    with suppress(Exception):
        text = redacted(str(error))
    members = {
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__str__": lambda self: text,
        "__repr__": BaseException.__repr__,
    }
    replacement = BaseException()
    for base in (base for base in kind.__mro__ if issubclass(base, BaseException)):
        # Some classes cannot be subclassed, or be made without their own arguments.
        with suppress(TypeError):
            subclass: Any = type(kind.__name__, (base,), members)
            replacement = subclass.__new__(subclass)
            break
    BaseException.__setattr__(replacement, "args", (text,))
    vars(replacement).update(vars(error))
    return replacement
