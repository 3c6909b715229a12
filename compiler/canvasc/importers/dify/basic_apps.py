"""Gives a `chat`, `agent-chat` or `completion` app the graph that does the same.

Such an app has only a `model_config`. Once it is a chatflow, it is drawn like any other.
"""

import re
from itertools import pairwise
from typing import Any

from ..result import CannotImport, Json
from .app import SOURCE, App, Edge, Node
from .fields import as_flag, as_number, as_object, as_objects, as_text

_VARIABLE = re.compile(
    r"\{\{([A-Za-z_]\w{0,29}|#(?:context|query|histories)#)\}\}", re.ASCII
)
_QUERY = "{{#sys.query#}}"
_CONTEXT = (
    "Answer from the passages in <context> as if you knew them yourself, in the user's "
    "language. If you do not know, say so, and if you are unsure, ask.\n\n"
    "<context>\n{{#context#}}\n</context>\n"
)
# Text that looks like a reference of a workflow is only text here. This constant spells its start.
_BRACES = {"name": "braces", "value_type": "string", "value": "{{#"}
_USUAL_ITERATIONS = 5


def add_graph(app: App) -> None:
    config = as_object(app.document.get("model_config"))
    if not config:
        raise CannotImport(f"{app.path}: the {app.mode} app has no `model_config`")
    steps = _Steps(app, config).all()
    place = getattr(config, "place", str(app.path))
    for id_, type_, title, data in steps:
        app.nodes[id_] = Node(id_, type_, title, data, "", None, None, place)
    app.edges = [Edge(source, SOURCE, target) for source, target in pairwise(app.nodes)]
    app.environment_variables.append(_BRACES)
    app.mode, app.features = "advanced-chat", config


class _Steps:
    def __init__(self, app: App, config: Json) -> None:
        self._config, self._is_chat = config, app.mode != "completion"
        self._agent = as_object(config.get("agent_mode"))
        has_loop = self._agent.get("strategy") not in (None, "router", "react_router")
        is_on = as_flag(self._agent.get("enabled")) and has_loop
        self._is_agent = app.mode == "agent-chat" or (is_on and self._is_chat)
        # These are the references that stand for the prompt's variables, by their names.
        self._references: dict[str, str] = {}

    def all(self) -> list[tuple[str, str, str, Json]]:
        """Returns the id, the type, the title and the data of each node, in order."""
        inputs, fetched = self._form()
        steps = [("start", "start", "Start", {"variables": inputs})]
        for number, entry in enumerate(fetched, 1):
            name = as_text(entry.get("variable"))
            steps.append((f"data{number}", "tool", name, self._fetch(name, inputs)))
            self._references[name] = f"{{{{#data{number}.text#}}}}"
        datasets = self._datasets()
        if self._is_agent:
            steps.append(("reply", "agent", "Reply", self._agent_node(datasets)))
        else:
            if datasets:
                steps.append(
                    ("search", "knowledge-retrieval", "Search", self._search(datasets))
                )
            steps.append(("reply", "llm", "Reply", self._llm_node(bool(datasets))))
        return [*steps, ("answer", "answer", "Answer", {"answer": "{{#reply.text#}}"})]

    def _form(self) -> tuple[list[Json], list[Json]]:
        """Returns the variables that a user gives, and those that an API of the owner's gives."""
        inputs, fetched = [], as_objects(self._config.get("external_data_tools"))
        for entry in as_objects(self._config.get("user_input_form")):
            for kind, fields in entry.items():
                name = as_text(as_object(fields).get("variable"))
                if name and kind == "external_data_tool":
                    fetched.append(fields)
                elif name:
                    inputs.append(fields | {"type": kind})
                    self._references[name] = f"{{{{#start.{name}#}}}}"
        by_name = {
            as_text(entry.get("variable")): entry
            for entry in fetched
            if entry.get("variable") and as_flag(entry.get("enabled"), default=True)
        }
        return inputs, list(by_name.values())

    def _fetch(self, name: str, inputs: list[Json]) -> Json:
        selectors = {it["variable"]: ["start", it["variable"]] for it in inputs}
        selectors["query"] = ["sys", "query"]
        return {
            "provider_id": "external data",
            "tool_name": name,
            "tool_parameters": {
                name: {"type": "variable", "value": selector}
                for name, selector in selectors.items()
            },
        }

    def _datasets(self) -> list[Any]:
        listed = as_object(
            as_object(self._config.get("dataset_configs")).get("datasets")
        )
        # Old exports list them among the agent's tools.
        entries = as_objects(listed.get("datasets")) + as_objects(
            self._agent.get("tools")
        )
        datasets = (as_object(entry.get("dataset")) for entry in entries)
        return [
            dataset.get("id") for dataset in datasets if as_flag(dataset.get("enabled"))
        ]

    def _search(self, datasets: list[Any]) -> Json:
        settings = as_object(self._config.get("dataset_configs"))
        variable = as_text(self._config.get("dataset_query_variable"))
        is_own = not self._is_chat and variable in self._references
        return {
            "dataset_ids": datasets,
            "query_variable_selector": ["start", variable]
            if is_own
            else ["sys", "query"],
            "retrieval_mode": settings.get("retrieval_model"),
            "multiple_retrieval_config": {"score_threshold_enabled": False} | settings,
            "metadata_filtering_mode": settings.get("metadata_filtering_mode"),
        }

    def _shared_fields(self) -> Json:
        upload = as_object(self._config.get("file_upload"))
        takes_images = as_flag(as_object(upload.get("image")).get("enabled"))
        return {
            "memory": {"window": {"enabled": False}} if self._is_chat else None,
            "vision": {"enabled": as_flag(upload.get("enabled")) or takes_images},
        }

    def _llm_node(self, has_context: bool) -> Json:
        return self._shared_fields() | {
            "model": self._config.get("model"),
            "prompt_template": self._messages(has_context),
            "context": {
                "enabled": has_context,
                "variable_selector": ["search", "result"],
            },
        }

    def _messages(self, has_context: bool) -> Any:
        config = self._config
        if config.get("prompt_type") == "advanced":
            chat = as_objects(as_object(config.get("chat_prompt_config")).get("prompt"))
            whole = as_object(
                as_object(config.get("completion_prompt_config")).get("prompt")
            )
            is_completion = as_object(config.get("model")).get("mode") == "completion"
            if whole.get("text") and (is_completion or not chat):
                return {
                    "text": self._text(
                        whole["text"],
                        {
                            "#query#": _QUERY,
                            "#histories#": "",
                            "#context#": "{{#context#}}",
                        },
                    )
                }
            if chat:
                special = {"#context#": "{{#context#}}"}
                return [
                    {
                        "role": it.get("role"),
                        "text": self._text(it.get("text"), special),
                    }
                    for it in chat
                ]
        prompt = self._text(config.get("pre_prompt"), {})
        prompt += "\n" if prompt else ""
        if has_context:
            prompt += "\n" + _CONTEXT if prompt else _CONTEXT
        # A completion app has no query, and then its prompt is the user's message.
        return [{"role": "system" if self._is_chat else "user", "text": prompt}]

    def _agent_node(self, datasets: list[Any]) -> Json:
        rounds = as_number(self._agent.get("max_iteration")) or _USUAL_ITERATIONS
        parameters = {
            "model": self._config.get("model"),
            "instruction": self._text(self._config.get("pre_prompt"), {}),
            "query": _QUERY,
            "tools": [
                it for it in as_objects(self._agent.get("tools")) if it.get("tool_name")
            ],
            # An app gets one more call to answer in, which an agent node has to count.
            "maximum_iterations": rounds + 1,
        }
        is_react = self._agent.get("strategy") in ("react", "cot")
        return self._shared_fields() | {
            "agent_strategy_name": "ReAct" if is_react else "function_calling",
            "agent_parameters": {
                name: {"value": value} for name, value in parameters.items()
            },
            "dataset_ids": datasets,
        }

    def _text(self, written: Any, special: dict[str, str]) -> str:
        """Turns each `{{name}}` into a reference. Dify writes an unknown one as `{name}`."""
        references = self._references | special
        parts = _VARIABLE.split(re.sub(r"<\|[^|\n]*\|>", "", as_text(written)))
        return "".join(
            references.get(part, f"{{{part}}}")
            if index % 2
            else part.replace("{{#", "{{#env.braces#}}")
            for index, part in enumerate(parts)
        )
