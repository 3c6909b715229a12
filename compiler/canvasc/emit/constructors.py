"""The class and the arguments that each agent of the IR is constructed with."""

from collections.abc import Iterator
from typing import Any, assert_never

from ..ir import workflow as ir
from ..ir.expressions import Expression
from ..reserved import KEYWORDS
from .edges import edge_items
from .expressions import python_for
from .imports import Imports
from .literals import WIDTH, bracketed, data, prose, string


class Constructors:
    def __init__(self, imports: Imports, in_flowchart: bool) -> None:
        self._use, self._in_flowchart = imports, in_flowchart

    def class_of(self, agent: ir.Agent) -> str:
        match agent:
            case ir.Choice():
                return agent.class_name
            case ir.Gate(kind=kind):
                return self._use("Gate" if kind in ("Begin", "Finish") else kind)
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
            arguments.append(_text("description", agent.names.description))
        arguments += self._settings(agent)
        if isinstance(agent, ir.Flowchart):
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
        if isinstance(agent, ir.Llm):
            arguments.append(self._hooks(agent, is_root))
        elif is_root:
            arguments.append("after_agent_callback=workflow_turn.end")
        return tuple(arguments)

    def _settings(self, agent: ir.Agent) -> Iterator[str]:
        match agent:
            case ir.Llm():
                yield from self._llm(agent)
            case ir.Step():
                yield f"function={self._use.symbol(agent.function)}"
                yield from _given(
                    reads=agent.reads,
                    outputs=agent.outputs,
                    output_key=agent.output_key,
                )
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
            case ir.Checked():
                yield from _given(outputs=agent.outputs)
            case ir.Assign():
                pairs = (
                    f"{string(key)}: {data(value, self._template)}"
                    for key, value in agent.values.items()
                )
                yield bracketed("values={", pairs, "}")
            case ir.Exit():
                yield f"scope={string(agent.scope)}"
                yield from self.lambdas(when=agent.when)
            case ir.Loop():
                yield from _given(max_iterations=agent.max_iterations)
                yield from self.lambdas(
                    repeat_while=agent.repeat_while, until=agent.until
                )
                yield from _given(max_visits=agent.max_visits, judges=agent.judges)
            case ir.Attempts():
                attempts = agent.attempts if agent.attempts > 1 else None
                yield from _given(
                    attempts=attempts, seconds=agent.seconds, error_key=agent.error_key
                )
                yield from _given(watched_by=agent.watched_by or None)
            case ir.Gate(kind="Begin"):
                yield "before_agent_callback=workflow_turn.begin"
            case ir.Gate(kind="Finish"):
                yield "after_agent_callback=workflow_turn.end"
            case ir.Gate():
                yield from self.lambdas(**agent.tests)
                yield from _given(**{k: v for k, v in agent.settings.items() if v})
            case (
                ir.Flowchart() | ir.Noop() | ir.Sequence() | ir.Parallel() | ir.Choice()
            ):
                pass
            case _:
                assert_never(agent)

    def lambdas(self, **expressions: Expression | None) -> Iterator[str]:
        for keyword, expression in expressions.items():
            if expression:
                body = python_for(expression, self._use)
                is_long = len(f"    {keyword}=lambda state: {body},") > WIDTH
                yield f"{keyword}=lambda state: {f'({body})' if is_long else body}"

    def _llm(self, llm: ir.Llm) -> Iterator[str]:
        yield self._model(llm.endpoint, has_tools=llm.can_exit_loop)
        if llm.instruction.suits_adk:
            yield _text("instruction", llm.instruction.text)
        else:
            yield f"instruction={self._template(llm.instruction)}"
        if any(value is not None for value in llm.sampling):
            opening = f"generate_content_config={self._use('GenerateContentConfig')}("
            yield bracketed(opening, _given(**llm.sampling._asdict()), ")")
        if self._in_flowchart:
            yield 'include_contents="default"'
        if llm.can_exit_loop:
            yield f"tools=[{self._use('exit_loop')}]"
        if llm.schema:
            yield f"output_schema={llm.schema[-1].name}"
        if llm.output_key:
            yield f"output_key={string(llm.output_key)}"

    def _model(self, endpoint: ir.Endpoint, has_tools: bool) -> str:
        client, model, base_url, variable = endpoint
        if client == "litellm":
            class_name, arguments = "LiteLlm", _given(model=model, api_base=base_url)
            if variable:
                arguments.append(f"**{self._use('key_from')}({string(variable)})")
            elif base_url:
                arguments.append(f"**{self._use('no_key')}()")
            if has_tools:
                arguments.append(f"**{self._use('ADK_RUNS_TOOLS')}")
        elif base_url or variable:
            class_name = "KeyedGemini"
            arguments = _given(model=model, base_url=base_url, api_key_env_var=variable)
        elif model.startswith("gemini-") and model.isprintable():
            return f"model={string(model)}"
        else:
            # ADK knows a plain string as Gemini's only by how it starts.
            class_name, arguments = "Gemini", _given(model=model)
        return bracketed(f"model={self._use(class_name)}(", arguments, ")")

    def _hooks(self, llm: ir.Llm, is_root: bool) -> str:
        arguments = ["after=workflow_turn.end"] * is_root
        if llm.message:
            arguments.insert(0, f"message={self._template(llm.message)}")
        elif llm.context != "conversation":
            arguments.insert(0, f"context={string(llm.context)}")
        return f"**{self._use('model_hooks')}({', '.join(arguments)})"

    def _template(self, prompt: ir.Prompt) -> str:
        text = prose(prompt.text, WIDTH - len("    instruction=Template(),"))
        return self._use("Template") + (text if text[0] == "(" else f"({text})")


_CLASSES: dict[type[ir.Agent], str] = {
    ir.Llm: "LlmAgent",
    ir.Step: "StepAgent",
    ir.Checked: "CheckedAgent",
    ir.Attempts: "Attempts",
    ir.Flowchart: "Workflow",
    ir.Assign: "SetAgent",
    ir.Noop: "NoopAgent",
    ir.Exit: "ExitAgent",
    ir.Sequence: "SequentialAgent",
    ir.Parallel: "ParallelAgent",
    ir.Loop: "LoopAgent",
}


def _text(keyword: str, text: str) -> str:
    return f"{keyword}={prose(text, WIDTH - len(f'    {keyword}=,'))}"


def _given(**values: Any) -> list[str]:
    return [f"{k}={data(v)}" for k, v in values.items() if v not in (None, "", ())]
