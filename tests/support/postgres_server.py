"""Runs PostgreSQL on a loopback port, with a password."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from glob import glob
from pathlib import Path

from .temporal_server import free_port

_FOLDERS = [
    str(Path(__file__).parents[2] / ".tools/postgres/bin"),
    *glob("/usr/lib/postgresql/*/bin"),
    os.environ["PATH"],
]
INITDB = shutil.which("initdb", path=os.pathsep.join(_FOLDERS))
HOW_TO_GET = "needs PostgreSQL: micromamba create -y -p .tools/postgres -c conda-forge postgresql"
PASSWORD = "pw-of-the-sessions-7f3a"
# PostgreSQL refuses to run as root.
_AS_USER = {"user": "nobody"} if os.geteuid() == 0 else {}


class PostgresServer:
    def __init__(self):
        self._programs, self._port = Path(INITDB).resolve().parent, str(free_port())
        self.uri = f"postgresql://canvasc:{PASSWORD}@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        # Only their owner can enter pytest's own temporary folders.
        self._folder = Path(tempfile.mkdtemp(prefix="canvasc-postgres-", dir="/tmp"))
        (self._folder / "password").write_text(PASSWORD)
        if _AS_USER:
            shutil.chown(self._folder, **_AS_USER)
        options = "-D data -U canvasc -A password --pwfile=password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self._programs / "initdb", *options.split()],
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **_AS_USER,
        )
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        place = ["-h", "127.0.0.1", "-p", self._port]
        self._process = subprocess.Popen(
            [self._programs / "postgres", "-D", "data", "-F", "-k", "", *place],
            cwd=self._folder,
            stderr=subprocess.DEVNULL,
            **_AS_USER,
        )
        while subprocess.call([self._programs / "pg_isready", "-q", *place]):
            assert self._process.poll() is None, "PostgreSQL did not start"
            time.sleep(0.05)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def ask(self, query):
        return subprocess.check_output(
            [self._programs / "psql", "-XAt", self.uri, "-c", query], text=True
        )
