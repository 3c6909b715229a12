"""The class and the arguments that each agent of the IR is constructed with."""

from collections.abc import Iterator
from typing import assert_never

from ..ir import module as ir
from ..reserved import KEYWORDS
from .arguments import argument, given, lambdas, template, text
from .edges import edge_items
from .expressions import python_for
from .imports import Imports
from .literals import bracketed, data, string
from .llm_agents import llm_settings, node_call


class Constructors:
    def __init__(self, imports: Imports, in_flowchart: bool) -> None:
        self._use, self._in_flowchart = imports, in_flowchart

    def class_of(self, agent: ir.Agent) -> str:
        match agent:
            case ir.Choice():
                return agent.class_name
            case ir.Gate(kind=kind):
                return self._use("Gate" if kind in ("Begin", "Finish") else kind)
            case ir.Call():
                return self._use.from_shim(agent.module, agent.agent_class)
            case ir.OwnAgent():
                return self._use.symbol(agent.agent_class)
            case ir.Sequence(has_exit=True):
                return self._use("ExitableSequentialAgent")
            case ir.Loop() if agent.has_exit or agent.repeat_while or agent.until:
                return self._use("GuardedLoopAgent")
        return self._use(_CLASSES[type(agent)])

    def arguments(self, agent: ir.Agent, is_root: bool) -> tuple[str, ...]:
        arguments = [f"name={string(agent.names.agent)}"]
        own = agent.arguments if isinstance(agent, ir.OwnAgent) else {}
        if agent.names.description and "description" not in own:
            arguments.append(text("description", agent.names.description))
        arguments += self._settings(agent)
        if isinstance(agent, ir.Graph):
            self._use("START")
            edges = "".join(f"        {item},\n" for item in edge_items(agent))
            return *arguments, f"edges=[\n{edges}    ]"
        if isinstance(agent, ir.Container) and (
            agent.children or not self._in_flowchart
        ):
            variables = (child.names.variable for child in agent.children)
            arguments.append(bracketed("sub_agents=[", variables, "]"))
        before = ["workflow_turn.begin"] * is_root
        if isinstance(agent, ir.Parallel):
            writes = (
                f"writes={data(agent.hidden_writes)}" if agent.hidden_writes else ""
            )
            before.append(f"{self._use('Fork')}({writes})")
        if before:
            callbacks = f"[{', '.join(before)}]" if before[1:] else before[0]
            arguments.append(f"before_agent_callback={callbacks}")
        # A model at the root has said the output itself.
        if is_root and not isinstance(agent, ir.Llm):
            arguments.append("after_agent_callback=workflow_turn.end")
        return tuple(arguments)

    def calls(self, agent: ir.Agent, is_entry: bool) -> tuple[str, ...]:
        """What follows the constructor. The entry is the root of the main module."""
        if isinstance(agent, ir.Llm):
            return (node_call(agent, self._use),)
        if not is_entry:
            return ()
        function = "as_root_workflow" if self._in_flowchart else "as_root"
        return (f"{self._use(function)}({agent.names.variable})",)

    def _settings(self, agent: ir.Agent) -> Iterator[str]:
        match agent:
            case ir.Llm():
                yield from llm_settings(agent, self._use)
            case ir.Handoff():
                yield from given(model=agent.model, names=agent.targets)
            case ir.ActiveAgent():
                yield from given(**agent.settings)
            case ir.Map() | ir.Subflow():
                yield from self._nested(agent)
            case ir.Call():
                for keyword, value in agent.arguments.items():
                    yield argument(keyword, value, self._use)
            case ir.OwnAgent():
                for key, value in agent.arguments.items():
                    is_name = (
                        key.isascii() and key.isidentifier() and key not in KEYWORDS
                    )
                    is_plain = is_name and not key.startswith("__")
                    yield (
                        f"{key}={data(value)}"
                        if is_plain
                        else f"**{data({key: value})}"
                    )
            case ir.AdkNode():
                yield f"node={self._use.symbol(agent.node)}"
                yield from [f"arguments={data(agent.arguments)}"] * bool(
                    agent.arguments
                )
                yield from given(
                    node_name=agent.node_name,
                    output_key=agent.output_key,
                    route_key=agent.route_key,
                    gives_reply=agent.gives_reply or None,
                )
            case ir.Checked():
                yield from given(
                    outputs=agent.outputs, gives_reply=agent.gives_reply or None
                )
            case ir.Exit():
                yield f"scope={string(agent.scope)}"
                yield from lambdas(self._use, when=agent.when)
            case ir.Loop():
                yield from given(max_iterations=agent.max_iterations)
                yield from lambdas(
                    self._use, repeat_while=agent.repeat_while, until=agent.until
                )
                yield from given(max_visits=agent.max_visits, judges=agent.judges)
            case ir.Attempts():
                attempts = agent.attempts if agent.attempts > 1 else None
                yield from given(
                    attempts=attempts, seconds=agent.seconds, error_key=agent.error_key
                )
                yield from given(watched_by=agent.watched_by or None)
            case ir.Gate(kind="Begin"):
                yield "before_agent_callback=workflow_turn.begin"
            case ir.Gate(kind="Finish"):
                yield "after_agent_callback=workflow_turn.end"
            case ir.Gate():
                yield from lambdas(self._use, **agent.tests)
                yield from given(**{k: v for k, v in agent.settings.items() if v})
            case (
                ir.Graph()
                | ir.Sequence()
                | ir.Parallel()
                | ir.Choice()
                | ir.HandoffLoop()
            ):
                pass
            case _:
                assert_never(agent)

    def _nested(self, agent: ir.Map | ir.Subflow) -> Iterator[str]:
        body = agent.body
        yield f"body={body.names.variable if isinstance(body, ir.Graph) else self._use.symbol(body)}"
        if isinstance(agent, ir.Map):
            yield from lambdas(self._use, over=agent.over)
            yield from given(
                list_name=None if agent.where else agent.list_name,
                item=agent.item,
                max_concurrency=agent.max_concurrency,
            )
            for keyword, prompt in (("message", agent.message), ("where", agent.where)):
                yield from (
                    [f"{keyword}={template(prompt, self._use)}"] if prompt else ()
                )
        else:
            pairs = [
                f"{string(k)}: lambda state: {python_for(v, self._use)}"
                for k, v in agent.inputs.items()
            ]
            yield from [bracketed("inputs={", pairs, "}")] if pairs else ()
            yield from given(
                joins_conversation=agent.joins_conversation or None,
                exports=agent.exports or None,
            )
        if agent.reads != ():
            yield f"reads={data(agent.reads)}"
        yield from given(output_key=agent.output_key)


_CLASSES: dict[type[ir.Agent], str] = {
    ir.Llm: "LlmAgent",
    ir.Handoff: "Handoff",
    ir.ActiveAgent: "ActiveAgent",
    ir.HandoffLoop: "HandoffLoop",
    ir.AdkNode: "AdkNode",
    ir.Map: "MapAgent",
    ir.Subflow: "SubflowAgent",
    ir.Checked: "CheckedAgent",
    ir.Attempts: "Attempts",
    ir.Graph: "Workflow",
    ir.Exit: "ExitAgent",
    ir.Sequence: "SequentialAgent",
    ir.Parallel: "ParallelAgent",
    ir.Loop: "LoopAgent",
}
