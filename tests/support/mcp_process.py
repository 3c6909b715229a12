"""Starts one of the MCP servers in this folder on a free port."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def serving(script, *arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    command = [
        sys.executable,
        Path(__file__).with_name(script),
        str(address[1]),
        *arguments,
    ]
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(address):
                break
            time.sleep(0.05)
        try:
            yield address[1]
        finally:
            process.kill()
