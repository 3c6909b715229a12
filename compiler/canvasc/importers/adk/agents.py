"""Drawing what was found as a canvas."""

from pathlib import Path

from ...compiler.limits import MAX_NODES
from ..result import CannotImport
from .conversion import Draft, Json
from .custom_nodes import own_node
from .llm_agents import Around, LlmNode, named_callbacks
from .objects import AdkObject, Fields, Unnamed
from .workflows import draw_graph

_CONTAINERS = {
    "SequentialAgent": "sequential",
    "ParallelAgent": "parallel",
    "LoopAgent": "loop",
}


class Drafter:
    def __init__(self, folder: Path) -> None:
        self.draft = Draft(folder)
        # An agent that several models have as a tool is one node.
        self._tools: dict[AdkObject, str] = {}

    def draw(self, found: AdkObject, around: Around) -> str:
        if around.kinds != ("AgentTool",):
            return self._ends(found, around)[0]
        if found not in self._tools:
            self._tools[found] = self._ends(found, around)[0]
        return self._tools[found]

    def _ends(self, found: AdkObject, around: Around) -> tuple[str, str]:
        if len(self.draft.nodes) > MAX_NODES:
            raise CannotImport(
                f"{found.place}: the workflow has more than {MAX_NODES:,} nodes", ""
            )
        agent, inside = (
            self.draft.fields_of(found),
            around._replace(kinds=(*around.kinds, found.kind)),
        )
        if found.kind == "Workflow" and set(around.kinds) <= {"Workflow"}:
            ends = draw_graph(
                agent,
                self.draft,
                lambda one: self._ends(one, inside),
                bool(around.kinds),
            )
        else:
            about = self.draft.prose(
                agent.take("description", str, ""), agent, "description"
            )
            node = self.draft.add(found.name, "noop", description=about)
            self.draft.origins[node["id"]] = agent
            node["data"]["config"] |= self._config(agent, node, around, inside)
            if around.kinds[-1:] == ("Workflow",):
                node["data"]["config"] |= self._attempts(agent)
            id_ = self._with_callbacks(agent, node["id"])
            ends = id_, id_
        agent.report_rest()
        return ends

    def _config(
        self, agent: Fields, node: Json, around: Around, inside: Around
    ) -> Json:
        found = agent.found
        if found.kind in _CONTAINERS:
            node["type"] = _CONTAINERS[found.kind]
            node["data"]["children"] = [
                self.draw(child, inside) for child in agent.take("sub_agents", list, [])
            ]
            return _rounds(agent) if found.kind == "LoopAgent" else {}
        if found.kind == "JoinNode":
            return {}
        is_computed = (
            isinstance(agent.left.get("instruction"), Unnamed)
            and "sub_agents" not in agent.left
        )
        if agent.take("parallel_worker") and around.kinds[-1:] == ("Workflow",):
            agent.lost(
                "parallel_worker",
                "`parallel_worker`, so it runs once, on the whole list. Put it in a `map`",
            )
        if found.kind == "LlmAgent" and not (is_computed and found.code):
            node["type"] = "llm"
            return LlmNode(agent, node, around, self.draft, self.draw).config()
        if config := own_node(agent, self.draft):
            node["type"] = "custom"
            return config
        agent.lost(
            "", "all of it, as no module has a name for it. A `noop` has its place"
        )
        agent.left.clear()
        return {}

    def _attempts(self, agent: Fields) -> Json:
        config = {"timeout": agent.take("timeout", int | float)}
        if retry := agent.take("retry_config", AdkObject):
            fields = self.draft.fields_of(retry, agent)
            config["retry"] = fields.take("max_attempts", int, 5)
            fields.report_rest()
        return config

    def _with_callbacks(self, agent: Fields, id_: str) -> str:
        """Only a model has callbacks on a canvas, so any other agent's become steps around it."""
        steps: dict[str, list[str]] = {
            "before_agent_callback": [],
            "after_agent_callback": [],
        }
        for field, ids in steps.items():
            for code in named_callbacks(agent, field):
                ref, keys = (
                    self.draft.ref(code),
                    self.draft.keys_written_by([code], agent),
                )
                ids.append(
                    self.draft.add(code.name, "custom", adkNode=ref, outputs=keys)["id"]
                )
                agent.differs(
                    field,
                    f"`{code.name}` is a step of its own: what it returns skips nothing, and `agent_name` is the step's name",
                )
        before, after = steps.values()
        if not (before or after):
            return id_
        outer = self.draft.add(f"{id_}_with_callbacks", "sequential")
        outer["data"]["children"] = [*before, id_, *after]
        return str(outer["id"])


def _rounds(loop: Fields) -> Json:
    most = loop.take("max_iterations", int | float | str)
    if most is None:
        loop.differs(
            "",
            "the loop is unbounded in ADK, and here fails after `maxVisits` rounds (25)",
        )
        return {"while": "true"}
    return (
        {"while": "false"}
        if not isinstance(most, str) and most < 1
        else {"maxIterations": most}
    )
