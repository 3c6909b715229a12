"""Converts a tree of ADK agents to nodes.

This module picks each agent's node type, and converts the containers itself. Models, workflows
and the project's own classes each have a module of their own.
"""

from functools import partial

from ...compiler.limits import MAX_NODES
from ...compiler.lower.names import identifier
from ..result import CannotImport, Json
from .callback_steps import with_callbacks
from .conversion import Ancestry, Conversion, FieldReader
from .custom_nodes import custom_config
from .llm_agents import LlmConverter
from .objects import AdkObject, Unsupported
from .schemas import take_schema
from .workflows import Ends, convert_workflow

_CONTAINER_TYPES = {
    "SequentialAgent": "sequential",
    "ParallelAgent": "parallel",
    "LoopAgent": "loop",
}
_ONLY_ADK_RUNS = ("planner", "code_executor")


class AgentConverter:
    """Adds the nodes for an agent and all that is inside it."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        # An agent that several models have as a tool is one node.
        self._tool_ids: dict[AdkObject, str] = {}

    def convert(self, source: AdkObject, ancestry: Ancestry) -> str:
        """Returns the id of the node at which the agent starts."""
        if ancestry.kinds != ("AgentTool",):
            return self._add_nodes(source, ancestry).entry
        nodes = self._conversion.builder.nodes
        is_shared = source in self._tool_ids
        if not is_shared:
            self._tool_ids[source] = self._add_nodes(source, ancestry).entry
        id_ = self._tool_ids[source]
        if is_shared or id_ != source.name:
            # Agents of one name are numbered, and the model must still know the tool by it.
            nodes[id_].config["toolName"] = source.name
        return id_

    def _add_nodes(self, source: AdkObject, ancestry: Ancestry) -> Ends:
        conversion = self._conversion
        if len(conversion.builder.nodes) > MAX_NODES:
            raise CannotImport(
                f"{source.place}: the workflow has more than {MAX_NODES:,} nodes"
            )
        agent = conversion.reader_for(source)
        # A Workflow inside any other kind of agent is not drawn, but run as it is.
        if source.kind == "Workflow" and set(ancestry.kinds) <= {"Workflow"}:
            add_nodes = partial(self._add_nodes, ancestry=ancestry.inside("Workflow"))
            ends = convert_workflow(
                agent, conversion, add_nodes, is_nested=bool(ancestry.kinds)
            )
        else:
            parameters = self._take_parameters(agent, ancestry)
            id_ = self._with_steps_around(
                agent, self._add_node(agent, ancestry), ancestry
            )
            conversion.builder.nodes[id_].config["parameters"] = parameters
            ends = Ends(id_, id_)
        agent.report_remaining()
        return ends

    def _take_parameters(self, agent: FieldReader, ancestry: Ancestry) -> Json | None:
        """Returns the `input_schema` of a tool, which a container has from its first model."""
        if ancestry.kinds != ("AgentTool",):
            if not ancestry.is_in_workflow:
                # ADK does not read it either, but for the tool that this agent may start.
                agent.take("input_schema")
            return None
        while agent.source.kind != "LlmAgent" and agent.source.fields.get("sub_agents"):
            agent = self._conversion.reader_for(agent.source.fields["sub_agents"][0])
        return take_schema(agent, "input_schema", self._conversion.builder)

    def _add_node(self, agent: FieldReader, ancestry: Ancestry) -> str:
        source = agent.source
        # The node is added before its children, so that the file lists them in reading order.
        node = self._conversion.add_node(
            source.name, "noop", description=agent.take_description()
        )
        self._conversion.agents[node.id] = agent
        self._conversion.own_ids[source] = node.id
        usual_name = identifier(source.name, start="node_")
        if source.kind == "LlmAgent" and usual_name != source.name:
            agent.note_differs(
                "name", "models and callbacks know it by a name with fewer underscores"
            )
        if source.kind in _CONTAINER_TYPES:
            node.type = _CONTAINER_TYPES[source.kind]
            node.children = [
                self.convert(child, ancestry.inside(source.kind))
                for child in agent.take("sub_agents", list, [])
            ]
            if source.kind == "LoopAgent":
                node.config |= _loop_config(agent)
        elif source.kind != "JoinNode":
            node.type, config = self._leaf(agent, node.id, ancestry)
            node.config |= config
        if ancestry.is_in_workflow:
            node.config |= _timeout_and_retry(agent)
        else:
            # ADK ignores these two anywhere else.
            agent.take("timeout")
            agent.take("retry_config")
        return node.id

    def _leaf(
        self, agent: FieldReader, id_: str, ancestry: Ancestry
    ) -> tuple[str, Json]:
        """Returns the node type and the config for an agent that is no container."""
        source = agent.source
        if agent.take("parallel_worker") and ancestry.is_in_workflow:
            agent.note_lost(
                "parallel_worker",
                "`parallel_worker`, so it runs once, on the whole list. Put it in a `map`",
            )
        if source.kind == "LlmAgent" and not _must_run_as_it_is(source, ancestry):
            model = LlmConverter(agent, id_, ancestry, self._conversion, self.convert)
            return "llm", model.config()
        if config := custom_config(agent, self._conversion, ancestry.is_in_workflow):
            if ancestry.is_heard_in_container and _may_speak(source, self._conversion):
                config["visible"] = True
            if "ParallelAgent" in ancestry.kinds:
                config["context"] = "branch"
            return "custom", config
        agent.note_lost(
            "", "all of it, as no module has a name for it. A `noop` has its place"
        )
        agent.remaining.clear()
        return "noop", {}

    def _with_steps_around(
        self, agent: FieldReader, id_: str, ancestry: Ancestry
    ) -> str:
        """Puts the node in a sequence with its callbacks and its question, if it has any."""
        conversion, node = self._conversion, self._conversion.builder.nodes[id_]
        ids = with_callbacks(agent, id_, conversion)
        if key := node.config.get("questionKey"):
            ids.append(self._add_question(agent, id_, key))
        if ids == [id_]:
            return id_
        wrapper = conversion.add_node(f"{id_}_steps", "sequential")
        wrapper.children = ids
        if ancestry.kinds[-1:] in [("LlmAgent",), ("AgentTool",)]:
            # A model is told the label and the description of the node that it calls on.
            wrapper.label = agent.source.name
            wrapper.config["description"] = node.config.pop("description")
        return wrapper.id

    def _add_question(self, agent: FieldReader, id_: str, key: str) -> str:
        """Adds the `human` node that asks what is in the key, and the condition before it."""
        conversion, code = self._conversion, agent.source.implementation
        human = conversion.add_node(f"answer_{id_}", "human", prompt=f"{{{key}}}")
        conversion.human_ids[agent.source] = human.id
        condition = conversion.add_node(
            f"if_{id_}_asks", "condition", condition=f"{key} is not None"
        )
        condition.children = [human.id]
        uses = conversion.effects_of(code).uses if code else {}
        if place := uses.get("response_schema=") or uses.get("payload="):
            agent.note_differs_at(
                place,
                "a `human` node asks its `RequestInput`, with no `payload` or `response_schema`, and the answer is text",
            )
        return condition.id


def _may_speak(source: AdkObject, conversion: Conversion) -> bool:
    """A function says nothing to the user unless it makes a message or runs a node."""
    if source.kind != "FunctionNode" or not source.implementation:
        return True
    effects = conversion.effects_of(source.implementation)
    signs = {"message=", "content=", "Content", "run_node"}
    return not effects.has_source or bool(effects.uses.keys() & signs)


def _must_run_as_it_is(model: AdkObject, ancestry: Ancestry) -> bool:
    """Tells whether a model has what no `llm` node can, and loses less if it is not drawn.

    One that is run as it is takes no part in the canvas's handoffs.
    """
    has_handoffs = "sub_agents" in model.fields or ancestry.kinds[-1:] == ("LlmAgent",)
    needs_adk = any(
        isinstance(model.fields.get(field), Unsupported) for field in _ONLY_ADK_RUNS
    )
    if isinstance(model.fields.get("instruction"), Unsupported):
        needs_adk, has_handoffs = True, "sub_agents" in model.fields
    return needs_adk and not has_handoffs and model.code is not None


def note_hidden_tool_calls(root: AdkObject, conversion: Conversion) -> None:
    """Notes each model whose tool calls ADK would show to the other agents of a container."""
    pending = [(root, False)]
    for agent, has_neighbours in pending:
        children = agent.fields.get("sub_agents", []) if agent.kind != "custom" else []
        tools = agent.fields.get("tools", []) if agent.kind == "LlmAgent" else []
        if has_neighbours and any(
            getattr(t, "source", "") != "google.adk.tools" for t in tools
        ):
            conversion.reader_for(agent).note_differs(
                "tools",
                "later models are shown its reply, and not its tools' results as in ADK",
            )
        for child in children:
            is_followed = agent.kind == "LoopAgent" or (
                agent.kind == "SequentialAgent" and child is not children[-1]
            )
            pending.append((child, has_neighbours or is_followed))


def _loop_config(loop: FieldReader) -> Json:
    rounds = loop.take("max_iterations", int | float | str)
    if rounds is None:
        loop.note_differs(
            "",
            "the loop is unbounded in ADK, and here fails after `maxVisits` rounds (25)",
        )
        return {"while": "true"}
    if not isinstance(rounds, str) and rounds < 1:
        return {"while": "false"}
    return {"maxIterations": rounds}


def _timeout_and_retry(agent: FieldReader) -> Json:
    """A canvas refuses zero for either, so zero is left unset."""
    config = {"timeout": agent.take("timeout", int | float) or None}
    if retry_config := agent.take("retry_config", AdkObject):
        retry = agent.part(retry_config)
        config["retry"] = retry.take("max_attempts", int, 5) or None
        retry.report_remaining()
    return config
