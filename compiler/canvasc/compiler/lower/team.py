"""A role-play and a workforce share this part of their lowering.

A team is one node on the canvas. It is lowered to a Workflow in a module of its own, whose
models are not drawn. They are its parts, and have ids such as `team/planner`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from string import Template as Fields
from typing import Any, Literal

from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, Leaf
from ..ir import module as ir
from ..ir.expressions import Key
from ..ir.names import Names
from ..ir.schemas import Record
from ..providers import ModelChoice
from . import calls
from .graph_builder import GraphBuilder, Port
from .leaves import LeafLowering
from .prompts import lower_prompt
from .schema_classes import schema_classes
from .team_prompts import TeamPrompt


class Team:
    """Builds the body of one team. All of that is done inside `in_own_module`."""

    def __init__(
        self,
        region: Leaf | IsolatedScope,
        node: Node,
        leaves: LeafLowering,
        model: ModelChoice,
    ) -> None:
        self._node, self._leaves, self._namer = node, leaves, leaves.namer
        self._fields = leaves.analysis.fields[node]
        self._values_of = leaves.values_of(region)
        self.names = leaves.namer.names_of(node)
        self.model = model.under(node.config.llm)
        self.builder = GraphBuilder(leaves.namer)
        # These templates fill in the `$name`s of its prompts.
        self.facts: dict[str, str] = {}
        self._prompts: list[ir.Prompt] = []

    @contextmanager
    def in_own_module(self) -> Iterator[None]:
        wanted = f"{self._node.type} {self.names.agent}"
        with self._namer.in_new_module(wanted) as self._module_name:
            yield

    def undrawn(self, role: str, why: str) -> Names:
        """Names one of the team's agents. In its own module, the role alone is clear."""
        name, variable = f"{self.names.agent} {role}", role.replace(" ", "_")
        return self._namer.undrawn(name, why, variable=variable)

    def part(self, role: str, why: str) -> Names:
        """Names an agent that has an id, by which a run reports it and `--replies` names it."""
        id_ = part_id(self._node, role)
        self._leaves.parts[id_] = self._node.id
        return self.undrawn(role, why)._replace(node_id=id_)

    def prompt(self, constant: str, text: str) -> ir.Prompt:
        """Returns a prompt whose text is a constant at the top of the module."""
        prompt = ir.Prompt(text, constant=self._namer.constant(constant))
        self._prompts.append(prompt)
        return prompt

    def llm(
        self,
        names: Names,
        prompt: TeamPrompt,
        output_key: str | None,
        schema: Record | None = None,
        **settings: Any,
    ) -> ir.Llm:
        wording = self._prompt_in(prompt.field, prompt.wording)
        facts = Fields(prompt.facts).substitute(self.facts)
        classes = schema_classes(schema, names.agent, self._namer) if schema else ()
        return ir.Llm(
            names,
            self.model.endpoint,
            self.model.sampling,
            self._instruction(names.variable.upper(), wording, f"\n\n{facts}"),
            schema=classes,
            output_key=output_key,
            timeout=self.model.timeout,
            fallbacks=self.model.fallbacks,
            **settings,
        )

    def begin(self) -> list[Port]:
        task = self._prompt_in("task", "{user_input}")
        names = self.undrawn(
            "task", "The prompts quote the task, so it is put in a key first."
        )
        return self.builder.after(calls.assign(names, {"_task": task}), [Port(None)])

    def finish(
        self,
        ports: list[Port],
        record: str,
        reads: tuple[str, ...] | None,
        kind: Literal["workforce", "role-play"],
        summary: str,
        shared_text: ir.Prompt | None = None,
    ) -> ir.Subflow:
        """Returns the team's node. Its body has left the output in `_work`.

        `record` is the body's key that says how the output came about.
        """
        why = "The team ends here, and returns its work with the record of how it was done."
        names = self.undrawn("finish", why)
        self.builder.gate(
            "Return", names, ports, {"output": Key("_work")}, keys=[record]
        )
        body = self.undrawn(
            "body", "The team's node runs this, on a copy of the state."
        )
        output_key, record_key = self._fields.output_key, self._fields.record_key
        assert record_key
        module = ir.TeamModule(
            self._module_name,
            kind,
            self._node.label,
            summary,
            tuple(self._prompts),
            shared_text,
        )
        return ir.Subflow(
            self.names,
            self.builder.as_graph(body),
            {},
            reads,
            output_key.name if output_key else None,
            joins_conversation=True,
            exports={record_key.name: record},
            team=module,
        )

    def _prompt_in(self, field: str, default: str) -> ir.Prompt:
        own = self._fields.templates.get(field)
        return lower_prompt(own, self._values_of) if own else ir.Prompt(default)

    def _instruction(self, role: str, wording: ir.Prompt, facts: str) -> ir.Prompt:
        """Puts the facts after the wording, and in the same text if they have one syntax."""
        if not (wording.is_jinja or wording.indexed):
            return self.prompt(f"{role}_PROMPT", wording.text + facts)
        constant = self.prompt(f"{role}_PROMPT", wording.text).constant
        then = self.prompt(f"{role}_FACTS", facts)
        return replace(wording, constant=constant, then=then)


def part_id(team: Node, role: str) -> str:
    return f"{team.id}/{role}"
