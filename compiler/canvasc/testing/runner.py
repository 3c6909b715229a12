"""Running one scenario on the generated code, which is imported afresh for it."""

import copy
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from ..bsp import RunFailed, Store
from ..run import AnswerRefused, Runner, TurnResult
from ..run.adk.runtime import AdkRuntime
from ..run.mock.replies import tool_calls_in
from ..run.package.importing import forget_package
from ..run.package.loaded import LoadedPackage
from ..run.package.protocol import agents_used_by, turn_of
from ..run.runtime import Runtime
from ..service.scratch import ScratchFolder
from ..shim.core.threads import run_to_end
from .format import Scenario
from .target import Target
from .tool_stubs import ToolStubs
from .tracing import Trace


class ScenarioRun(NamedTuple):
    result: TurnResult
    error: str | None
    trace: Trace
    # By a scenario's field, and the name in it: how many were asked for.
    used: dict[str, Counter[str]]
    # The node that would not take its answer, and why.
    refusal: tuple[str, str] | None


def play(scenario: Scenario, target: Target, folder: Path, runtime: str) -> ScenarioRun:
    """`folder` has the target's package."""
    try:
        workflow, trace, props = (
            LoadedPackage(folder),
            Trace(target),
            ToolStubs(scenario.tool_results),
        )
        mocks = workflow.mocks(scenario.replies, scenario.mock, scenario.inputs)
        mocks.is_offline = True
        replies = (reply for some in scenario.replies.values() for reply in some)
        called = {call["tool"] for reply in replies for call in tool_calls_in(reply)}
        for agent, node in workflow.callers:
            mocks.cast(agent, node)
            props.equip(agent, called)
        workflow.cast_others(mocks)
        trace.watch(agents_used_by(workflow.root), workflow.callers)
        _without_waiting(workflow)
        answered: Counter[str] = Counter()
        with ScratchFolder() as scratch:
            kind = Runner if runtime == "bsp" else AdkRuntime
            runner = kind(workflow.root, store=Store(scratch), plugins=[trace])
            result, error, refusal = run_to_end(
                _turn(runner, scenario, trace, answered)
            )
    finally:
        forget_package(folder)
    trace.nodes.update(result.path)
    if workflow.faults_in(scenario.inputs):
        trace.nodes.clear()
    used = {"replies": mocks.calls, "toolResults": props.calls, "answers": answered}
    return ScenarioRun(result, error, trace, used, refusal)


def _without_waiting(workflow: LoadedPackage) -> None:
    """Retries come at once. A map's elements take turns, and so take the replies in order."""
    shim = turn_of(workflow.root).canvasc_protocol.removesuffix(".protocol")
    agent: Any
    for agent in agents_used_by(workflow.root):
        if type(agent).__module__ == f"{shim}.nodes.nested" and hasattr(
            agent, "max_concurrency"
        ):
            agent.max_concurrency = 1
    if retry := sys.modules.get(f"{shim}.llm.retry"):
        retry.BACK_OFF[:] = [0] * len(retry.BACK_OFF)


async def _turn(
    runner: Runtime,
    scenario: Scenario,
    trace: Trace,
    answered: Counter[str],
) -> tuple[TurnResult, str | None, tuple[str, str] | None]:
    try:
        inputs = copy.deepcopy(scenario.inputs)
        result = await runner.ainvoke(
            scenario.message, inputs=inputs, listener=trace.hear
        )
        while node := next(
            (
                q.node
                for q in result.questions
                if scenario.answers.get(q.node, ())[answered[q.node] :]
            ),
            None,
        ):
            answer = scenario.answers[node][answered[node]]
            try:
                result = await runner.aresume(
                    str(result.run_id), trace.hear, answer=answer, node=node
                )
            except AnswerRefused as refused:
                return result, None, (node, str(refused))
            finally:
                answered[node] += 1
    except RunFailed as failure:
        return failure.result, str(failure), None
    return result, None, None
