"""Random graphs mean on both runtimes what the reference interpreter says they do."""

import asyncio
import re
from collections import Counter, defaultdict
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

from ..support.canvases import compiled
from ..support.random_cases import cases, seeds
from ..support.random_graphs import (
    Interpreter,
    canvas_of,
    random_flow,
    reply,
    treat_as_huge,
)
from ..support.running import import_package, write_package


class FakeModel(BaseLlm):
    world: Any

    async def generate_content_async(self, llm_request, stream=False):
        seed, timing, shown = self.world
        text = " ".join(
            part.text for content in llm_request.contents for part in content.parts
        )
        shown[self.model].append(re.findall(r"n\d+ \d+ (?:yes|no)", text))
        await asyncio.sleep(timing.choice([0, 0, 0.001, 0.005]))
        said = reply(seed, self.model, len(shown[self.model]))
        yield LlmResponse(content=Content(role="model", parts=[Part(text=said)]))


def run(runtime, root, seed, timing):
    shown = defaultdict(list)
    for agent in walk(root):
        if isinstance(agent, LlmAgent):
            agent.model = FakeModel(
                model=agent.name, world=(seed, Random(timing), shown)
            )
    result = asyncio.run(runtime(root, store=None).ainvoke("Hello"))
    return shown, dict(result.state), result.path, result.output


@pytest.mark.parametrize("seed", seeds(27, rare=[53, 78]))
def test_the_same_calls_replies_shown_state_path_and_output(tmp_path_factory, seed):
    random = Random(seed)
    check_parity(random_flow(random, random.randint(2, 8)), seed, tmp_path_factory)


@pytest.mark.parametrize("seed", range(cases(9)))
def test_also_when_laid_out_as_a_huge_graph_is(tmp_path_factory, monkeypatch, seed):
    treat_as_huge(monkeypatch, is_approximate=seed % 2)
    random = Random(seed)
    check_parity(random_flow(random, random.randint(6, 10)), seed, tmp_path_factory)


def check_parity(flow, seed, tmp_path_factory):
    meant = Interpreter(seed)
    meant.run(flow)
    package = compiled(canvas_of(flow) | {"target": "workflow"})
    root = import_package(
        write_package(package, tmp_path_factory.mktemp("graph"))
    ).root_agent
    shown, state, path, _ = on_adk = run(AdkRuntime, root, seed, timing=0)
    assert {name: [*map(set, calls)] for name, calls in shown.items()} == meant.shown
    assert (state, Counter(path)) == (
        meant.state | {"user_input": "Hello"},
        meant.calls,
    )
    assert run(Runner, root, seed, timing=1) == on_adk
    assert run(Runner, root, seed, timing=2) == on_adk
