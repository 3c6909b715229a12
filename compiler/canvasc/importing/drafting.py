"""Drawing what was found as a canvas."""

from pathlib import Path
from typing import Any

from ..limits import MAX_NODES
from .draft import Draft, Json
from .found import CannotImport, Code, Fields, Found, Unnamed
from .graphs import draw_graph
from .llm_nodes import Around, LlmNode, named_callbacks
from .secrets import in_prose, in_setting, is_secret_name, variable_name

_CONTAINERS = {
    "SequentialAgent": "sequential",
    "ParallelAgent": "parallel",
    "LoopAgent": "loop",
}


class Drafter:
    def __init__(self, folder: Path) -> None:
        self.draft = Draft(folder)
        # An agent that several models have as a tool is one node.
        self._tools: dict[Found, str] = {}

    def draw(self, found: Found, around: Around) -> str:
        if around.kinds != ("AgentTool",):
            return self._ends(found, around)[0]
        if found not in self._tools:
            self._tools[found] = self._ends(found, around)[0]
        return self._tools[found]

    def _ends(self, found: Found, around: Around) -> tuple[str, str]:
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
            node = self.draft.add(
                found.name, "noop", description=agent.take("description", str)
            )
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
        if found.kind == "LlmAgent" and not (is_computed and found.code):
            node["type"] = "llm"
            return LlmNode(agent, node, around, self.draft, self.draw).config()
        is_plain = not any(
            isinstance(v, Unnamed | Found) or k in ("sub_agents", "tools")
            for k, v in agent.left.items()
        )
        needs_route = found.code and around.kinds[-1:] == ("Workflow",)
        if isinstance(agent.left.get("class"), Code) and not (
            found.code and (needs_route or not is_plain)
        ):
            node["type"] = "custom"
            return self._own_class(agent)
        if not found.code:
            agent.lost(
                "", "all of it, as no module has a name for it. A `noop` has its place"
            )
            agent.left.clear()
            return {}
        node["type"] = "custom"
        return self._as_it_is(agent, found.code)

    def _own_class(self, agent: Fields) -> Json:
        code, arguments = agent.take("class"), {}
        for name, value in list(agent.left.items()):
            if _is_data(value) and name not in ("timeout", "retry_config"):
                arguments[name] = self._without_secrets(agent.take(name), name, agent)
        ref, outputs = self.draft.ref(code), self.draft.keys_written_by([code])
        outputs += [
            key for key in [arguments.get("output_key")] if key and key not in outputs
        ]
        agent.differs(
            "class",
            "it must write the keys in its `outputs`, and no others. "
            + (
                "See that they are right"
                if self.draft.code[code] is not None
                else "Its source is not there to read, so list them"
            ),
        )
        return {"agentClass": ref, "args": arguments, "outputs": outputs}

    def _without_secrets(self, value: Any, name: str, agent: Fields) -> Any:
        if isinstance(value, dict):
            return {
                str(key): self._without_secrets(item, str(key), agent)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._without_secrets(item, name, agent) for item in value]
        if not isinstance(value, str):
            return value
        wanted, claim = (
            variable_name(agent.found.name, name),
            self.draft.claim_for(agent, name),
        )
        is_setting = (
            is_secret_name(name) and not name.endswith(("state_key", "input_key"))
        ) or "://" in value
        cleaned = (
            in_setting(name, value, wanted, claim)
            if is_setting
            else in_prose(value, wanted, claim)
        )
        if "${" in cleaned and is_setting or cleaned != value:
            agent.lost(
                name,
                f"the secret in `{name}`. `args` read no variable, so have the class read it from the environment",
            )
        return cleaned

    def _as_it_is(self, agent: Fields, code: Code) -> Json:
        """The object itself is run, with all its settings."""
        ref, found = self.draft.ref(code), agent.found
        if found.kind != "FunctionNode":
            agent.differs(
                "instruction",
                "it is run as it is, so what is inside it is neither drawn nor checked",
            )
        elif self.draft.code[code] is None:
            agent.differs(
                "",
                "its source is not there to read, so list the keys that it writes in `outputs`",
            )
        agent.left = {
            name: value
            for name, value in agent.left.items()
            if name in ("retry_config", "timeout") or name.startswith("app.")
        }
        return {"adkNode": ref, "outputs": self.draft.keys_written_by([code])}

    def _attempts(self, agent: Fields) -> Json:
        config = {"timeout": agent.take("timeout", int | float)}
        if retry := agent.take("retry_config", Found):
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
                ref = self.draft.ref(code)
                ids.append(
                    self.draft.add(
                        code.name,
                        "custom",
                        adkNode=ref,
                        outputs=self.draft.keys_written_by([code]),
                    )["id"]
                )
                agent.differs(
                    field,
                    f"`{code.name}` is a step of its own, and what it returns skips nothing",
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


def _is_data(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float)
