"""Runs one scenario on the generated code.

The package is imported for each scenario, because the user's modules may keep state.
"""

import copy
from collections import Counter
from contextvars import copy_context
from pathlib import Path
from typing import NamedTuple

from google.adk.agents import BaseAgent

from ..bsp import RunFailed, Store
from ..run import AnswerRefused, Runner, TurnResult
from ..run.adk.runtime import AdkRuntime
from ..run.adk_compat import copy_with
from ..run.overrides import Overrides
from ..run.package.loaded import LoadedPackage
from ..run.runtime import Runtime
from ..service.scratch import ScratchFolder
from ..shim.core.threads import run_to_end
from .format import Scenario
from .target import Target
from .tool_stubs import ToolStubs
from .tracing import Trace


class ScenarioRun(NamedTuple):
    """This records what happened when a scenario ran."""

    result: TurnResult
    error: str | None
    trace: Trace
    # This counts the replies, results and answers that were asked for, by field and name.
    used: dict[str, Counter[str]]
    # This has the node that would not take its answer, and the reason.
    refusal: tuple[str, str] | None


def run_scenario(
    scenario: Scenario, target: Target, folder: Path, runtime: str, is_offline: bool
) -> ScenarioRun:
    """`folder` has the target's package."""
    with LoadedPackage(folder) as package, ScratchFolder() as scratch:
        trace, stubs = Trace(target, package), ToolStubs(scenario)
        overrides = Overrides(
            package,
            mock=scenario.mock,
            script=scenario.replies,
            offline=is_offline,
            forbids_real_models=True,
            inputs=scenario.inputs,
            interceptors=[trace.intercept],
            edits=[stubs.with_stubs, trace.with_probes, _one_element_at_a_time],
        )
        runtime_class = Runner if runtime == "bsp" else AdkRuntime
        runner = runtime_class(
            package.root, store=Store(scratch), plugins=[trace], overrides=overrides
        )
        answered: Counter[str] = Counter()
        # Retries do not wait. The setting ends with this copy of the context.
        context = copy_context()
        context.run(package.shim.back_off_factor.set, 0)
        turn = _turn(runner, scenario, trace, answered)
        result, error, refusal = context.run(run_to_end, turn)
    trace.nodes.update(result.path)
    if package.faults_in(scenario.inputs):
        trace.nodes.clear()
    used = {
        "replies": overrides.mocks.calls,
        "toolResults": stubs.calls,
        "answers": answered,
    }
    return ScenarioRun(result, error, trace, used, refusal)


def _one_element_at_a_time(agent: BaseAgent) -> BaseAgent:
    """A map's elements take turns, so that they take the replies in order."""
    if "._shim." in type(agent).__module__ and hasattr(agent, "max_concurrency"):
        return copy_with(agent, max_concurrency=1)
    return agent


async def _turn(
    runner: Runtime,
    scenario: Scenario,
    trace: Trace,
    answered: Counter[str],
) -> tuple[TurnResult, str | None, tuple[str, str] | None]:
    """Runs and answers the workflow. Returns the result, the error and the refusal."""
    try:
        inputs = copy.deepcopy(scenario.inputs)
        result = await runner.ainvoke(
            scenario.message, inputs=inputs, listener=trace.hear
        )
        while node := _next_to_answer(result, scenario, answered):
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


def _next_to_answer(
    result: TurnResult, scenario: Scenario, answered: Counter[str]
) -> str | None:
    """Returns the first waiting node for which the scenario has an answer left."""
    for question in result.questions:
        if answered[question.node] < len(scenario.answers.get(question.node, ())):
            return question.node
    return None
