"""Runs Temporal's development server on a loopback port."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

_TOOLS = Path(__file__).parents[2] / ".tools/temporal/bin"
BINARY = shutil.which("temporal", path=f"{_TOOLS}{os.pathsep}{os.environ['PATH']}")
HOW_TO_GET = "needs Temporal's CLI: micromamba create -y -p .tools/temporal -c conda-forge temporalio-cli"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class TemporalServer:
    def __init__(self, folder, *settings):
        self._folder, self._settings, self._port = folder, settings, free_port()
        self.address = f"127.0.0.1:{self._port}"

    def __enter__(self):
        self._process = subprocess.Popen(
            [
                *(BINARY, "server", "start-dev", "--headless", "--ip", "127.0.0.1"),
                *(
                    "--port",
                    str(self._port),
                    "--db-filename",
                    Path(self._folder, "temporal.db"),
                ),
                *(
                    "--sqlite-pragma",
                    "journal_mode=WAL",
                    "--sqlite-pragma",
                    "synchronous=OFF",
                ),
                *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
                *(f"--dynamic-config-value={setting}" for setting in self._settings),
            ],
            # The server spends less time on collecting garbage with a higher GOGC.
            env=os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": "400"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while self._process.poll() is None:
            with suppress(ConnectionError, subprocess.CalledProcessError):
                # This is far cheaper than a command that finds the port closed.
                socket.create_connection(("127.0.0.1", self._port)).close()
                self.ask("task-queue", "describe", "--task-queue", "any")
                return self
            time.sleep(0.05)
        raise RuntimeError("Temporal's server did not start")

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def ask(self, *words):
        return subprocess.check_output(
            [BINARY, *words, "--address", self.address],
            stderr=subprocess.DEVNULL,
            text=True,
        )
