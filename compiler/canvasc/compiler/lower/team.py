"""What a role-play and a workforce share: a body of their own, and models that are no nodes."""

from string import Template as Fields
from typing import Any

from ..canvas.model import Node
from ..cfg.regions import IsolatedScope, Leaf
from ..ir import module as ir
from ..ir.expressions import Key
from ..ir.schemas import Record
from ..nodes.teams import TeamConfig
from ..providers import ModelChoice
from . import calls
from .graph_builder import GraphBuilder, Port
from .leaves import LeafLowering
from .prompts import lower_prompt
from .schema_classes import schema_classes
from .team_prompts import TeamPrompt


class Team:
    def __init__(
        self,
        place: Leaf | IsolatedScope,
        node: Node,
        leaves: LeafLowering,
        model: ModelChoice,
    ) -> None:
        assert isinstance(node.config, TeamConfig)
        self._node, self._leaves = node, leaves
        self._contents = leaves.analysis.fields[node]
        self._values_of = leaves.values_of(place)
        self.names, self.model = (
            leaves.namer.names_of(node),
            model.under(node.config.llm),
        )
        self.builder = GraphBuilder(leaves.namer)
        # For the `$name`s of its prompts, as templates.
        self.facts: dict[str, str] = {}

    def helper(self, role: str) -> ir.Names:
        return self.builder.names(f"{self.names.agent} {role}")

    def part(self, role: str) -> ir.Names:
        """One with an id, by which a run reports it and `--replies` names it."""
        id_ = part_id(self._node, role)
        self._leaves.parts[id_] = self._node.id
        return self.helper(role)._replace(node_id=id_)

    def llm(
        self,
        names: ir.Names,
        prompt: TeamPrompt,
        key: str | None,
        schema: Record | None = None,
        **settings: Any,
    ) -> ir.Llm:
        wording = self._text_of(prompt.field, prompt.wording)
        facts = Fields(prompt.facts).substitute(self.facts)
        return ir.Llm(
            names,
            self.model.endpoint,
            self.model.sampling,
            ir.Prompt(f"{wording}\n\n{facts}"),
            schema=schema_classes(schema, names.agent, self._leaves.namer)
            if schema
            else (),
            output_key=key,
            timeout=self.model.timeout,
            **settings,
        )

    def begin(self) -> list[Port]:
        task = ir.Prompt(self._text_of("task", "{user_input}"))
        return self.builder.after(
            calls.assign(self.helper("task"), {"_task": task}), [Port(None)]
        )

    def finished(
        self, ports: list[Port], record: str, reads: tuple[str, ...] | None
    ) -> ir.Subflow:
        """The node itself. Its body has left the output in `_work`, and more in `record`."""
        self.builder.gate(
            "Return",
            self.helper("finish"),
            ports,
            {"output": Key("_work")},
            keys=[record],
        )
        output_key, record_key = self._contents.output_key, self._contents.record_key
        assert record_key
        return ir.Subflow(
            self.names,
            self.builder.as_graph(self.helper("body")),
            {},
            reads,
            output_key.name if output_key else None,
            joins_conversation=True,
            exports={record_key.name: record},
        )

    def _text_of(self, field: str, default: str) -> str:
        own = self._contents.templates.get(field)
        return lower_prompt(own, self._values_of).text if own else default


def part_id(team: Node, role: str) -> str:
    return f"{team.id}/{role}"
