"""Writes the statement that constructs each agent of the IR.

Models and plain containers are ADK's own classes. The shim's classes stand in only where
those would not mean what the canvas means.
"""

from collections.abc import Iterator
from typing import assert_never

from ..ir import module as ir
from ..ir.names import Symbol
from ..reserved import KEYWORDS
from .arguments import (
    argument,
    function_of_state,
    given,
    lambdas,
    seconds,
    template,
    text,
)
from .edges import edge_items
from .imports import Imports
from .layout import assignment, bracketed, long_call, short_call
from .literals import data, string
from .llm_agents import llm_settings, node_call
from .routers import router_function

_CLASSES: dict[type[ir.Agent], str] = {
    ir.Llm: "LlmAgent",
    ir.Choice: "RouterAgent",
    ir.Handoff: "Handoff",
    ir.ActiveAgent: "ActiveAgent",
    ir.HandoffLoop: "HandoffLoop",
    ir.AdkNode: "AdkNode",
    ir.Map: "MapAgent",
    ir.Subflow: "SubflowAgent",
    ir.Checked: "CheckedAgent",
    ir.Attempts: "with_attempts",
    ir.Graph: "Workflow",
    ir.Exit: "ExitAgent",
    ir.Sequence: "SequentialAgent",
    ir.Parallel: "ParallelAgent",
    ir.Loop: "LoopAgent",
}
# MapAgent has these defaults, so a map that keeps them does not state them.
MAP_DEFAULTS = {
    "item": "item",
    "index": "",
    "max_concurrency": 8,
    "flatten": False,
    "on_error": "fail",
    "carry": (),
}


def agent_statement(
    agent: ir.Agent, use: Imports, is_root: bool = False, is_entry: bool = False
) -> str:
    """`is_root` marks the root of a canvas, and `is_entry` that of the whole package."""
    names = agent.names
    fields = [*_description(agent), *_settings(agent, use), *_children(agent, use)]
    if not isinstance(agent, ir.Graph):
        fields += _callbacks(agent, use, is_root)
    calls = []
    if isinstance(agent, ir.Llm):
        calls.append(node_call(agent, use))
    elif is_entry:
        function = "as_root_workflow" if isinstance(agent, ir.Graph) else "as_root"
        calls.append(f"{use(function)}({names.variable})")
    if isinstance(agent, ir.Graph):
        calls += (_limit_call(agent, limit, use) for limit in agent.limits)

    if isinstance(agent, ir.Choice) and not isinstance(agent.decision, ir.Routes):
        function = router_function(names, agent.decision, fields, use)
        return "\n\n".join([function, *(f"{call}\n" for call in calls)])
    # A model gets a line for each keyword, as in ADK's samples, so that it diffs well.
    call = long_call if isinstance(agent, ir.Llm) else short_call
    code = call(f"{names.variable} = {_class_of(agent, use)}", [*_name(agent), *fields])
    return assignment(code, names.comment, tuple(calls))


def _limit_call(graph: ir.Graph, limit: ir.BranchLimit, use: Imports) -> str:
    branches = ", ".join(f"[{', '.join(branch)}]" for branch in limit.branches)
    arguments = [
        graph.names.variable,
        f"max_concurrency={limit.max_concurrency}",
        f"branches=[{branches}]",
    ]
    return short_call(use.from_shim("workflow.limits", "limit_branches"), arguments)


def _class_of(agent: ir.Agent, use: Imports) -> str:
    match agent:
        case ir.Gate(kind="Begin" | "Finish"):
            return use("Gate")
        case ir.Gate(kind=kind):
            return use(kind)
        case ir.Call():
            return use.from_shim(agent.module, agent.agent_class)
        case ir.OwnAgent():
            return use.symbol(agent.agent_class)
        case ir.Parallel(max_concurrency=int()):
            return use.from_shim("agents.limited_parallel", "LimitedParallelAgent")
        case ir.Sequence(has_exit=True):
            return use("ExitableSequentialAgent")
        case ir.Loop() if agent.has_exit or agent.repeat_while or agent.until:
            return use("GuardedLoopAgent")
    if isinstance(agent, ir.Map) and agent.has_answers:
        return use("AnsweringMapAgent")
    if isinstance(agent, ir.Subflow) and agent.has_answers:
        return use("AnsweringSubflowAgent")
    return use(_CLASSES[type(agent)])


def _name(agent: ir.Agent) -> Iterator[str]:
    if isinstance(agent, ir.Attempts):
        wrapped = agent.children[0].names
        yield wrapped.variable
        if agent.names.agent == f"{wrapped.agent}_attempts":
            return
    yield f"name={string(agent.names.agent)}"


def _description(agent: ir.Agent) -> Iterator[str]:
    is_given = isinstance(agent, ir.OwnAgent) and "description" in agent.arguments
    if agent.names.description and not is_given:
        yield text("description", agent.names.description)


def _children(agent: ir.Agent, use: Imports) -> Iterator[str]:
    if isinstance(agent, ir.Graph):
        use("START")
        items = list(edge_items(agent))
        if len(items) == 1:
            yield bracketed("edges=[", items, "]")
        else:
            lines = "".join(f"        {item},\n" for item in items)
            yield f"edges=[\n{lines}    ]"
    elif isinstance(agent, ir.Attempts):
        # `with_attempts` is given its one child in place of a name.
        return
    elif isinstance(agent, ir.Container) and agent.children:
        variables = (child.names.variable for child in agent.children)
        yield bracketed("sub_agents=[", variables, "]")


def _callbacks(agent: ir.Agent, use: Imports, is_root: bool) -> Iterator[str]:
    kind = agent.kind if isinstance(agent, ir.Gate) else None
    before = ["turn.begin"] if is_root or kind == "Begin" else []
    if isinstance(agent, ir.Parallel):
        before.append(f"{use('Fork')}({', '.join(given(writes=agent.hidden_writes))})")
    if len(before) == 1:
        yield f"before_agent_callback={before[0]}"
    elif before:
        yield f"before_agent_callback=[{', '.join(before)}]"
    # A model at the root has said the output itself.
    if kind == "Finish" or (is_root and not isinstance(agent, ir.Llm)):
        yield "after_agent_callback=turn.end"


def _settings(agent: ir.Agent, use: Imports) -> Iterator[str]:
    """Yields the arguments that are particular to the agent's class."""
    match agent:
        case ir.Llm():
            yield from llm_settings(agent, use)
        case ir.Choice(decision=ir.Routes(function, routes, reads)):
            yield f"function={use.symbol(function)}"
            yield f"routes={data(routes)}"
            yield from given(reads=reads)
        case ir.Handoff():
            yield from given(after=agent.after, names=agent.targets)
        case ir.ActiveAgent():
            yield from given(**agent.settings)
        case ir.Map():
            yield from _map_settings(agent, use)
        case ir.Subflow():
            yield from _subflow_settings(agent, use)
        case ir.Call():
            for keyword, value in agent.arguments.items():
                yield argument(keyword, value, use)
        case ir.OwnAgent():
            for key, value in agent.arguments.items():
                is_keyword = _can_be_keyword(key)
                yield (
                    f"{key}={data(value)}" if is_keyword else f"**{data({key: value})}"
                )
        case ir.AdkNode():
            yield f"node={use.symbol(agent.node)}"
            yield from given(
                arguments=agent.arguments,
                node_name=agent.node_name,
                output_key=agent.output_key,
                route_key=agent.route_key,
                question_key=agent.question_key,
                context=agent.context,
                gives_reply=agent.gives_reply,
            )
        case ir.Checked():
            yield from given(outputs=agent.outputs, gives_reply=agent.gives_reply)
        case ir.Exit():
            yield f"scope={string(agent.scope)}"
            yield from lambdas(use, when=agent.when)
        case ir.Loop():
            yield from given(max_iterations=agent.max_iterations)
            yield from lambdas(use, repeat_while=agent.repeat_while, until=agent.until)
            yield from given(max_visits=agent.max_visits, evaluators=agent.evaluators)
        case ir.Attempts():
            yield from given(
                attempts=agent.attempts if agent.attempts > 1 else None,
                delay=seconds(agent.delay),
                timeout=seconds(agent.seconds),
                error_key=agent.error_key,
                watched_by=agent.watched_by,
            )
        case ir.Gate():
            yield from lambdas(use, **agent.tests)
            yield from _gate_settings(agent)
        case ir.Parallel():
            yield from given(max_concurrency=agent.max_concurrency)
        case ir.Choice() | ir.Graph() | ir.HandoffLoop() | ir.Sequence():
            pass
        case _:
            assert_never(agent)


def _gate_settings(gate: ir.Gate) -> Iterator[str]:
    for keyword, value in gate.settings.items():
        if value and isinstance(value, list):
            yield bracketed(f"{keyword}=[", map(data, value), "]")
        else:
            yield from given(**{keyword: value})


def _map_settings(agent: ir.Map, use: Imports) -> Iterator[str]:
    yield f"body={agent.body.names.variable}"
    yield from lambdas(use, over=agent.over)
    if not agent.where:
        yield from given(list_name=agent.list_name)
    for keyword, default in MAP_DEFAULTS.items():
        if (value := getattr(agent, keyword)) != default:
            yield f"{keyword}={data(value)}"
    for keyword, prompt in (("message", agent.message), ("where", agent.where)):
        if prompt:
            yield f"{keyword}={template(prompt, use)}"
    yield from _reads_and_output(agent)


def _subflow_settings(agent: ir.Subflow, use: Imports) -> Iterator[str]:
    if isinstance(agent.body, Symbol):
        yield f"body={use.symbol(agent.body)}"
    elif agent.team:
        module = use.from_package(".", agent.team.name)
        yield f"body={module}.{agent.body.names.variable}"
    else:
        yield f"body={agent.body.names.variable}"
    if agent.inputs:
        pairs = (
            function_of_state(f"{string(key)}: ", value, use, indent=8)
            for key, value in agent.inputs.items()
        )
        yield bracketed("inputs={", pairs, "}")
    yield from given(joins_conversation=agent.joins_conversation, exports=agent.exports)
    yield from _reads_and_output(agent)


def _reads_and_output(agent: ir.Map | ir.Subflow) -> Iterator[str]:
    if agent.reads != ():
        yield f"reads={data(agent.reads)}"
    yield from given(output_key=agent.output_key)


def _can_be_keyword(key: str) -> bool:
    is_name = key.isascii() and key.isidentifier() and key not in KEYWORDS
    return is_name and not key.startswith("__")
