"""Times a switch to a fallback, in a new process for each run.

The tests' loopback server refuses the first model. Times are from that request's arrival:
until the fallback is asked, and until its answer is in and the next node asks its model.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.canvases import canvas, llm, seq
from tests.support.model_server import ModelServer, Reply

RUNS = 3
PAIRS = [
    ("gemini-3.5-flash", "gemini-2.5-flash"),
    ("gemini-3.5-flash", "openai/gpt-5"),
    ("gemini-3.5-flash", "anthropic/claude-haiku-4-5"),
    ("openai/gpt-5", "gemini-3.5-flash"),
]


def seconds_after_refusal(server: ModelServer, folder: Path) -> tuple[float, float]:
    server.reset()
    server.script(a=Reply(status=503))
    command = [sys.executable, "-m", "chain", "Hello"]
    environment = os.environ | server.environment()
    subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True
    )
    refused, fallback, next_node = server.calls
    return fallback.came_at - refused.came_at, next_node.came_at - refused.came_at


def main() -> None:
    print("| First model | Fallback | It is asked | The next node asks |")
    print("| --- | --- | --- | --- |")
    with ModelServer() as server, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for first, second in PAIRS:
            config = {"model": first, "fallbacks": [{"model": second}]}
            drawn = canvas(seq(llm("a"), llm("b"), modelConfig=config), name="chain")
            (folder / "chain.json").write_text(json.dumps(drawn))
            build = [sys.executable, "-m", "canvasc", "build", "chain.json", "-o", "."]
            subprocess.run(build, cwd=folder, check=True, capture_output=True)
            times = [seconds_after_refusal(server, folder) for _ in range(RUNS)]
            asked, went_on = map(statistics.median, zip(*times))
            print(f"| {first} | {second} | {asked:.2f} s | {went_on:.2f} s |")
        server.shutdown()


if __name__ == "__main__":
    main()
