"""Builds the same workflows on each engine, as async functions that run them.

`shape` is "chain", "fan-out" or "loop", of `size` async steps that do nothing. Building
and compiling are not timed.
"""

import importlib
import itertools
import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from google.adk.agents import BaseAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part
from langgraph import graph as langgraph
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from pydantic_graph import GraphBuilder

from canvasc.bsp import END, START, Graph, Store
from canvasc.compiler.pipeline import compile_canvas
from canvasc.run import Runner

warnings.simplefilter("ignore", DeprecationWarning)

STEPS = """
import asyncio

async def nothing(state):
    return None

async def short(state):
    await asyncio.sleep(0.1)

async def long(state):
    await asyncio.sleep(1.0)
"""
_numbers = itertools.count()


async def nothing(state):
    return None


def node(id_, type_, children=(), **config):
    return {
        "id": id_,
        "type": type_,
        "data": {"children": list(children), "config": config},
    }


def generated(nodes, folder, inputs=(), edges=()):
    """Compiles a canvas whose root is the first node, and imports its `root_agent`."""
    canvas = {
        "name": f"bench{next(_numbers)}",
        "rootAgentId": nodes[0]["id"],
        "nodes": nodes,
    }
    canvas |= {"inputs": {key: {} for key in inputs}, "edges": list(edges)}
    read = {"steps.py": STEPS.encode()}.get
    package = compile_canvas(json.dumps(canvas).encode(), "", read).package
    for name, text in package.files.items():
        path = Path(folder, package.name, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    sys.path[:] = dict.fromkeys([*sys.path, str(folder)])
    importlib.invalidate_caches()
    return importlib.import_module(package.name).agent.root_agent


def generated_shape(shape, size, folder):
    # A canvas holds 10,000 nodes, its container included.
    ids = [f"n{i}" for i in range(1 if shape == "loop" else min(size, 9999))]
    kind = {"chain": "sequential", "fan-out": "parallel", "loop": "loop"}[shape]
    steps = [node(id_, "custom", function="steps.py:nothing") for id_ in ids]
    return generated(
        [node("main", kind, ids, maxIterations=size), *steps], folder, ["data"]
    )


def canvasc(root_agent, folder=None):
    runner = Runner(root_agent, store=folder and Store(folder))
    return lambda state: runner.ainvoke("Go", inputs=state)


def canvasc_graph(shape, size):
    graph, names = Graph(), [f"n{i}" for i in range(size)]
    if shape == "loop":

        async def again(state):
            return "n0" if state["round"] < size else END

        graph.add_node("n0", count).add_edge(START, "n0").add_dynamic_edge("n0", again)
    else:
        for name in names:
            graph.add_node(name, nothing)
        for source, target in edges(shape, names, START, END):
            graph.add_edge(source, target)
    return graph.compile().ainvoke


async def count(state):
    return {"round": state.get("round", 0) + 1}


def edges(shape, names, start, end):
    if shape == "chain":
        return list(itertools.pairwise([start, *names, end]))
    return [edge for name in names for edge in ((start, name), (name, end))]


class State(TypedDict, total=False):
    data: object
    round: int


def lang_graph(shape, size, folder=None):
    graph, names = langgraph.StateGraph(State), [f"n{i}" for i in range(size)]
    if shape == "loop":

        async def again(state):
            return "n0" if state["round"] < size else langgraph.END

        graph.add_node("n0", count).add_edge(langgraph.START, "n0")
        graph.add_conditional_edges("n0", again)
    else:
        for name in names:
            graph.add_node(name, nothing)
        for source, target in edges(shape, names, langgraph.START, langgraph.END):
            graph.add_edge(source, target)
    compiled = graph.compile()
    config = {"recursion_limit": size + 10, "configurable": {"thread_id": "1"}}

    async def run_durably(state):
        folder.mkdir(exist_ok=True)
        async with AsyncSqliteSaver.from_conn_string(str(folder / "runs.db")) as saver:
            compiled.checkpointer = saver
            # As ours does, it commits a step before it starts the next.
            await compiled.ainvoke(state, config, durability="sync")

    return run_durably if folder else lambda state: compiled.ainvoke(state, config)


@dataclass
class Counted:
    data: object
    round: int = 0


def pydantic_graph(shape, size):
    builder = GraphBuilder(state_type=Counted)

    async def again(ctx) -> bool:
        ctx.state.round += 1
        return ctx.state.round < size

    if shape == "loop":
        step = builder.step(again)
        decision = (
            builder.decision()
            .branch(builder.match(bool, matches=bool).to(step))
            .branch(builder.match(bool).to(builder.end_node))
        )
        builder.add(
            builder.edge_from(builder.start_node).to(step),
            builder.edge_from(step).to(decision),
        )
    else:
        steps = [builder.step(nothing, node_id=f"n{i}") for i in range(size)]
        if shape == "chain":
            for source, target in edges(
                shape, steps, builder.start_node, builder.end_node
            ):
                builder.add_edge(source, target)
        else:
            join = builder.join(lambda current, item: None, initial=None)
            builder.add(
                builder.edge_from(builder.start_node).to(*steps),
                builder.edge_from(*steps).to(join),
                builder.edge_from(join).to(builder.end_node),
            )
    graph = builder.build()
    return lambda state: graph.run(state=Counted(state["data"]))


class Idle(BaseAgent):
    async def _run_async_impl(self, ctx):
        yield Event(
            author=self.name, invocation_id=ctx.invocation_id, branch=ctx.branch
        )


def adk_shape(shape, size):
    """Builds the agents by hand, so that ADK is not charged for the shim."""
    if shape == "loop":
        return adk(
            LoopAgent(name="main", sub_agents=[Idle(name="n0")], max_iterations=size)
        )
    kind = SequentialAgent if shape == "chain" else ParallelAgent
    return adk(kind(name="main", sub_agents=[Idle(name=f"n{i}") for i in range(size)]))


def adk(root_agent):
    runner = InMemoryRunner(root_agent, app_name="bench")

    async def run(state):
        session = await runner.session_service.create_session(
            app_name="bench", user_id="u", state=state
        )
        message = Content(role="user", parts=[Part(text="Go")])
        async for _ in runner.run_async(
            user_id="u", session_id=session.id, new_message=message
        ):
            pass

    return run
