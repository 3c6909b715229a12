"""The config of an `llm` node."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from ...compiler.ir.tools import BUILTINS
from ...compiler.nodes.llm import Callbacks
from ...compiler.syntax.templates import literal
from . import models
from .conversion import Draft, Json
from .instructions import as_template, with_optional
from .objects import AdkObject, Code, Fields, Unnamed
from .output_schemas import output_schema
from .servers import server_tools


class Around(NamedTuple):
    """What an agent has from those above it."""

    model: tuple[tuple[str, Any], ...] = ()
    global_instruction: str = ""
    # Their kinds, innermost last.
    kinds: tuple[str, ...] = ()


# Draws an agent, and gives its node's id.
Draw = Callable[[AdkObject, Around], str]


class LlmNode:
    def __init__(
        self, agent: Fields, node: Json, around: Around, draft: Draft, draw: Draw
    ) -> None:
        self._agent, self._id, self._around, self._draft, self._draw = (
            agent,
            node["id"],
            around,
            draft,
            draw,
        )
        self._code: list[Code] = []
        # The nodes that run as its tools, with all that is inside them.
        self._helpers: list[str] = []

    def config(self) -> Json:
        agent, around, draft = self._agent, self._around, self._draft
        endpoint = models.endpoint(agent, draft) or dict(around.model)
        if not around.kinds:
            around = around._replace(
                global_instruction=agent.take("global_instruction", str, "")
            )
        early = agent.left.get("before_agent_callback", ())
        config: Json = {
            "instruction": self._instruction(around.global_instruction),
            "modelConfig": endpoint | models.sampling(agent, draft),
            "context": self._context(),
            "outputKey": agent.take("output_key", str),
            "outputSchema": output_schema(agent, draft),
            "tools": [
                text
                for tool in agent.take("tools", list, [])
                for text in self._tool(tool)
            ],
            "subAgents": self._sub_agents(
                around._replace(
                    model=tuple(endpoint.items()), kinds=(*around.kinds, "LlmAgent")
                )
            ),
            "callbacks": {
                to_camel(kind): refs
                for kind in Callbacks.model_fields
                if (refs := self._callbacks(kind))
            },
        }
        keys = draft.keys_written_by(self._code, agent)
        self._read_early([one for one in early if isinstance(one, Code)], config)
        return config | {"outputs": [k for k in keys if k != config["outputKey"]]}

    def _read_early(self, callbacks: list[Code], config: Json) -> None:
        """A canvas takes `outputs` to be written after the model is first asked."""
        draft = self._draft
        readers = [(self._agent, config)] + [
            (draft.origins[id_], draft.nodes[id_]["data"]["config"])
            for id_ in self._helpers
            if id_ in draft.origins
        ]
        for key in draft.keys_written_by(callbacks, self._agent):
            for reader, one in readers:
                text = one.get("instruction", "")
                if (optional := with_optional(text, key)) != text:
                    one["instruction"] = optional
                    reader.differs(
                        "instruction",
                        f"`{{{key}}}` comes from a `before_agent_callback`, and is now optional: if that leaves it unset it is empty, where ADK fails",
                    )

    def _instruction(self, shared: str) -> str:
        agent = self._agent
        if static := agent.take("static_instruction", str, ""):
            agent.differs(
                "static_instruction",
                "`instruction` follows `static_instruction` in the system prompt, and is no user's message",
            )
        own = agent.take("instruction", str, "")
        text = "\n\n".join(
            filter(None, [as_template(shared), literal(static), as_template(own)])
        )
        if not text and "instruction" not in agent.left:
            agent.differs(
                "instruction",
                "it has no instruction, so one is made from its description or its name",
            )
        return self._draft.prose(text, agent, "instruction")

    def _context(self) -> str | None:
        agent, in_workflow = self._agent, self._around.kinds[-1:] == ("Workflow",)
        shown = agent.take("include_contents", str)
        mode = agent.take("mode", str) if agent.left.get("mode") != "task" else None
        if shown == "none" and not in_workflow:
            agent.differs(
                "include_contents",
                "`context: previous` shows it all outputs directly before it, where ADK shows the last message",
            )
        is_alone = in_workflow and mode != "chat" and shown != "default"
        return "previous" if shown == "none" or is_alone else None

    def _tool(self, tool: Any) -> list[str]:
        agent, draft = self._agent, self._draft
        if isinstance(tool, Unnamed):
            agent.lost("tools", f"the tool {tool.what}")
            return []
        if isinstance(tool, Code):
            return self._named_tool(tool)
        if tool.kind == "McpToolset":
            return server_tools(tool, agent, draft)
        fields = draft.fields_of(tool, agent)
        helper, function = fields.take("agent", AdkObject), fields.take("func")
        if fields.take("skip_summarization"):
            fields.differs(
                "skip_summarization",
                "its model is called again with the tool's result, as a canvas has no `skip_summarization`",
            )
        fields.report_rest()
        if not helper:
            fields.differs(
                "",
                "a tool cannot pause the run, to be confirmed or to finish later. Use a `human` node",
            )
            return self._tool(
                function or Unnamed(f"`{tool.kind}`, which names nothing")
            )
        if helper.kind != "LlmAgent":
            fields.differs(
                "",
                f"the tool `{helper.name}` runs on a copy of the state, so the keys that it writes are lost",
            )
        count = len(draft.nodes)
        draft.connect(self._id, id_ := self._draw(helper, Around(kinds=("AgentTool",))))
        self._helpers += [id_, *list(draft.nodes)[count:]]
        return [f"agent:{id_}"]

    def _named_tool(self, tool: Code) -> list[str]:
        if tool.source == "google.adk.tools" and tool.name in BUILTINS:
            return [tool.name] if tool.name != "exit_loop" or self._can_exit() else []
        if str(tool.source).startswith("google.adk.") and tool.name in (
            "transfer_to_agent",
            "get_user_choice",
            "request_input",
        ):
            self._agent.lost(
                "tools", f"the tool `{tool.name}`. Use `subAgents` or a `human` node"
            )
            return []
        self._code.append(tool)
        return [self._draft.ref(tool)]

    def _can_exit(self) -> bool:
        agent, kinds = self._agent, self._around.kinds
        if "LoopAgent" not in kinds:
            agent.lost("tools", "`exit_loop`, as it is in no loop")
            return False
        if kinds.count("LoopAgent") > 1:
            agent.differs(
                "tools",
                "its nested `exit_loop` leaves only the innermost loop, where ADK leaves them all",
            )
        inside = kinds[len(kinds) - kinds[::-1].index("LoopAgent") :]
        if "SequentialAgent" in inside:
            agent.differs(
                "tools",
                "`exit_loop` skips the rest of its sequence, which ADK would still run",
            )
        if inside[-1:] == ("ParallelAgent",):
            agent.differs(
                "tools",
                "the branches beside its `exit_loop` run to their end, where ADK cancels them",
            )
        return True

    def _sub_agents(self, around: Around) -> list[str]:
        agent, children = self._agent, self._agent.take("sub_agents", list, [])
        for setting in ("disallow_transfer_to_parent", "disallow_transfer_to_peers"):
            agent.take(setting)
        if children:
            agent.differs(
                "sub_agents",
                "a sub-agent cannot hand back or to its peers, and each turn starts at the root, where ADK stays with the sub-agent",
            )
        ids = [self._draw(child, around) for child in children]
        for id_ in ids:
            self._draft.connect(self._id, id_)
        return ids

    def _callbacks(self, kind: str) -> list[str]:
        codes = named_callbacks(self._agent, f"{kind}_callback")
        self._code += codes
        return list(map(self._draft.ref, codes))


def named_callbacks(agent: Fields, field: str) -> list[Code]:
    callbacks = agent.take(field, list, [])
    for one in (one for one in callbacks if isinstance(one, Unnamed)):
        agent.lost(field, f"the callback {one.what}")
    return [one for one in callbacks if isinstance(one, Code)]
