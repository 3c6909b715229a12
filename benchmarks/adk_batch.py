"""Runs a batch on a hand-written chain. Its arguments are the file and the concurrency."""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

MODEL = "gemini-3.5-flash"
# This is the twin of the canvas `chain` in production.py.
CHAIN = [
    LlmAgent(name="a", model=MODEL, instruction="Go.", output_key="x"),
    LlmAgent(name="b", model=MODEL, instruction="Improve {x}.", output_key="y"),
    LlmAgent(name="c", model=MODEL, instruction="Sum up {y}."),
]


async def main():
    runner = InMemoryRunner(SequentialAgent(name="main", sub_agents=CHAIN))
    who = {"app_name": runner.app_name, "user_id": "user"}
    slots = asyncio.Semaphore(int(sys.argv[2]))

    async def run(line):
        said = Content(role="user", parts=[Part(text=json.loads(line)["message"])])
        async with slots:
            session = await runner.session_service.create_session(**who)
            events = [
                e
                async for e in runner.run_async(
                    user_id="user", session_id=session.id, new_message=said
                )
            ]
            await runner.session_service.delete_session(**who, session_id=session.id)
        return [event for event in events if event.content][-1].content.parts[0].text

    for output in await asyncio.gather(
        *map(run, Path(sys.argv[1]).read_text().splitlines())
    ):
        print(json.dumps({"output": output}))


asyncio.run(main())
