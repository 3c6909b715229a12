"""Runs one scenario on the generated code.

The package is imported for each scenario, because the user's modules may keep state. Its
turns are those of one stored conversation, as with `canvasc run --conversation`.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable
from contextvars import copy_context
from pathlib import Path
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent

from ..bsp import RunFailed, Store
from ..run import AnswerRefused, Runner, TurnResult
from ..run.adk.runtime import AdkRuntime
from ..run.adk_compat import copy_with
from ..run.files import message_with, with_paths
from ..run.mock.script import Script, has_results
from ..run.overrides import Overrides
from ..run.package.loaded import LoadedPackage
from ..run.runtime import Runtime
from ..service.scratch import ScratchFolder
from ..shim.core.threads import run_to_end
from .format import Turn
from .reading import Case
from .target import Target
from .tool_stubs import ToolStubs
from .tracing import Trace

_CONVERSATION = "scenario"

# This counts replies, results and answers, by their field and then by their name in it.
Counts = dict[str, Counter[str]]


class TurnRun(NamedTuple):
    """What happened when a turn ran."""

    # This is the turn with all that it could use: its own entries, then the scenario's.
    turn: Turn
    result: TurnResult
    error: str | None
    trace: Trace
    # These are the entries that were asked for.
    used: Counts
    # This has the node that would not take its answer, and the reason.
    refusal: tuple[str, str] | None


class ScenarioRun(NamedTuple):
    turns: list[TurnRun]
    # These are the scenario's own entries that its turns have asked for.
    shared_used: Counts


def run_scenario(
    case: Case,
    target: Target,
    load: Callable[[], LoadedPackage],
    runtime: str,
    is_offline: bool,
    own_folder: Path,
) -> ScenarioRun:
    """`load` imports the target's package, and `own_folder` has the scenario's file."""
    run = ScenarioRun([], defaultdict(Counter))
    inputs: dict[str, Any] = {}
    with load() as package, ScratchFolder() as scratch:
        store = Store(scratch)
        for own in (case_turn.turn for case_turn in case.turns):
            turn = _with_shared_entries(own, case.shared, run)
            with_files = with_paths(turn.inputs, package.file_inputs, own_folder)
            paths = [str(own_folder / name) for name in turn.files]
            turn = turn.model_copy(update={"inputs": with_files, "files": paths})
            inputs = inputs | turn.inputs
            trace, stubs = Trace(target, package), ToolStubs(turn)
            overrides = Overrides(
                package,
                mock=bool(case.scenario.mock),
                delegates=case.scenario.mock == "delegate",
                script=_script_of(turn, case.shared),
                offline=is_offline,
                forbids_real_models=True,
                inputs=inputs,
                interceptors=[trace.intercept],
                edits=[stubs.with_stubs, trace.with_probes, _one_element_at_a_time],
            )
            runtime_class = Runner if runtime == "bsp" else AdkRuntime
            runner = runtime_class(
                package.root, store=store, plugins=[trace], overrides=overrides
            )
            answered: Counter[str] = Counter()
            # Retries do not wait. The setting ends with this copy of the context.
            context = copy_context()
            context.run(package.shim.back_off_factor.set, 0)
            taking = _take_turn(runner, turn, trace, answered)
            result, error, refusal = context.run(run_to_end, taking)
            trace.nodes.update(result.path)
            if package.faults_in(inputs):
                trace.nodes.clear()
            used = {
                "replies": overrides.mocks.calls,
                "toolResults": stubs.calls,
                "answers": answered,
            }
            run.turns.append(TurnRun(turn, result, error, trace, used, refusal))
            for field, script in own.scripts.items():
                own_counts = Counter({name: len(script[name]) for name in script})
                run.shared_used[field] += used[field] - own_counts
    return run


def _with_shared_entries(own: Turn, shared: Turn, so_far: ScenarioRun) -> Turn:
    """Returns the turn with what is left of the scenario's entries after its own."""
    scripts: dict[str, Script] = {}
    for field, script in own.scripts.items():
        scripts[field] = {name: list(entries) for name, entries in script.items()}
        for name, entries in shared.scripts[field].items():
            left = entries[so_far.shared_used[field][name] :]
            scripts[field].setdefault(name, []).extend(left)
    first_inputs = {} if so_far.turns else shared.inputs
    return own.model_copy(
        update={
            "inputs": first_inputs | own.inputs,
            "replies": scripts["replies"],
            "tool_results": scripts["toolResults"],
            "answers": scripts["answers"],
            "unknown_tools": (*shared.unknown_tools, *own.unknown_tools),
        }
    )


def _script_of(turn: Turn, shared: Turn) -> Script:
    """A step whose results earlier turns have used up must fail, and not really run."""
    script = dict(turn.replies)
    for node, entries in script.items():
        if not entries and has_results(shared.replies, node):
            script[node] = [{"raises": "the scenario has no result left for it"}]
    return script


def _one_element_at_a_time(agent: BaseAgent) -> BaseAgent:
    """A map's elements take turns, so that they take the replies in order."""
    if "._shim." in type(agent).__module__ and hasattr(agent, "max_concurrency"):
        return copy_with(agent, max_concurrency=1)
    return agent


async def _take_turn(
    runner: Runtime,
    turn: Turn,
    trace: Trace,
    answered: Counter[str],
) -> tuple[TurnResult, str | None, tuple[str, str] | None]:
    """Runs and answers the workflow. Returns the result, the error and the refusal."""
    try:
        inputs = copy.deepcopy(turn.inputs)
        result = await runner.ainvoke(
            message_with(turn.message, turn.files),
            inputs=inputs,
            conversation=_CONVERSATION,
            listener=trace.hear,
        )
        while node := _next_to_answer(result, turn, answered):
            answer = turn.answers[node][answered[node]]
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
    result: TurnResult, turn: Turn, answered: Counter[str]
) -> str | None:
    """Returns the first waiting node for which the turn has an answer left."""
    for question in result.questions:
        if answered[question.node] < len(turn.answers.get(question.node, ())):
            return question.node
    return None
