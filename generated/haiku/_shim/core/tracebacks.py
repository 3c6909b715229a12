"""Takes secrets out of exceptions and out of ADK's log.

Whoever catches a failure may print its whole chain, as `adk run` does. So each exception
in the chain is redacted, and keeps its class and its frames.
"""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .redaction import key_variables, redacted

# The built-in exceptions print these, and do not keep them in `__dict__`.
_BUILT_IN_FIELDS = ("args", "filename", "filename2", "strerror", "msg", "text")
# These libraries log the errors of a workflow's nodes, tools and servers.
_LOGGERS = ("google_adk", "google.adk", "mcp", "LiteLLM", "asyncio")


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
    safe = done[id(error)] = _redact_one(error, done)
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


def _redact_one(error: BaseException, done: dict[int, BaseException]) -> BaseException:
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
    return _stand_in_for(error) if _shows_secret(error) else error


def _redacted_value(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_redacted_value, value))
    return redacted(value) if isinstance(value, str) else value


def _shows_secret(error: BaseException) -> bool:
    text = "".join(traceback.format_exception_only(error))
    with suppress(Exception):
        text += repr(error)
    return redacted(text) != text


def _stand_in_for(error: BaseException) -> BaseException:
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
    stand_in = BaseException()
    for base in (base for base in kind.__mro__ if issubclass(base, BaseException)):
        # Some classes cannot be subclassed, or be made without their own arguments.
        with suppress(TypeError):
            subclass: Any = type(kind.__name__, (base,), members)
            stand_in = subclass.__new__(subclass)
            break
    BaseException.__setattr__(stand_in, "args", (text,))
    vars(stand_in).update(vars(error))
    return stand_in
