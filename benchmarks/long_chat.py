"""Times turns 50 and 500 of a chat, generated and hand-written. Run it with `python -m`."""

import argparse
import asyncio
import gc
from contextlib import ExitStack
from itertools import product
from statistics import median

from benchmarks.production import loopback_model
from benchmarks.twins import (
    GEMINI,
    cpu_of,
    generated,
    on_adk,
    scratch_folder,
)
from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event
from google.adk.features import FeatureName, override_feature_enabled
from google.genai.types import Content, Part
from tests.support.canvases import canvas, llm

from canvasc.run import Runner

INSTRUCTION = "Answer the user."
EARLY, HISTORY, ROUNDS = 50, 10, 11
ON_ADK = "on ADK's Runner"
TWIN, FLOOR = f"hand-written, {ON_ADK}", f"no model, {ON_ADK}"


class FixedReply(BaseAgent):
    """Calls no model, and so shows what ADK's Runner and session service cost any agent."""

    async def _run_async_impl(self, ctx):
        reply = Content(role="model", parts=[Part(text="A reply. " * 40)])
        yield Event(author=self.name, invocation_id=ctx.invocation_id, content=reply)


def on_scheduler(root):
    runner, latest = Runner(root, store=None), {}

    async def take_turn(session):
        latest[session] = await runner.ainvoke("Hello", after=latest.get(session))

    return take_turn


def stored(root):
    runner = Runner(root, store=f"store-{id(root)}")
    return lambda session: runner.ainvoke("Hello", conversation=session)


def all_ways(stack):
    """Returns a function that takes a turn, by the way's name and its `history`."""
    twin = LlmAgent(name="chat", model=GEMINI, instruction=INSTRUCTION)
    ways = {
        (TWIN, None): on_adk(twin),
        (FLOOR, None): on_adk(FixedReply(name="chat")),
    }
    for target in ("agents", "workflow"):
        for history in (None, HISTORY):
            drawn = canvas(llm("chat", INSTRUCTION, history=history))
            root = stack.enter_context(generated(f"{target}{history}", drawn, target))
            ways[f"`{target}`, {ON_ADK}", history] = on_adk(root)
            ways[f"`{target}`, on the scheduler", history] = on_scheduler(root)
            ways[f"`{target}`, stored", history] = stored(root)
    return ways


def copy_sessions_lightly(is_light):
    """By default, ADK's session service makes a deep copy of all events in each turn."""
    feature = FeatureName.IN_MEMORY_SESSION_SERVICE_LIGHT_COPY
    override_feature_enabled(feature, is_light)


async def measure(ways, late):
    """Returns the median milliseconds of the turns around the two, for each way and copy."""
    times = {}
    # This only shortens the way to the turns that are timed.
    copy_sessions_lightly(True)
    for way, turn in product(ways, (EARLY, late)):
        copies = (False, True) if ON_ADK in way[0] else (False,)
        times |= {(way, is_light, turn): [] for is_light in copies}
        before = turn - 1 - ROUNDS * len(copies) // 2
        await cpu_of(ways[way], [f"to-{turn}"] * before)
        # A full collection would otherwise charge one way for the sessions of all.
        gc.collect()
        gc.freeze()
    for _ in range(ROUNDS):
        for (way, is_light, turn), taken in times.items():
            copy_sessions_lightly(is_light)
            taken.append(1000 * await cpu_of(ways[way], [f"to-{turn}"]))
    return {key: median(taken) for key, taken in times.items()}


def print_table(times, late, history):
    what, ratio = "A chat", "Ratio to hand-written (target: 0.5)"
    if history:
        what, ratio = f"With `history` {history}", "Ratio of the two (target: 1.5)"
    print(f"| {what} | Turn {EARLY}, CPU ms | Turn {late} | {ratio} |")
    print("| --- | --- | --- | --- |")
    for (way, is_light, turn), last in times.items():
        if way[1] == history and turn == late:
            name = way[0] + (", light copies" if is_light else "")
            early = times[way, is_light, EARLY]
            base = early if history else times[(TWIN, None), is_light, late]
            print(f"| {name} | {early:.1f} | {last:.1f} | {last / base:.2f} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=500)
    late = parser.parse_args().turns
    with scratch_folder(), loopback_model(), ExitStack() as stack:
        times = asyncio.run(measure(all_ways(stack), late))
    for history in (None, HISTORY):
        print_table(times, late, history)


if __name__ == "__main__":
    main()
