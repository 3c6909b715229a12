"""Running canvasc as a process of its own, as `run` takes over its standard output."""

import json
import subprocess
import sys
from pathlib import Path

CANVASC = [sys.executable, "-m", "canvasc"]


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def call(*words, input_="", **options):
    command = [*CANVASC, *words]
    done = subprocess.run(
        command, input=input_, capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr
    return done


def document(*words, **options):
    done = call(*words, "--json", **options)
    result = json.loads(done.stdout)
    status = {"failed": 1, "waiting": 3}.get(result.get("status"), 0)
    assert done.returncode == (0 if words[0] == "runs" else status)
    return result
