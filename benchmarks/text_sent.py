"""Counts the text sent by nodes that quote earlier replies. Run it with `python -m`."""

import asyncio
import os
import random
import string

from benchmarks.twins import GEMINI, generated, on_adk, scratch_folder
from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from tests.support.canvases import canvas, llm, par, seq
from tests.support.model_server import ModelServer

SIZES = (500, 1000, 3000, 10_000)
# Each node has a name, an instruction and an output key.
SEARCHES = [
    ("WebSearch", "Search the web for relevant information", "web_results"),
    ("DBSearch", "Search the database for relevant records", "db_results"),
]
SYNTHESIZER = (
    "Synthesizer",
    "Combine {web_results} and {db_results} into a comprehensive summary",
    None,
)
CHAIN = [("n0", "Write a draft.", "k0")] + [
    (f"n{n}", f"Improve this: {{k{n - 1}}}", f"k{n}") for n in range(1, 6)
]


def agent(name, instruction, key):
    return LlmAgent(name=name, model=GEMINI, instruction=instruction, output_key=key)


def research():
    searches = ParallelAgent(name="fan", sub_agents=[agent(*n) for n in SEARCHES])
    twin = SequentialAgent(name="main", sub_agents=[searches, agent(*SYNTHESIZER)])
    return canvas(seq(par(*(llm(*n) for n in SEARCHES)), llm(*SYNTHESIZER))), twin


def chain(**config):
    twin = SequentialAgent(name="main", sub_agents=[agent(*n) for n in CHAIN])
    return canvas(seq(*(llm(*n, **config) for n in CHAIN))), twin


def characters_sent(server, root, size, counted):
    """Runs a turn with replies of this size, and counts the text of the last few calls."""
    server.reset()
    for name, _, _ in (*SEARCHES, SYNTHESIZER, *CHAIN):
        letters = random.Random(name).choices(string.ascii_lowercase + "     ", k=size)
        server.script(**{name: "".join(letters)})
    asyncio.run(on_adk(root)("session"))
    calls = server.calls[-counted:]
    return sum(len(call.system) + sum(map(len, call.messages)) for call in calls)


def print_table(server):
    os.environ.update(server.environment())
    rows = {
        "A node that combines two replies (target: 0.55)": (research(), 1),
        "A chain of 6, each quoting the one before": (chain(), 6),
        'The same with `"context": "request"`': (chain(context="request"), 6),
    }
    sizes = " | ".join(f"{size:,}" for size in SIZES)
    print(f"| Characters sent / hand-written, for replies of | {sizes} |")
    print("| --- " * (1 + len(SIZES)) + "|")
    for number, (name, ((drawn, twin), counted)) in enumerate(rows.items()):
        cells = []
        with generated(f"quoting{number}", drawn) as root:
            for size in SIZES:
                ours = characters_sent(server, root, size, counted)
                theirs = characters_sent(server, twin, size, counted)
                cells.append(f"{ours:,} / {theirs:,} = {ours / theirs:.2f}")
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    with scratch_folder():
        print_table(ModelServer())


if __name__ == "__main__":
    main()
