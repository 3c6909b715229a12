"""Random canvases with tools, delegation, nesting, people and teams mean the same everywhere."""

import asyncio
import json
from collections import Counter
from random import Random
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

from canvasc.bsp import Store
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime
from canvasc.run.package.agents import agents_used_by

from ..support.canvases import (
    canvas,
    compiled,
    each,
    hub,
    human,
    llm,
    node,
    plan,
    record,
    roleplay,
    seq,
    subflow,
    workforce,
)
from ..support.random_cases import seeds
from ..support.running import import_package, write_package
from .test_parity import STEPS, Drawer

RARE_SEEDS = [5, 7, 10, 20, 24, 26, 27, 30, 33, 34, 35, 36, 37, 39]
TOOLS = """
from google.adk.tools import LongRunningFunctionTool

def pay(text: str, tool_context):
    key = f"paid_{tool_context.agent_name}"
    tool_context.state[key] = [*tool_context.state.get(key, []), text]
    return "paid"

def show(text: str, tool_context):
    tool_context.actions.skip_summarization = True
    return "shown"

def open_ticket(text: str):
    return "pending"

ticket = LongRunningFunctionTool(open_ticket)

def note(text: str, tool_context):
    tool_context.state[f"note_{tool_context.agent_name}"] = text
    return len(text)

def count_messages(callback_context, llm_request):
    llm_request.append_instructions([f"There are {len(llm_request.contents)} messages."])
"""


class WorkingDrawer(Drawer):
    def __init__(self, random, port, for_agents):
        super().__init__(random)
        self.others, self.files = [], {"steps.py": STEPS, "tools.py": TOOLS}
        self.server = {
            "url": f"http://127.0.0.1:{port}/mcp",
            "headers": {"Authorization": "${TEST_TOKEN}"},
        }
        self.for_agents, self.is_sealed = for_agents, False

    def canvas(self, depth):
        root = seq(self.draw(depth, [])[0], id_=f"n{next(self.ids)}")
        return canvas(
            root,
            *self.others,
            edges=self.edges,
            mcpServers={"s": self.server},
            knowledge={"code": {"files": "tools.py"}},
        )

    def isolated(self, known):
        was_sealed, self.is_sealed = self.is_sealed, True
        inner = self.draw(self.random.choice([0, 0, 1]), known)[0]
        self.is_sealed = was_sealed
        return inner

    def clerk(self, id_, text):
        may_wait = not (self.for_agents or self.is_sealed)
        confirm = ["pay"] if may_wait else []
        return llm(
            id_, text, tools=["tools.py:pay"], confirm=confirm, outputs=[f"paid_{id_}"]
        )

    def leaf(self, id_, known, in_loop):
        random, key = self.random, f"key_{id_}"
        text = " ".join(f"{{{name}?}}" for name in known[-3:]) or "Go."
        kinds = ["plain"] * 3 + [
            "tools",
            "mcp",
            "helper",
            "handoff",
            "stay",
            "stay",
            "auto",
            "schema",
            "retrieve",
        ]
        if not self.for_agents:
            kinds += [
                "map",
                "map",
                "subflow",
                "team",
                "hub",
                "hub",
                "roleplay",
                "workforce",
            ]
            if not self.is_sealed:
                kinds += ["human", "approval", "ticket"] * 3
        match random.choice(
            kinds if len(self.others) + len(self.files) < 7 else kinds[:5]
        ):
            case "tools":
                tools, callbacks = (
                    ["tools.py:note", "tools.py:show", "load_memory"],
                    {"beforeModel": "tools.py:count_messages"},
                )
                return llm(
                    id_,
                    text,
                    key,
                    tools=tools,
                    callbacks=callbacks,
                    outputs=[f"note_{id_}"],
                ), [key, f"note_{id_}"]
            case "mcp":
                return llm(id_, text, key, tools=["mcp:s/credentials"]), [key]
            case "schema":
                return llm(
                    id_, text, tools=["load_memory"], outputSchema=record(n="integer")
                ), []
            case "retrieve":
                query = f"{text} return text"
                return node(id_, "retrieve", from_="code", query=query, topK=1), []
            case "auto":
                return llm(id_, text, key, context="auto"), [key]
            case "helper":
                self.others.append(llm(f"{id_}_helper", text, key))
                return llm(id_, text, tools=[f"agent:{id_}_helper"]), [key]
            case "team":
                self.others.append(team := seq(self.isolated(known), id_=f"{id_}_team"))
                return llm(id_, text, key, tools=[f"agent:{team['id']}"]), [key]
            case "handoff":
                target, written = self.draw(random.choice([0, 1]), known, in_loop)
                self.others.append(target)
                return llm(id_, text, key, subAgents=[target["id"]]), [key, *written]
            case "stay":
                staff = [self.clerk(f"{id_}_{n}", text) for n in "ab"]
                staff.append(seq(llm(f"{id_}_c", text), id_=f"{id_}_steps"))
                self.others += staff
                names = [member["id"] for member in staff]
                return llm(id_, text, key, subAgents=names, handoff="stay"), [key]
            case "approval":
                return self.clerk(id_, text), []
            case "ticket":
                return llm(id_, text, key, tools=["tools.py:ticket"]), [key]
            case "map":
                over = json.dumps(["yes", "no", "yes"][: random.randint(0, 3)])
                return each(
                    over,
                    self.isolated([*known, "item"]),
                    id_=id_,
                    maxConcurrency=2,
                    index="at",
                    flatten=True,
                    onError="null",
                    outputKey=key,
                ), []
            case "subflow":
                inner = WorkingDrawer(random, 0, for_agents=True)
                inner.ids, inner.server = self.ids, self.server
                self.files[f"{id_}.json"] = inner.canvas(random.choice([0, 1]))
                return subflow(id_, f"{id_}.json", outputKey=key), [key]
            case "roleplay":
                return roleplay(
                    id_, task=text, maxTurns=2, planTask=True, outputKey=key
                ), [key]
            case "workforce":
                worker = seq(self.isolated(known), id_=f"{id_}_worker")
                return workforce(worker, id_=id_, task=text, outputKey=key), [key]
            case "hub":
                guest, keys = self.draw(random.choice([0, 1]), known)
                change = {random.choice(["add", "remove"]): f"{id_}_guest"}
                children = [llm(f"{id_}_host", text), seq(guest, id_=f"{id_}_guest")]
                children.insert(
                    random.randrange(3), node(f"{id_}_door", "membership", **change)
                )
                said = random.choice([key, None])
                return hub(
                    *children, id_=id_, rounds=2, announcement=text, outputKey=said
                ), keys
            case "human":
                return human(id_, text, key, choices=["yes", "no"]), [key]
        drawn, written = super().leaf(id_, known, in_loop)
        if (
            self.is_sealed
            and drawn["data"].get("config", {}).get("scope") == "workflow"
        ):
            return llm(id_, text), []
        return drawn, written


ALWAYS_CALL, CALL_FIRST = "Always call a tool.", "Call a tool first."


def is_told_to_call(request):
    instruction = request.config.system_instruction or ""
    parts = (part for content in request.contents for part in content.parts)
    has_called = any(part.function_call for part in parts)
    return ALWAYS_CALL in instruction or (CALL_FIRST in instruction and not has_called)


class FakeModel(BaseLlm):
    """Its reply depends on all that it is shown, and on nothing else."""

    world: Any

    async def generate_content_async(self, llm_request, stream=False):
        timing, prompts = self.world
        no_ids = {
            "parts": {"__all__": {"function_call": {"id"}, "function_response": {"id"}}}
        }
        contents = [
            content.model_dump_json(exclude=no_ids) for content in llm_request.contents
        ]
        prompt = repr([self.model, llm_request.config.system_instruction, contents])
        prompts[prompt] += 1
        await asyncio.sleep(timing.choice([0, 0, 0.001, 0.004]))
        random = Random(prompt)
        part = Part(text=random.choice(["Yes.", "no", f"says {random.random()}"]))
        beside = []
        tools = sorted(llm_request.tools_dict.keys() - {"set_model_response"})
        if tools and (random.random() < 0.5 or is_told_to_call(llm_request)):
            tool = llm_request.tools_dict[random.choice(tools)]
            targets = list(getattr(tool, "canvasc_identity", "?"))
            arguments = {
                "text": "a note",
                "query": "yes",
                "request": "Help",
                "agent_name": random.choice(targets),
            }
            part = Part.from_function_call(
                name=tool.name, args={} if tool.name == "credentials" else arguments
            )
            beside = random.choice([[], [], [Part(text="One moment.")]])
            if tool.name == "pay" and random.random() < 0.3:
                beside.append(part.model_copy(deep=True))
        elif (
            self.model.endswith(("_planner", "_coordinator"))
            and llm_request.config.response_schema
        ):
            worker = f"{self.model.rpartition('_')[0]}_worker"
            planned = plan(x=worker, y=worker, z=f"{worker} x")
            part = Part(text=json.dumps(planned | {"worker": worker}))
        elif (
            llm_request.config.response_schema
            or "set_model_response" in llm_request.tools_dict
        ):
            part = Part(text=f'{{"n": {random.randrange(99)}}}')
        yield LlmResponse(content=Content(role="model", parts=[*beside, part]))


async def two_turns(runtime, root, store, timing):
    prompts, turns, last = Counter(), [], None
    for agent in agents_used_by(root):
        if isinstance(agent, LlmAgent):
            agent.model = FakeModel(model=agent.name, world=(Random(timing), prompts))
    runner = runtime(root, store=store)
    for message in ("yes", "Again"):
        last = await runner.ainvoke(message, after=last)
        while last.questions:
            turns.append([question[1:] for question in last.questions])
            last = await runner.aresume(
                last.run_id, answer=["yes", "no"][len(turns) % 2]
            )
        turns.append((last.state, last.path, last.output))
    return turns, prompts


def test_the_same_calls_prompts_questions_state_path_and_output(
    tmp_path_factory, mcp_port, monkeypatch
):
    monkeypatch.setenv("TEST_TOKEN", "hunter2")
    store = Store(tmp_path_factory.mktemp("store"))

    for seed in seeds(4, RARE_SEEDS):
        drawer = WorkingDrawer(Random(seed), mcp_port, for_agents=seed % 3 == 0)
        drawn, seen = drawer.canvas(2), []
        for target in ["workflow", "agents"][: 1 + drawer.for_agents]:
            package = compiled(drawn | {"target": target}, drawer.files)
            root = import_package(
                write_package(package, tmp_path_factory.mktemp("parity"))
            ).root_agent
            for runtime in (AdkRuntime, Runner):
                seen.append(asyncio.run(two_turns(runtime, root, store, len(seen))))
                assert seen[-1] == seen[0], (seed, target, runtime)
