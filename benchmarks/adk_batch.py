"""Runs a batch on a hand-written chain. It takes the file, the concurrency and the length."""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

CHAIN = [
    LlmAgent(
        name=f"n{n}",
        model="gemini-3.5-flash",
        instruction=f"Improve {{k{n - 1}}}." if n else "Go.",
        output_key=f"k{n}",
    )
    for n in range(int(sys.argv[3]))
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
