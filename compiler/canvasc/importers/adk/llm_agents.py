"""Converts an `LlmAgent` to an `llm` node, with its instruction, tools and sub-agents."""

from collections.abc import Callable

from pydantic.alias_generators import to_camel

from ...compiler.nodes.llm import Callbacks
from ...compiler.syntax.templates import literal
from ..result import Json
from . import models
from .conversion import Ancestry, Conversion, FieldReader
from .objects import AdkObject, CodeRef
from .schemas import take_schema
from .state_keys import as_template
from .tools import ToolConverter

# An `llm` node's tools may use these names, though other Python on a canvas may not.
_WAYS_TO_WAIT = ("request_confirmation", "request_credential")


class LlmConverter:
    """Works out one `llm` node's config, and adds the agents that are its tools or sub-agents."""

    def __init__(
        self,
        agent: FieldReader,
        id_: str,
        ancestry: Ancestry,
        conversion: Conversion,
        convert_agent: Callable[[AdkObject, Ancestry], str],
    ) -> None:
        self._agent = agent
        self._id = id_
        self._ancestry = ancestry
        self._conversion = conversion
        self._builder = conversion.builder
        self._convert_agent = convert_agent
        self._tools = ToolConverter(agent, id_, ancestry, conversion, convert_agent)
        # These are its callbacks, and any function that is its instruction.
        self._code: list[CodeRef] = []

    def config(self) -> Json:
        agent, ancestry = self._agent, self._ancestry
        model = models.take_model(agent, self._conversion) or dict(ancestry.model)
        inherited = Ancestry(
            tuple(model.items()),
            self._global_instruction(),
            (*ancestry.kinds, "LlmAgent"),
            ancestry.can_keep_conversation
            and not agent.take("disallow_transfer_to_parent"),
        )
        # These matter only to a sub-agent, whose parent reads them.
        agent.take("disallow_transfer_to_parent")
        agent.take("disallow_transfer_to_peers")
        for tool in agent.take("tools", list, []):
            self._tools.add(tool)
        handoffs = self._sub_agents(inherited)
        config: Json = {
            **self._instruction(inherited.global_instruction),
            "modelConfig": models.with_agent_settings(model, agent, self._builder),
            "context": self._context(),
            "visible": ancestry.is_heard_in_container or None,
            "outputKey": agent.take("output_key", str),
            "outputSchema": take_schema(agent, "output_schema", self._builder),
            **self._tools.config,
            **handoffs,
            "callbacks": self._callbacks(),
        }
        works = list(_WAYS_TO_WAIT)
        if handoffs["subAgents"] or ancestry.kinds[-1:] == ("LlmAgent",):
            works.append("transfer_to_agent=")
        code = [*self._tools.code, *self._code]
        keys = self._conversion.analyse_code(code, agent, works)
        keys = list(dict.fromkeys([*keys, *self._tools.keys]))
        config["outputs"] = [key for key in keys if key != config["outputKey"]]
        return config

    def _global_instruction(self) -> str:
        """ADK reads it only from the root of a tree, which a tool or a graph's node is too."""
        if self._ancestry.kinds[-1:] in [(), ("AgentTool",), ("Workflow",)]:
            own: str = self._agent.take("global_instruction", str, "")
            return own or self._ancestry.global_instruction
        self._agent.take("global_instruction")
        return self._ancestry.global_instruction

    def _instruction(self, global_instruction: str) -> Json:
        agent = self._agent
        static = agent.take("static_instruction", str, "")
        if static and agent.remaining.get("instruction"):
            agent.note_differs(
                "static_instruction",
                "`instruction` follows `static_instruction` in the system prompt, and is no user's message",
            )
        own = agent.take("instruction", str, "")
        parts = [as_template(global_instruction), literal(static), as_template(own)]
        text = "\n\n".join(part for part in parts if part)
        if not text and "instruction" not in agent.remaining:
            agent.note_differs(
                "instruction",
                "it has no instruction, so one is made from its description or its name",
            )
        text = self._builder.vault.clean_computed_prose(
            text, agent.origin("instruction")
        )
        if function := agent.take("instruction", CodeRef):
            self._code.append(function)
            reference = self._conversion.reference_to(function)
            return {"instruction": text, "instructionFrom": reference}
        return {"instruction": text}

    def _context(self) -> str | None:
        """Returns the `context` that shows the model what ADK would."""
        agent, kinds = self._agent, self._ancestry.kinds
        contents = agent.take("include_contents", str)
        # Only a parent can stand in for the mode `task`. Elsewhere it remains, and is reported.
        is_task = agent.remaining.get("mode") == "task"
        mode = None if is_task and kinds[-1:] != ("LlmAgent",) else agent.take("mode")
        if self._ancestry.is_in_workflow:
            sees_all = contents == "default" or (mode == "chat" and not contents)
            return None if sees_all else "piped"
        if contents == "none":
            return "latest"
        return "branch" if "ParallelAgent" in kinds else None

    def _sub_agents(self, inherited: Ancestry) -> Json:
        """Returns `subAgents` and `handoff`, and gives each sub-agent its `handoffTo`."""
        ids: dict[AdkObject, str] = {}
        for child in self._agent.take("sub_agents", list, []):
            if child.fields.get("mode") == "single_turn":
                self._tools.add_agent(child, inherited)
            else:
                ids[child] = self._convert_agent(child, inherited)
                self._builder.add_edge(self._id, ids[child])
        nodes = self._builder.nodes
        ways = {
            child: self._ways_out(child, has_siblings=len(ids) > 1)
            for child, id_ in ids.items()
            if nodes[id_].type == "llm"
        }
        stays = inherited.can_keep_conversation and any(
            "parent" in own for own in ways.values()
        )
        usual = []
        if stays:
            usual = ["parent", "siblings"] if len(ids) > 1 else ["parent"]
        for child, own in ways.items():
            if own != usual:
                # The builder would leave out an empty list, which here is a value.
                nodes[ids[child]].config["handoffTo"] = tuple(own)
        self._note_handoffs(ids, ways, stays)
        return {"subAgents": list(ids.values()), "handoff": "stay" if stays else None}

    def _ways_out(self, child: AdkObject, has_siblings: bool) -> list[str]:
        """Returns whom ADK lets a sub-agent hand off to, as `handoffTo` says it."""
        if child.fields.get("mode") == "task":
            self._conversion.reader_for(child).note_differs(
                "mode",
                "a `task` sub-agent is handed the conversation, and hands it back in place of calling `finish_task`. Tell it in its instruction when to do so",
            )
            return ["parent"]
        ways = []
        if not child.fields.get("disallow_transfer_to_parent"):
            ways.append("parent")
        if has_siblings and not child.fields.get("disallow_transfer_to_peers"):
            ways.append("siblings")
        return ways

    def _note_handoffs(
        self, ids: dict[AdkObject, str], ways: dict[AdkObject, list[str]], stays: bool
    ) -> None:
        answers_once = any(not ways.get(child) for child in ids)
        if stays and answers_once and ["parent", "siblings"] in ways.values():
            self._agent.note_differs(
                "sub_agents",
                "after one sub-agent hands off to another that cannot hand on, the next turn starts at their parent, where ADK goes back to the first",
            )
        for child in ids:
            is_model = child.kind == "LlmAgent" or "model" in child.fields
            if is_model and child not in ways:
                self._conversion.reader_for(child).note_differs(
                    "",
                    "it is no `llm` node, so it does not keep the conversation, and its own handoffs reach no node of the canvas",
                )

    def _callbacks(self) -> Json:
        callbacks = {}
        for kind in Callbacks.model_fields:
            if codes := self._agent.take_callbacks(f"{kind}_callback"):
                self._code += codes
                callbacks[to_camel(kind)] = [
                    self._conversion.reference_to(code) for code in codes
                ]
        return callbacks
