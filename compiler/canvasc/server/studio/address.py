"""Gives a canvas's studio the port and the token that it had last time.

A page that is still open then works again after a restart. A token is only ever used with
the port that it was made for, and is dropped once another program is found on that port.
"""

import re
import secrets
import socket
import sqlite3
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ...bsp.locks import try_lock
from ...service.files import describe_os_error
from ..listening import listener_on
from .documents import Refused
from .private_folder import PrivateFolder, key_of

_HOST = "127.0.0.1"
_RECORD = re.compile(r"([1-9]\d{0,4}) ([\w-]{32})\n", re.ASCII)


class Address(NamedTuple):
    listener: socket.socket
    token: str
    # This says why the address is not the last one, or will not be the next one.
    warning: str = ""

    @property
    def port(self) -> int:
        return int(self.listener.getsockname()[1])


def take_address(
    canvas: Path, folder: PrivateFolder, port: int, held: ExitStack
) -> Address:
    """Listens on `port`, or for 0 on the last one or a free one. Raises OSError if it cannot.

    Until `held` is closed, a second studio of this canvas leaves the record alone.
    """
    name = f"{key_of(canvas)}.address"
    try:
        if not held.enter_context(try_lock(folder.prepared(), name)):
            raise Refused("another studio has this canvas open")
        record = _RECORD.fullmatch(folder.read(name))
    except (Refused, OSError, sqlite3.Error) as error:
        return _new_address(port, _temporary_because(error))
    warning = ""
    if record and int(record[1]) < 2**16 and port in (0, int(record[1])):
        try:
            return Address(listener_on(_HOST, int(record[1])), record[2])
        except OSError:
            # A reload of the page may have given the token to whatever listens there.
            with suppress(OSError):
                folder.write(name, "")
            warning = f"port {record[1]} is taken now, so the address is a new one"
    address = _new_address(port, warning)
    try:
        folder.write(name, f"{address.port} {address.token}\n")
    except OSError as error:
        return address._replace(warning=_temporary_because(error))
    return address


def _new_address(port: int, warning: str) -> Address:
    return Address(listener_on(_HOST, port), secrets.token_urlsafe(24), warning)


def _temporary_because(error: Exception) -> str:
    cause = describe_os_error(error) if isinstance(error, OSError) else error
    return f"this address will not outlast a restart: {cause}"
