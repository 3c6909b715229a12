"""Describes what an app must do, and holds an engine to that.

A `Case` is an app with its runs. `check_imported` imports it and runs it on the real ADK.
`check_on_dify` runs it on Dify's own engine, which confirms that the case is right.
"""

import email
import json
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from unittest import mock

import yaml

import canvasc
from canvasc.bsp import RunFailed

from ...support.model_server import Reply
from ...support.web_server import WebServer
from .apps import WEB
from .script import Script, message, with_files_joined

# A turn whose output is this must fail.
FAILS = "(the run fails)"


@dataclass
class Turn:
    """Holds what a turn must put out and send, and then what it is given."""

    # This is a chatflow's answer, the object of a workflow's outputs, or FAILS.
    output: object
    _: KW_ONLY
    # Each is a list of messages like "user: Hello", or a `Mentioning`.
    prompts: list = field(default_factory=list)
    # Each is a dict of the fields of `_described` that matter.
    requests: list = field(default_factory=list)
    query: str = "Hello"
    inputs: dict = field(default_factory=dict)
    # These names, and those in file inputs, are among the case's `files`.
    files: list = field(default_factory=list)
    # These are the model's replies, as `Script` takes them.
    replies: dict = field(default_factory=dict)
    # These are the web server's replies, by path.
    web: dict = field(default_factory=dict)


class Case:
    """A run is a `Turn`, or a list of the turns of one conversation."""

    def __init__(self, app, *runs, files=None):
        self.app, self.files = app, files or {}
        self.runs = [run if isinstance(run, list) else [run] for run in runs]


class Mentioning:
    """Equals any prompt that holds these texts. The wording around them is an engine's own."""

    def __init__(self, *texts):
        self.texts = texts

    def __eq__(self, prompt):
        return all(text in "\n".join(prompt) for text in self.texts)

    def __repr__(self):
        return f"Mentioning{self.texts}"


def import_app(app, url=WEB):
    """Saves the app in the current folder, and imports it as `app.json`."""
    text = yaml.dump(app, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False)
    Path("app.yml").write_text(text.replace(WEB, url), "utf-8")
    return canvasc.import_workflow("app.yml", "app.json", force=True)


def check_imported(case, models):
    """Imports the case's app in the current folder, and asserts that its runs do as it says."""
    with WebServer() as web:
        import_app(case.app, web.url)
        with canvasc.load("app.json") as workflow:
            _check(case, web, lambda: _ImportedChat(workflow, case.app, models))


def check_on_dify(case, engine):
    """`engine` is the process that runs engine.py."""
    with WebServer() as web:
        app = json.loads(json.dumps(case.app).replace(WEB, web.url))
        _check(case, web, lambda: _DifyChat(engine, app))


def _check(case, web, open_chat):
    for name, content in case.files.items():
        Path(name).write_bytes(content)
    for run_number, turns in enumerate(case.runs, 1):
        chat = open_chat()
        for turn_number, turn in enumerate(turns, 1):
            web.requests = []
            web.replies = {
                path: list(reply) if isinstance(reply, list) else reply
                for path, reply in turn.web.items()
            }
            inputs = _with_paths(turns[0].inputs, case.files)
            files = _with_paths(turn.files, case.files)
            output, error, prompts = chat.take_turn(turn, inputs, files)
            place = f"run {run_number}, turn {turn_number}"
            assert _exactly(FAILS if error else output) == _exactly(turn.output), (
                f"{place}: {error or 'the output differs'}"
            )
            assert prompts == turn.prompts, place
            assert len(web.requests) == len(turn.requests), place
            for request, expected in zip(web.requests, turn.requests, strict=True):
                assert _described(request, expected) == expected, place


def _exactly(value):
    """Python takes 1, 1.0 and True to be equal, and their JSON tells them apart."""
    if isinstance(value, dict):
        return {key: json.dumps(inner, sort_keys=True) for key, inner in value.items()}
    return value


def _with_paths(value, files):
    if isinstance(value, dict):
        return {key: _with_paths(inner, files) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_paths(inner, files) for inner in value]
    return (
        Path(value).absolute() if isinstance(value, str) and value in files else value
    )


def _described(request, names):
    """A name is an attribute of the request, "path", "parts", or else a header."""
    described = {}
    for name in names:
        if name == "path":
            described[name] = request.target.partition("?")[0]
        elif name == "parts":
            described[name] = _parts_of(request)
        elif hasattr(request, name):
            described[name] = getattr(request, name)
        else:
            described[name] = request.headers[name]
    return described


def _parts_of(request):
    """Returns the file name and the content of each field of a multipart form."""
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = {}
    for part in email.message_from_bytes(head + request.body).get_payload():
        name = part.get_param("name", header="Content-Disposition")
        parts[name] = (part.get_filename(), part.get_payload(decode=True))
    # Dify adds this empty field to a form that has no file.
    parts.pop("__multipart_placeholder__", None)
    return parts


class _ImportedChat:
    def __init__(self, workflow, app, models):
        self._runner, self._models = workflow.runner(store=None), models
        self._nothing = {} if app["app"]["mode"] == "workflow" else ""
        self._last = None

    def take_turn(self, turn, inputs, files):
        script, prompts = Script(turn.replies), []

        def answer(call):
            prompts.append(_prompt_of(call))
            return _reply(script.reply_to(prompts[-1]), call.schema)

        with mock.patch.object(self._models, "answer", answer):
            try:
                self._last = self._runner.invoke(
                    turn.query,
                    inputs={} if self._last else inputs,
                    files=files,
                    after=self._last,
                )
            except RunFailed as failure:
                return None, str(failure), prompts
        return self._last.output or self._nothing, None, prompts


def _prompt_of(call):
    prompt = [message("system", call.system)] if call.system else []
    for sent in call.history:
        role = "assistant" if sent.role == "model" else "user"
        attached = [file.mime_type for file in sent.attachments]
        prompt.append(message(role, sent.text, attached))
    # Gemini refuses a prompt that has only a system message, so the shim adds this one.
    return with_files_joined(line for line in prompt if line != "user: Begin.")


def _reply(scripted, schema):
    match scripted:
        case {"status": status}:
            return Reply(status=status)
        case {"class": int(index)}:
            fields = schema["properties"].items()
            scripted = {
                name: rules["enum"][index] if "enum" in rules else ""
                for name, rules in fields
            }
    return Reply(scripted if isinstance(scripted, str) else json.dumps(scripted))


class _DifyChat:
    def __init__(self, engine, app):
        self._engine, self._app = engine, app

    def take_turn(self, turn, inputs, files):
        job = {"query": turn.query, "inputs": inputs, "files": files}
        job |= {"replies": turn.replies, "app": self._app}
        # Only the first turn has the app, which begins a conversation.
        self._app = None
        print(json.dumps(job, default=str), file=self._engine.stdin, flush=True)
        result = json.loads(self._engine.stdout.readline())
        return result["output"], result["error"], result["prompts"]
