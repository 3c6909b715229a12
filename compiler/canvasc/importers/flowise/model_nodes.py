"""Converts the nodes that call a model: LLM, Agent, Condition Agent and Human Input."""

import json

from ..models import providers
from ..reading.fields import as_list, as_object, as_text
from ..result import Json
from .conversion import Branch, Text, Value
from .converter import Converter
from .export import Node, decoded, is_on, rows
from .memory import has_memory
from .schemas import reply_schema, scenarios_of
from .texts import joined

_NAME_FIELDS = ("customModelName", "customModel", "modelName", "model")
_URL_FIELDS = ("basepath", "basePath", "baseUrl", "baseURL")
# These change nothing that a model is sent, or are read elsewhere.
_NO_SETTINGS = (
    *("credential", "FLOWISE_CREDENTIAL_ID", "cache", "streaming", "keepAlive"),
    *("allowImageUploads", "imageResolution", "strictToolCalling", "reasoning"),
    *_NAME_FIELDS,
    *_URL_FIELDS,
)
_CHOOSE = (
    "You are given an input, a list of scenarios and an instruction. Follow the instruction to "
    'pick the scenario that fits the input best, and reply with {"output": "that scenario"}.'
)
_ASK = (
    "Sum up the conversation briefly, and repeat the assistant's last message in full. "
    "Then ask whether to proceed, or what to change."
)
_HOW_TO_ANSWER = "\n\n(Answer proceed or reject, with any feedback after it.)"


class ModelNodes(Converter):
    def llm(self, node: Node) -> None:
        model = self._model_config(node)
        messages = self._own_messages(node)
        if has_memory(node):
            messages += self.memory.messages(node, model)
            if text := self.variables.read(node, node.setting("UserMessage")):
                messages.append(self._message(node, "user", text))
        elif all(message["role"] != "user" for message in messages):
            messages += self._request_if_first(node, has_others=bool(messages))
        self._define(node, model, messages)

    def condition_agent(self, node: Node) -> None:
        read, model = self.variables.read, self._model_config(node)
        system: Text = [_CHOOSE]
        if is_on(node.setting("OverrideSystemPrompt")):
            system = read(node, node.setting("SystemPrompt")) or system
        scenarios = self.variables.cleaned(node, scenarios_of(node))
        listed = json.dumps(scenarios, ensure_ascii=False, separators=(",", ":"))
        task = joined(
            ['{"input": '],
            read(node, node.setting("Input")) or self.variables.request,
            [f', "scenarios": {listed}, "instruction": '],
            read(node, node.setting("Instructions")),
            ["}"],
        )
        messages = [self._message(node, "system", system)]
        if has_memory(node):
            messages += self.memory.messages(node, model)
        self._define(node, model, [*messages, self._message(node, "user", task)])
        key = self.conversion.key_of(node)
        self.conversion.chains[node].branches = [
            *(Branch(name, f"{key}.output == {name!r}") for name in scenarios[:-1]),
            Branch(scenarios[-1] if scenarios else ""),
        ]

    def human_input(self, node: Node) -> None:
        read = self.variables.read
        if node.setting("DescriptionType") == "dynamic" and node.setting("Model"):
            question = self._written_question(node)
        else:
            last = self.memory.last_message(node)
            own = read(node, node.setting("Description")) or ["Do you want to proceed?"]
            question = joined(last, ["\n\n"] if last else [], own)
        key = self.conversion.key_of(node)
        if node.setting("EnableFeedback") is False:
            config: Json = {"choices": ["proceed", "reject"]}
            proceeds = f"{key} == 'proceed'"
        else:
            config, question = {}, [*question, _HOW_TO_ANSWER]
            proceeds = f"{key}.strip().lower().startswith('proceed')"
        prompt = self.texts.prompt(node, question)
        self.conversion.define(node, "human", {"prompt": prompt, **config})
        self.conversion.chains[node].branches = [
            Branch("proceed", proceeds),
            Branch("reject"),
        ]

    def _written_question(self, node: Node) -> Text:
        model = self._model_config(node)
        task = self.variables.read(node, node.setting("ModelPrompt")) or [_ASK]
        messages = [
            *self.memory.messages(node, model),
            self._message(node, "user", task),
        ]
        key = self.builder.new_key(f"{node.label} question")
        config = {"modelConfig": model, "messages": messages, "outputKey": key}
        self._limit_history(config)
        self.conversion.add_before(node, "Write the question", "llm", config)
        return [Value(key)]

    def _own_messages(self, node: Node) -> list[Json]:
        messages: list[Json] = []
        for row in rows(node.setting("Messages")):
            role = as_text(row.get("role"))
            if not role or not (text := self.variables.read(node, row.get("content"))):
                continue
            if role == "system":
                # Flowise puts each at the very start, so the last one comes first.
                messages.insert(0, self._message(node, role, text))
            else:
                role = {"developer": "system", "assistant": role}.get(role, "user")
                messages.append(self._message(node, role, text))
        return messages

    def _request_if_first(self, node: Node, has_others: bool) -> list[Json]:
        """Without memory, only the run's first model is sent the user's message."""
        if has_others and not self.memory.may_be_first(node):
            return []
        if not self.memory.is_always_first(node):
            text = "it is always sent the user's message. In Flowise it was only if no model had run before"
            self.conversion.note("differs", node, text)
        return [self._message(node, "user", self.variables.request)]

    def _message(self, node: Node, role: str, text: Text) -> Json:
        title = "" if role == "system" else role
        return {"role": role, "content": self.texts.prompt(node, text, title)}

    def _define(self, node: Node, model: Json, messages: list[Json]) -> None:
        config: Json = {"modelConfig": model, "messages": messages}
        self._limit_history(config)
        takes_images = as_object(node.setting("ModelConfig")).get("allowImageUploads")
        if is_on(takes_images) and (has_memory(node) or self.memory.may_be_first(node)):
            config["attach"] = ["user_files"]
        config["outputSchema"] = self.variables.cleaned(node, reply_schema(node))
        self.conversion.define(node, "llm", config)

    def _limit_history(self, config: Json) -> None:
        roles = [message["role"] for message in config["messages"]]
        if self.memory.is_ephemeral and "conversation" in roles:
            config["history"] = 0

    def _model_config(self, node: Node) -> Json:
        given = as_object(node.setting("ModelConfig"))
        name, url = (
            next((text for f in fields if (text := as_text(given.get(f)).strip())), "")
            for fields in (_NAME_FIELDS, _URL_FIELDS)
        )
        unused = [*_NO_SETTINGS, f"{node.kind}Model"]
        # The editor saves these even while the switch that shows them is off.
        if not is_on(given.get("extendedThinking")):
            unused += ["budgetTokens", "extendedThinking"]
        if not is_on(given.get("reasoning")):
            unused += ["reasoningEffort", "reasoningSummary"]
        settings = {field: given[field] for field in given if field not in unused}
        if stop := as_text(settings.get("stopSequence")):
            settings["stopSequence"] = [word.strip() for word in stop.split(",")]
        if safety := as_list(decoded(settings.get("safetySettings"))):
            settings["safetySettings"] = [
                {
                    "category": row.get("harmCategory"),
                    "threshold": row.get("harmBlockThreshold"),
                }
                for row in rows(safety)
            ]
        vendor = as_text(node.setting("Model"))
        return providers.model_config(
            self.builder, node.origin("model"), vendor, name, settings, base_url=url
        )
