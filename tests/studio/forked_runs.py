"""Has a studio fork the processes of its runs, since each would import ADK for seconds.

The browser's tests use this. Those of the server start the processes as the studio does.
"""

import asyncio
import json
import os
import signal
import socket
import sys

from canvasc.server.studio import processes, run_process


class ForkedProcess:
    """It has what the studio uses of an asyncio process."""

    returncode = None

    def __init__(self, stdin, stdout, unused):
        self.stdin, self.stdout, self._unused = stdin, stdout, unused

    async def wait(self):
        return "unknown"


def fork_runs():
    """Is called before the studio starts, while its process still has only one thread."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not os.fork():
        ours.close()
        _fork_on_request(theirs)
    theirs.close()

    async def new_process(*arguments):
        (stdin, its_stdin), (stdout, its_stdout) = (socket.socketpair() for _ in "12")
        with its_stdin, its_stdout:
            streams = [its_stdin.fileno(), its_stdout.fileno()]
            socket.send_fds(ours, [json.dumps(arguments).encode()], streams)
        _, writer = await asyncio.open_connection(sock=stdin)
        reader, unused = await asyncio.open_connection(sock=stdout, limit=1 << 28)
        process = ForkedProcess(writer, reader, unused)
        processes._processes.add(process)
        return process

    processes._new_process = new_process


def _fork_on_request(requests):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        arguments, streams, *_ = socket.recv_fds(requests, 10_000, 2)
        if not arguments:
            os._exit(0)
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.setsid()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            sys.argv = ["run_process", *json.loads(arguments)]
            try:
                run_process.main()
            finally:
                os._exit(0)
        for stream in streams:
            os.close(stream)
