"""Times commands that call no model, on a canvas of OpenAI's. Run it with `python -m`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.canvases import canvas, llm, seq
from tests.support.model_server import ModelServer

ROUNDS = 5
# ADK has no mock of its own, and this is LiteLLM's.
TWIN = """
import asyncio
from google.adk.agents import LlmAgent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner

model = LiteLlm("openai/gpt-5-mini", mock_response="Hi")
runner = InMemoryRunner(LlmAgent(name="ask", model=model, instruction="Go."))
assert asyncio.run(runner.run_debug("Hello"))[-1].content.parts[0].text == "Hi"
"""
SCENARIO = {"name": "one", "message": "Hello", "replies": {"ask": ["Hi"]}}
FILES = {
    "twin.py": TWIN,
    "a.json": json.dumps(
        canvas(seq(llm("ask", modelConfig={"model": "openai/gpt-5-mini"})))
    ),
    "a.test.json": json.dumps({"scenarios": [SCENARIO | {"expect": {"output": "Hi"}}]}),
    "rows.csv": "message\nHello\n",
}
COMMANDS = {
    "Hand-written, with LiteLLM's mock": "twin.py",
    "`run --mock`": "-m canvasc run a.json Hello --mock",
    "`test`": "-m canvasc test",
    "A cached `eval`": "-m canvasc eval a.json --data rows.csv --score n=len(output)",
}


def measured(words, folder, environment):
    """Returns the process's CPU seconds, and whether it has imported LiteLLM."""
    # With this option, Python lists each module that it imports.
    command = [sys.executable, "-X", "importtime", *words.split()]
    before = os.times()
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return seconds, " litellm." in done.stderr


def main():
    samples = {title: [] for title in COMMANDS}
    with TemporaryDirectory() as folder, ModelServer() as server:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        environment = os.environ | server.environment()
        for _ in range(ROUNDS + 1):
            for title, words in COMMANDS.items():
                samples[title].append(measured(words, folder, environment))
        assert len(server.calls) == 1
        server.shutdown()
    print("| | CPU s | Ratio | Imports LiteLLM |\n| --- | --- | --- | --- |")
    theirs = None
    for title, taken in samples.items():
        times, imports = zip(*taken[1:], strict=True)
        ours = median(times)
        theirs = theirs or ours
        print(
            f"| {title} | {ours:.2f} | {ours / theirs:.2f} | {'yes' if any(imports) else 'no'} |"
        )


if __name__ == "__main__":
    main()
