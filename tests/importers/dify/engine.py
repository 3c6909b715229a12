"""Runs a Dify app on graphon, which is Dify's own engine. It needs Python 3.12.

The scheduler, the variables and the nodes are graphon's. This module supplies what Dify's
server would: a scripted model, chat history, file storage, and a code runner with no
sandbox. So give it only apps whose code you have read.

As a program it takes a turn for each line of its input, and writes a line with the result.
A turn that has an `app` begins a conversation.

    {"app", "query", "inputs", "files", "replies"}
    {"output", "error", "prompts"}
"""

import json
import logging
import mimetypes
import sys
import time
import uuid
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import jinja2
from graphon import dsl
from graphon.dsl.entities import DslCredentials
from graphon.dsl.node_factory import SlimDslNodeFactory
from graphon.engine import Engine
from graphon.engine_events.node import NodeRunSucceededEvent
from graphon.file import file_manager
from graphon.file.enums import FileTransferMethod, FileType
from graphon.file.models import File
from graphon.file.runtime import use_workflow_file_runtime
from graphon.graph.graph import Graph
from graphon.model_runtime.entities import llm_entities, message_entities
from graphon.model_runtime.entities.model_entities import AIModelEntity, ModelFeature
from graphon.nodes.code.code_node import CodeNode
from graphon.nodes.code.limits import CodeNodeLimits
from graphon.nodes.http_request.config import build_http_request_config
from graphon.nodes.http_request.node import HttpRequestNode, HttpRequestNodeDependencies
from graphon.nodes.llm.node import LLMNode
from graphon.nodes.parameter_extractor.parameter_extractor_node import (
    ParameterExtractorNode,
)
from graphon.nodes.question_classifier.question_classifier_node import (
    QuestionClassifierNode,
    QuestionClassifierNodeDependencies,
)
from graphon.nodes.template_transform.template_transform_node import (
    TemplateTransformNode,
)
from graphon.runtime.init_params import InitParams
from graphon.runtime.runtime_state import RuntimeState
from graphon.runtime.variable_pool import VariablePool
from graphon.template_rendering import Jinja2TemplateRenderer, TemplateRenderError
from graphon.variables.factory import build_segment_with_type
from graphon.variables.types import SegmentType
from graphon.workflow_type_encoder import WorkflowRuntimeTypeConverter

from .script import Script, message, with_files_joined

# These are the defaults of Dify's server.
CODE_LIMITS = CodeNodeLimits(
    max_string_length=400_000,
    max_number=2**63 - 1,
    min_number=-(2**63),
    max_precision=20,
    max_depth=5,
    max_number_array_length=1000,
    max_string_array_length=30,
    max_object_array_length=30,
)


class Storage:
    """Holds the files of a conversation, both those given and those downloaded."""

    multimodal_send_format = "base64"

    def __init__(self):
        self._files, self._contents = {}, {}

    def upload(self, path):
        content, kind = Path(path).read_bytes(), mimetypes.guess_type(path)[0]
        return self.create_file_by_raw(content, kind, Path(path).name)

    def create_file_by_raw(self, file_binary, mimetype, filename=None):
        key = uuid.uuid4().hex
        filename = filename or key + mimetypes.guess_extension(mimetype)
        self._contents[key] = file_binary
        self._files[key] = File(
            file_id=key,
            reference=key,
            transfer_method=FileTransferMethod.LOCAL_FILE,
            file_type=FileType.IMAGE if "image" in mimetype else FileType.DOCUMENT,
            filename=filename,
            extension=Path(filename).suffix,
            mime_type=mimetype,
            size=len(file_binary),
        )
        return self._files[key]

    def build_from_mapping(self, mapping):
        return self._files[mapping["tool_file_id"]]

    def load_file_bytes(self, file):
        return self._contents[file.id]

    def resolve_file_url(self, file, for_external=True):
        return f"/files/{file.filename}"


class ScriptedModel:
    """Records each prompt of one node, and replies to it from the turn's script."""

    provider, model_name, stop = "scripted", "scripted", None

    def __init__(self, data, script, prompts):
        self.parameters = {}
        self._data, self._script, self._prompts = data, script, prompts

    def get_model_schema(self):
        return AIModelEntity(
            model=self.model_name,
            label={"en_US": self.model_name},
            model_type="llm",
            fetch_from="predefined-model",
            model_properties={},
            features=list(ModelFeature),
        )

    def get_llm_num_tokens(self, prompt_messages):
        return 0

    def is_structured_output_parse_error(self, error):
        return isinstance(error, json.JSONDecodeError)

    def invoke_llm(self, prompt_messages, stream, **settings):
        said = self._reply_to(prompt_messages)
        usage = llm_entities.LLMUsage.empty_usage()
        if not stream:
            return llm_entities.LLMResult(model="scripted", message=said, usage=usage)
        return self._stream(llm_entities.LLMResultChunk, said)

    def invoke_llm_with_structured_output(self, prompt_messages, **settings):
        said = self._reply_to(prompt_messages)
        chunk_class = llm_entities.LLMResultChunkWithStructuredOutput
        value = json.loads(said.content)
        return self._stream(chunk_class, said, structured_output=value)

    def _stream(self, chunk_class, said, **fields):
        delta = {"index": 0, "message": said, "finish_reason": "stop"}
        yield chunk_class(model=self.model_name, delta=delta, **fields)

    def _reply_to(self, messages):
        prompt = with_files_joined(_written(sent) for sent in messages)
        self._prompts.append(prompt)
        match self._script.reply_to(prompt):
            case {"status": status}:
                raise ConnectionError(f"the model answered {status}")
            case {"class": int(index)}:
                chosen = self._data.classes[index]
                fields = {"category_id": chosen.id, "category_name": chosen.name}
                text = json.dumps(fields)
            case reply:
                text = reply if isinstance(reply, str) else json.dumps(reply)
        return message_entities.AssistantPromptMessage(content=text)


def _written(sent):
    if isinstance(sent.content, str):
        return message(sent.role.value, sent.content)
    text = "".join(part.data for part in sent.content if part.type == "text")
    attached = [part.mime_type for part in sent.content if part.type != "text"]
    return message(sent.role.value, text, attached)


class PythonRunner:
    def execute(self, language, code, inputs):
        namespace = {}
        exec(code, namespace)  # noqa: S102 - running it is what a code node does
        return _through_json(namespace["main"](**_through_json(inputs)))

    def is_execution_error(self, error):
        return True


def _through_json(value):
    return json.loads(
        json.dumps(WorkflowRuntimeTypeConverter().to_json_encodable(value))
    )


class ServerJinja(Jinja2TemplateRenderer):
    """Dify's server renders with Jinja's defaults, so that an undefined name is empty."""

    def render_template(self, template, variables):
        try:
            return jinja2.Template(template).render(_through_json(dict(variables)))
        except Exception as error:
            raise TemplateRenderError(str(error)) from error


@dataclass
class NodeFactory(SlimDslNodeFactory):
    """Builds the nodes that need the server, and leaves the others to graphon's factory."""

    conversation: "Conversation"

    def validate_node(self, node_config):
        if node_class := _class_of(node_config):
            return node_class.execution_type
        return super().validate_node(node_config)

    def create_node(self, node_config):
        if not (node_class := _class_of(node_config)):
            return super().create_node(node_config)
        data = node_class.validate_node_data(node_config["data"])
        return node_class(
            node_id=node_config["id"],
            data=data,
            init_params=self.init_params,
            runtime_state=self.runtime_state,
            **self.conversation.services_for(data),
        )


def _class_of(node_config):
    kind = node_config["data"].type
    if kind == "document-extractor":
        # This imports pandas and several document libraries, which most apps don't need.
        from graphon.nodes.document_extractor import DocumentExtractorNode

        return DocumentExtractorNode
    return {
        "code": CodeNode,
        "http-request": HttpRequestNode,
        "llm": LLMNode,
        "parameter-extractor": ParameterExtractorNode,
        "question-classifier": QuestionClassifierNode,
        "template-transform": TemplateTransformNode,
    }.get(kind)


class Conversation:
    """Takes the turns of one conversation with an app. A workflow has only one."""

    def __init__(self, app, workers=1):
        self._is_chat, self._workers = app["app"]["mode"] == "advanced-chat", workers
        # Graphon's loader does not know the aggregator's old name.
        for node in app["workflow"]["graph"]["nodes"]:
            if node["data"]["type"] == "variable-assigner":
                node["data"]["type"] = "variable-aggregator"
        plan = dsl.inspect(json.dumps(app | {"kind": "app"}, ensure_ascii=False))
        self._graph = plan.document.graph_config
        nodes = self._graph["nodes"]
        self._start = next(node for node in nodes if node["data"]["type"] == "start")
        self._storage, self._earlier, self._lasting = Storage(), [], {}
        for scope, field in [("env", "environment"), ("conversation", "conversation")]:
            for variable in app["workflow"].get(f"{field}_variables") or []:
                kind = SegmentType(variable["value_type"])
                segment = build_segment_with_type(kind, variable["value"])
                self._lasting[scope, variable["name"]] = segment

    def take_turn(self, query="", inputs=None, files=(), replies=None):
        """Returns the turn's output or its error, and the prompts that it sent."""
        self._script, self._prompts = Script(replies or {}), []
        with use_workflow_file_runtime(self._storage):
            state = self._first_state(query, inputs or {}, files)
            engine = self._engine(state)
            try:
                events = list(engine.run())
            except Exception as error:  # noqa: BLE001 - a node's own error ends the run
                return {"output": None, "error": str(error), "prompts": self._prompts}
            output = _through_json(dict(state.outputs))
        self._lasting = {key: state.variable_pool.get(key) for key in self._lasting}
        if self._is_chat:
            output = _answer_in(events)
            self._earlier.append((query, output))
        return {"output": output, "error": None, "prompts": self._prompts}

    def _first_state(self, query, inputs, files):
        values = self._lasting | {
            ("sys", "query"): query,
            ("sys", "files"): [self._storage.upload(path) for path in files],
            ("sys", "dialogue_count"): len(self._earlier) + 1,
        }
        for variable in self._start["data"].get("variables") or []:
            value = inputs.get(variable["variable"], variable.get("default"))
            if value and variable["type"] == "file":
                value = self._storage.upload(value)
            elif value and variable["type"] == "file-list":
                value = [self._storage.upload(path) for path in value]
            values[self._start["id"], variable["variable"]] = value
        pool = VariablePool()
        for selector, value in values.items():
            pool.add(selector, value)
        return RuntimeState(variable_pool=pool, start_at=time.time(), workflow_id="app")

    def _engine(self, state):
        params = InitParams(
            workflow_id="app", graph_config=self._graph, run_context={}, call_depth=0
        )
        factory = NodeFactory(self._graph, params, state, DslCredentials(), [], self)
        graph = Graph.init(
            graph_config=self._graph,
            node_factory=factory,
            root_node_id=self._start["id"],
        )
        return Engine(graph=graph, runtime_state=state, workers=self._workers)

    def get_history_prompt_messages(self, max_token_limit=2000, message_limit=None):
        """Dify's server counts the turn under way among the `message_limit` latest."""
        first = max(0, len(self._earlier) + 1 - (message_limit or 500))
        history = []
        for query, answer in self._earlier[first:]:
            history.append(message_entities.UserPromptMessage(content=query))
            history.append(message_entities.AssistantPromptMessage(content=answer))
        return history

    def services_for(self, data):
        """Returns the arguments that a node's class needs from the server."""
        match data.type:
            case "code":
                return {"code_executor": PythonRunner(), "code_limits": CODE_LIMITS}
            case "template-transform":
                return {"jinja2_template_renderer": ServerJinja()}
            case "document-extractor":
                return {}
            case "http-request":
                files = HttpRequestNodeDependencies(
                    tool_file_manager_factory=lambda: self._storage,
                    file_manager=file_manager,
                    file_reference_factory=self._storage,
                )
                config = build_http_request_config()
                return {"http_request_config": config, "dependencies": files}
        services = {
            "model_instance": ScriptedModel(data, self._script, self._prompts),
            "memory": self if data.memory else None,
            "prompt_message_serializer": SimpleNamespace(serialize=lambda **_: []),
        }
        if data.type == "question-classifier":
            dependencies = QuestionClassifierNodeDependencies(
                template_renderer=ServerJinja(), llm_file_saver=None, **services
            )
            return {"dependencies": dependencies}
        if data.type == "llm":
            services["llm_file_saver"] = None
            services["jinja2_template_renderer"] = ServerJinja()
            services["default_query_selector"] = ("sys", "query")
        return services


def _answer_in(events):
    """Joins every answer that ran. The run's own outputs keep only an iteration's last."""
    return "".join(
        event.node_run_result.outputs["answer"]
        for event in events
        if isinstance(event, NodeRunSucceededEvent) and event.node_type == "answer"
    )


def main():
    logging.disable()
    for line in sys.stdin:
        turn = json.loads(line)
        if app := turn.pop("app"):
            conversation = Conversation(app)
        # What a code node prints must not mix with the results.
        with redirect_stdout(sys.stderr):
            result = conversation.take_turn(**turn)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
