"""Takes the secrets out of an app as soon as it has been read, so that no converter sees one.

A secret in a request or a tool's setting becomes the text `${NAME}`. A variable that holds one
becomes one of Dify's secret variables, with that text as its value. Code keeps its secrets until
it is converted, but they are known from here on, so no other text can quote them.
"""

import base64
import re
from collections.abc import Callable
from typing import Any

from ...shim.core.secret_detection import is_secret_name
from ..result import Json, Origin
from ..secrets import search
from .app import App, Node
from .fields import as_list, as_object, as_objects, as_selector, as_text
from .secret_paths import CARRIERS, READERS, constant_templates, note_lost_secrets
from .variables import REFERENCE, selectors_in

# These only show or say their text, so no later request misses a secret that was left out.
_SPEAKERS = ("llm", "answer", "end", "question-classifier", "parameter-extractor")
_TOOL_SETTINGS = (
    *("tool_configurations", "tool_parameters", "agent_parameters"),
    *("completion_params", "external_data_tools"),
)
# Even inside a tool's settings, these are texts for a person or a model.
_PROSE = (
    *("instruction", "query", "schemas", "extra", "label", "placeholder"),
    *("description", "tool_description"),
)
_NEVER_COPIED = ("icon", "provider_icon", "plugin_unique_identifier", "paramSchemas")


def remove_secrets(app: App) -> None:
    _move_secret_defaults(app)
    for node in app.nodes.values():
        _move_compared_secrets(app, node)
    secret_variables = list(filter(_is_secret_variable, app.environment_variables))
    _move_templates_into_requests(app, secret_variables)
    _hide_variables(app, secret_variables)
    for node in app.nodes.values():
        if node.type == "http-request":
            _clean_request(app, node)
        elif node.type == "code":
            code = as_text(node.data.get("code"))
            app.vault.replace(code, search.in_code(code), node.origin("code"))
    # A variable with any name may hold a secret that a request or code has given away.
    others = [e for e in app.environment_variables if e.get("value_type") != "secret"]
    _hide_variables(app, [e for e in others if _has_known_secret(app, e.get("value"))])
    _cleaned(app, others, "", app.origin("environment_variables"))
    for node in app.nodes.values():
        node.title = app.vault.clean_prose(node.title, Origin(node.place, node.id))
        for field, value in node.data.items():
            if (node.type, field) != ("code", "code"):
                node.data[field] = _cleaned(app, value, field, node.origin(field))
    app.name = app.vault.clean_prose(app.name, Origin(str(app.path), "app"))
    origin = app.origin("description")
    app.description = app.vault.clean_prose(app.description, origin)
    app.sticky_notes = [
        note._replace(text=app.vault.clean_prose(note.text, origin))
        for note in app.sticky_notes
    ]
    _cleaned(app, app.features, "", app.origin("features"))
    _cleaned(app, app.document.get("model_config"), "", app.origin("model_config"))
    note_lost_secrets(app)


def _move_templates_into_requests(app: App, secret_variables: list[Json]) -> None:
    names = {as_text(entry.get("name")) for entry in secret_variables}
    texts = constant_templates(app, names)

    def text_for(found: re.Match[str]) -> str:
        id_, _, output = found[1].partition(".")
        return texts.get(id_, found[0]) if output == "output" else found[0]

    def filled(data: Any) -> Any:
        if isinstance(data, str):
            return REFERENCE.sub(text_for, data)
        return _map_in_place(data, lambda _, item: filled(item))

    for node in app.nodes.values():
        if node.type == "http-request":
            filled(node.data)


def _holds_secret(name: str, value: Any) -> bool:
    """Says whether a variable's value is a secret, or has one in it, as a URL may."""
    text = as_text(value)
    if search.is_credential(name, text):
        return True
    is_one_word = len(text.split()) == 1 or text.lstrip().startswith(("{", "Bearer "))
    return is_one_word and bool(search.in_code(text))


def _has_known_secret(app: App, value: Any) -> bool:
    """A longer text is a prompt, which has to keep its other words."""
    text = as_text(value)
    return len(text.split()) <= 2 and app.vault.sweep(text) != text


def _move_secret_defaults(app: App) -> None:
    """An input or a conversation variable is stored, so one that holds a secret moves to `env`."""
    assigned = {
        as_selector(item.get("variable_selector"))
        for node in app.nodes.values()
        for item in as_objects(node.data.get("items"))
    }
    scopes = [("conversation", app.conversation_variables, "name", "value")]
    scopes += (
        (node.id, as_list(node.data.get("variables")), "variable", "default")
        for node in app.nodes.values()
        if node.type == "start"
    )
    for owner, entries, name_field, value_field in scopes:
        for entry in as_objects(entries):
            name, value = as_text(entry.get(name_field)), entry.get(value_field)
            is_secret = entry.get("value_type") == "secret" or _holds_secret(
                name, value
            )
            if not is_secret or (owner, name) in assigned:
                continue
            entries.remove(entry)
            moved = _new_secret_variable(app, name, value)
            for node in app.nodes.values():
                _redirect(node.data, [owner, name], ["env", moved])
    for entry in app.conversation_variables:
        if entry.get("value_type") == "secret":
            entry["value_type"] = "string"
        _cleaned(app, entry, "", app.origin("conversation_variables"))


def _move_compared_secrets(app: App, node: Node) -> None:
    """A test against a secret, such as a password, has to go on seeing the real one."""
    tests = as_objects(node.data.get("break_conditions"))
    for case in as_objects(node.data.get("cases")):
        tests += as_objects(case.get("conditions"))
    for test in tests:
        name = "".join(as_selector(test.get("variable_selector"))[-1:])
        value = as_text(test.get("value"))
        is_known = any(
            entry.get("value_type") == "secret" and entry.get("value") == value
            for entry in app.environment_variables
        )
        is_named = search.is_credential(name, value)
        if search.in_prose(value) or (
            (is_known or is_named) and search.looks_generated(value)
        ):
            test["value"] = f"{{{{#env.{_new_secret_variable(app, name, value)}#}}}}"


def _new_secret_variable(app: App, label: str, value: Any) -> str:
    name = f"moved_secret_{len(app.environment_variables)}"
    app.environment_variables.append(
        {"name": name, "label": label, "value_type": "secret", "value": value}
    )
    return name


def _redirect(data: Any, old: list[str], new: list[str]) -> Any:
    if isinstance(data, str):
        return data.replace(f"{{{{#{'.'.join(old)}#}}}}", f"{{{{#{'.'.join(new)}#}}}}")
    if [*as_selector(data)] == old:
        return [*new]
    return _map_in_place(data, lambda _, item: _redirect(item, old, new))


def _is_secret_variable(entry: Json) -> bool:
    name, value = as_text(entry.get("name")), as_text(entry.get("value"))
    is_blank = entry.get("value") in (None, "") or search.is_sample(value)
    return (
        entry.get("value_type") == "secret"
        or (is_blank and value.isascii() and is_secret_name(name))
        or _holds_secret(name, value)
    )


def _hide_variables(app: App, entries: list[Json]) -> None:
    if not entries:
        return
    readers: dict[str, list[Node]] = {}
    for node in app.nodes.values():
        for scope, name, *_ in dict.fromkeys(selectors_in(node.data)):
            if scope == "env":
                readers.setdefault(name, []).append(node)
    for entry in entries:
        name, value = as_text(entry.get("name")), as_text(entry.get("value"))
        label = as_text(entry.get("label")) or name
        origin = app.origin(label)
        variable = app.vault.remember(value, label, origin)
        # A URL's password, say, may be quoted elsewhere by itself.
        for start, end, part in search.in_code(value):
            app.vault.remember(value[start:end], part or label, origin)
        entry.update(value_type="secret", value=f"${{{variable}}}")
        for node in readers.get(name, ()):
            if node.type in READERS:
                app.vault.require([variable], origin)
            elif node.type in (*_SPEAKERS, *CARRIERS):
                app.vault.note_hidden(node.origin())
            else:
                app.vault.note_unreadable(variable, node.origin())


def _clean_request(app: App, node: Node) -> None:
    data, vault = node.data, app.vault
    _clean_authorization(app, node)
    data["url"] = vault.clean_setting("", as_text(data.get("url")), node.origin("url"))
    for field in ("headers", "params"):
        lines = (line.partition(":") for line in as_text(data.get(field)).split("\n"))
        data[field] = "\n".join(
            name + colon + vault.clean_setting(name.strip(), value, node.origin(field))
            for name, colon, value in lines
        )
    for entry in as_objects(as_object(data.get("body")).get("data")):
        name, value = as_text(entry.get("key")), as_text(entry.get("value"))
        entry["value"] = vault.clean_setting(name, value, node.origin("body"))


def _clean_authorization(app: App, node: Node) -> None:
    authorization = as_object(node.data.get("authorization"))
    config = as_object(authorization.get("config"))
    key = as_text(config.get("api_key")).strip()
    name, origin = f"{node.title} api key", node.origin("authorization")
    if authorization.get("type") != "api-key":
        # The editor keeps a key that has been switched off.
        if search.looks_generated(key):
            app.vault.remember(key, name, origin)
    elif REFERENCE.search(key):
        config["api_key"] = app.vault.clean_setting("", key, origin)
    elif config.get("type") == "basic" and ":" in key:
        app.vault.remember(key.partition(":")[2], f"{node.title} password", origin)
        encoded = base64.b64encode(key.encode()).decode()
        origin = node.origin("authorization, as user:password in base64")
        config["api_key"] = f"${{{app.vault.variable_for(encoded, name, origin)}}}"
    else:
        scheme = "Bearer " if key.startswith("Bearer ") else ""
        variable = app.vault.variable_for(key.removeprefix(scheme), name, origin)
        config["api_key"] = f"{scheme}${{{variable}}}"


def _cleaned(
    app: App, data: Any, name: str, origin: Origin, is_setting: bool = False
) -> Any:
    """Returns any data without its secrets. `name` is the name that it is kept under."""
    is_setting = (is_setting or name in _TOOL_SETTINGS) and name not in _PROSE
    if name in _NEVER_COPIED:
        return data
    if is_setting and type(data) is int and search.is_credential(name, str(data)):
        data = str(data)
    if not isinstance(data, str):
        own = as_object(data)
        label = as_text(own.get("variable") or own.get("name") or own.get("key"))
        names = dict.fromkeys(("value", "default"), label or name)
        return _map_in_place(
            data,
            lambda field, item: _cleaned(
                app, item, names.get(field) or as_text(field), origin, is_setting
            ),
        )
    is_credential = search.is_credential(name, data)
    if is_setting:
        found = search.in_code(data)
        if is_credential:
            found = [search.Found(0, len(data), name)]
        text, variables = app.vault.replace(data, found, origin)
        app.vault.require(variables, origin)
        return text
    if is_credential and search.looks_generated(data):
        app.vault.remember(data, name, origin)
    return app.vault.clean_prose(data, origin)


def _map_in_place(data: Any, change: Callable[[Any, Any], Any]) -> Any:
    """Changes each item of an object or a list, which keeps its place in the file."""
    if isinstance(data, dict):
        data.update({field: change(field, item) for field, item in data.items()})
    elif isinstance(data, list):
        data[:] = [change("", item) for item in data]
    return data
