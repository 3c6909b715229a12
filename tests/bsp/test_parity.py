"""Random canvases, replies and delays mean the same on both targets and runtimes."""

import asyncio
import itertools
from collections import defaultdict
from random import Random
from typing import Any

import pytest
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime
from canvasc.shim.core.agent_tree import walk

from ..support.canvases import assign, canvas, compiled, edge, llm, node, record
from ..support.random_cases import seeds
from ..support.running import import_package, write_package

STEPS = """
import zlib

def look(state, history):
    return {"result": [sorted(state), zlib.crc32(repr(history).encode())]}

def pick(state, history):
    return ["first", "second", "first", "END"][zlib.crc32(repr(history).encode()) % 4]
"""


def _is_odd(id_):
    """Picks a variant without drawing a number, so that each seed keeps its shape."""
    return id_[-1] in "13579"


class Drawer:
    """Draws a valid canvas: a node reads only what has been written before it."""

    def __init__(self, random):
        self.random, self.ids, self.edges = random, itertools.count(), []

    def test(self, known):
        key = self.random.choice([*known, "user_input"])
        return f"state.get('{key}', 'no') == 'yes'"

    def draw(self, depth, known, in_loop=False):
        """Returns a node, and the keys that it may write."""
        random, id_ = self.random, f"n{next(self.ids)}"
        kinds = ["sequential", "parallel", "loop", "if", "router"]
        if depth == 0 or (depth < 3 and random.random() < 0.3):
            return self.leaf(id_, known, in_loop)
        kind, children, written = random.choice(kinds), [], []
        for _ in range(2 if kind in ("if", "router") else random.randint(1, 3)):
            before = known + written if kind in ("sequential", "loop") else known
            child, keys = self.draw(depth - 1, before, in_loop or kind == "loop")
            children.append(child)
            written += keys
        if kind == "if":
            return node(
                id_, "condition", *children, condition=self.test(known)
            ), written
        if kind == "router":
            labelled = zip(children, ("first", "second"), strict=True)
            self.edges += [edge(id_, child["id"], label) for child, label in labelled]
            return node(id_, "condition", *children, router="steps.py:pick"), written
        config = {"maxIterations": random.randint(1, 3)} if kind == "loop" else {}
        if config and random.random() < 0.5:
            config["until"] = self.test(known + written)
        if kind == "parallel" and _is_odd(id_):
            config["maxConcurrency"] = max(1, len(children) - 1)
        return node(id_, kind, *children, **config), written

    def leaf(self, id_, known, in_loop):
        random, key = self.random, f"key_{id_}"
        text = " ".join(f"{{{name}?}}" for name in known[-3:]) or "Go."
        others = ["typed", "step", "set", "exit", "noop", "jinja", "answer"]
        match random.choice(["llm"] * 5 + others):
            case "llm":
                context = random.choice(
                    ["conversation", "conversation", "previous", "request"]
                )
                tools = ["exit_loop"] if in_loop and random.random() < 0.3 else []
                return llm(id_, text, key, context=context, tools=tools), [key]
            case "jinja":
                shown = "".join(
                    f"{{{{ {name} | default('-') }}}}" for name in known[-3:]
                )
                template = {"jinja": f"{{{{ user_input | upper }}}}{shown}"}
                return node(id_, "template", template=template, outputKey=key), [key]
            case "answer":
                start = f"{{{known[-1]}?}}" if known else ""
                return node(id_, "answer", text=f"{start}{id_}."), []
            case "typed":
                return llm(id_, text, outputSchema=record(n="integer")), []
            case "step":
                return node(id_, "custom", function="steps.py:look"), []
            case "set" if _is_odd(id_):
                values = "".join(f"{name}, " for name in known[-2:])
                value = f"first({values}None, user_input.split()[0])"
                return node(id_, "custom", assign={key: f"exact({value})"}), [key]
            case "set":
                return assign(id_, **{key: text}), [key]
            case "exit":
                scope = (
                    random.choice(["loop", "loop", "workflow"])
                    if in_loop
                    else "workflow"
                )
                return node(id_, "exit", scope=scope, when=self.test(known)), []
        return node(id_, "noop"), []


class FakeModel(BaseLlm):
    """Its reply depends on the agent and the number of the call. Its delay is random."""

    world: Any

    async def generate_content_async(self, llm_request, stream=False):
        seed, timing, prompts = self.world
        contents = [content.model_dump_json() for content in llm_request.contents]
        prompts[self.model].append((llm_request.config.system_instruction, contents))
        await asyncio.sleep(timing.choice([0, 0, 0.001, 0.004]))
        number = len(prompts[self.model])
        random = Random(f"{seed} {self.model} {number}")
        parts = [
            Part(
                text=random.choice(["Yes.", "yes", "no", f"{self.model} says {number}"])
            )
        ]
        if llm_request.config.response_schema:
            parts = [Part(text=f'{{"n": {number}}}')]
        elif llm_request.tools_dict and random.random() < 0.4:
            parts.append(Part.from_function_call(name="exit_loop", args={}))
        yield LlmResponse(content=Content(role="model", parts=parts))


async def two_turns(runtime, root, seed, timing):
    prompts = defaultdict(list)
    for agent in walk(root):
        if isinstance(agent, LlmAgent):
            agent.model = FakeModel(
                model=agent.name, world=(seed, Random(timing), prompts)
            )
    runner = runtime(root, store=None)
    first = await runner.ainvoke("yes")
    second = await runner.ainvoke("Again", after=first)
    turns = [(turn.state, turn.path, turn.output) for turn in (first, second)]
    return turns, prompts


@pytest.mark.parametrize("seed", seeds(18, rare=[19, 21, 27, 45, 57]))
def test_the_same_calls_prompts_state_path_and_output(tmp_path_factory, seed):
    drawer = Drawer(Random(seed))
    root, _ = drawer.draw(3, [])
    drawn, seen = canvas(root, edges=drawer.edges), []
    for target in ("agents", "workflow"):
        package = compiled(drawn | {"target": target}, {"steps.py": STEPS})
        agent = import_package(
            write_package(package, tmp_path_factory.mktemp("parity"))
        ).root_agent
        for timing, runtime in enumerate([AdkRuntime, Runner, Runner]):
            seen.append(asyncio.run(two_turns(runtime, agent, seed, timing)))
            assert seen[-1] == seen[0], (target, runtime)
