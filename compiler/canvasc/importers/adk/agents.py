"""Converts a tree of ADK agents to nodes.

This module picks each agent's node type, and converts the containers itself. Models, workflows
and the project's own classes each have a module of their own.
"""

from functools import partial

from ...compiler.limits import MAX_NODES
from ..result import CannotImport, Json
from .conversion import Ancestry, Conversion, FieldReader
from .custom_nodes import custom_config
from .llm_agents import LlmConverter
from .objects import AdkObject, Unsupported
from .workflows import Ends, convert_workflow

_CONTAINER_TYPES = {
    "SequentialAgent": "sequential",
    "ParallelAgent": "parallel",
    "LoopAgent": "loop",
}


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
        if source not in self._tool_ids:
            self._tool_ids[source] = self._add_nodes(source, ancestry).entry
        return self._tool_ids[source]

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
            id_ = self._add_node(agent, ancestry)
            id_ = self._wrap_in_callbacks(agent, id_)
            ends = Ends(id_, id_)
        agent.report_remaining()
        return ends

    def _add_node(self, agent: FieldReader, ancestry: Ancestry) -> str:
        source = agent.source
        # The node is added before its children, so that the file lists them in reading order.
        node = self._conversion.add_node(
            source.name, "noop", description=agent.take_description()
        )
        self._conversion.agents[node.id] = agent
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
        # A model whose instruction is a function keeps it only if it is run as it is.
        runs_as_it_is = (
            isinstance(agent.remaining.get("instruction"), Unsupported)
            and "sub_agents" not in agent.remaining
            and source.code is not None
        )
        if source.kind == "LlmAgent" and not runs_as_it_is:
            model = LlmConverter(agent, id_, ancestry, self._conversion, self.convert)
            return "llm", model.config()
        if config := custom_config(agent, self._conversion):
            return "custom", config
        agent.note_lost(
            "", "all of it, as no module has a name for it. A `noop` has its place"
        )
        agent.remaining.clear()
        return "noop", {}

    def _wrap_in_callbacks(self, agent: FieldReader, id_: str) -> str:
        """Puts the callbacks around the node as steps, as only an `llm` node has callbacks."""
        before = self._callback_steps(agent, "before_agent_callback")
        after = self._callback_steps(agent, "after_agent_callback")
        if not (before or after):
            return id_
        wrapper = self._conversion.add_node(f"{id_}_with_callbacks", "sequential")
        wrapper.children = [*before, id_, *after]
        return wrapper.id

    def _callback_steps(self, agent: FieldReader, field: str) -> list[str]:
        conversion, ids = self._conversion, []
        for code in agent.take_callbacks(field):
            step = conversion.add_node(
                code.name,
                "custom",
                adkNode=conversion.reference_to(code),
                outputs=conversion.analyse_code([code], agent),
            )
            ids.append(step.id)
            agent.note_differs(
                field,
                f"`{code.name}` is a step of its own: what it returns skips nothing, and `agent_name` is the step's name",
            )
        return ids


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
