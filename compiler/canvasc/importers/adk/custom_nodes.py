"""The config of an `adkNode`: an object of the project's, or a class of its own with `args`."""

import re
from collections.abc import Iterator
from typing import Any

from ...shim.core.secret_detection import is_secret_name
from ..secrets import (
    Claim,
    has_stand_in,
    in_prose,
    in_setting,
    unclaimed,
    variable_name,
)
from .conversion import Draft, Json
from .objects import AdkObject, Code, Fields, Link

# The canvas has these for any node, or they are not the node's own.
_OUTSIDE = ("retry_config", "timeout", "app.")
# In an agent's settings, `count_key=count` names a key of the state.
_STATE_KEY = re.compile(r"(?!.*(api|secret|access|private|auth))\w*key=[a-z_:]{1,30}")


def own_node(agent: Fields, draft: Draft) -> Json | None:
    """None if the canvas can name neither the object nor what would make it again."""
    found = agent.found
    settings = {k: v for k, v in agent.left.items() if not k.startswith(_OUTSIDE)}
    class_ = settings.pop("class", None)
    is_plain = _is_data(settings) and settings == _cleaned(settings, "", "", unclaimed)
    is_plain = is_plain and not has_stand_in(str(settings))
    if isinstance(class_, Code) and (is_plain or not found.code):
        config = {
            "adkNode": draft.ref(agent.take("class")),
            "args": _args(agent, draft),
        }
    elif found.code:
        config = {"adkNode": draft.ref(found.code), "nodeName": found.inner_name}
        if found.inner_name:
            agent.differs(
                "",
                f"it has no name in a module, so it is looked up in `{found.code.name}`, which must stay",
            )
        if found.kind != "FunctionNode":
            agent.differs(
                "",
                "it is run as it is, so what is inside it is neither drawn nor checked",
            )
            agent.left = {k: v for k, v in agent.left.items() if k.startswith(_OUTSIDE)}
    else:
        return None
    parts = list(parts_of(found))
    codes = [part for part in parts if isinstance(part, Code)]
    keys = draft.keys_written_by(codes, agent)
    for code in (code for code in codes if not draft.effects[code].is_read):
        if not str(code.source).startswith("google.adk."):
            agent.differs(
                "",
                f"the source of `{code.name}` is not there to read, so list the keys that it writes in `outputs`",
            )
    if not codes and found.kind == "FunctionNode":
        agent.differs(
            "",
            "its function has no name in a module, so list the keys that it writes in `outputs`",
        )
    keys += [part for part in parts if isinstance(part, str)]
    return config | {"outputs": list(dict.fromkeys(keys))}


def parts_of(found: AdkObject) -> Iterator[Code | str]:
    """The Python that it and all inside it run, and their output keys."""
    inside = [found]
    for one in inside:
        yield from one.sources
        for name, value in one.fields.items():
            for part in value if isinstance(value, list) else [value]:
                part = part.target if isinstance(part, Link) else part
                if isinstance(part, AdkObject) and part not in inside:
                    inside.append(part)
                elif isinstance(part, Code) or (
                    name == "output_key" and isinstance(part, str)
                ):
                    yield part


def _args(agent: Fields, draft: Draft) -> Json:
    arguments = {}
    for name, value in list(agent.left.items()):
        if _is_data(value) and not name.startswith(_OUTSIDE):
            wanted = variable_name(agent.found.name, name)
            arguments[name] = _cleaned(
                agent.take(name), name, wanted, draft.claim_for(agent, name)
            )
            if arguments[name] != value or has_stand_in(str(value)):
                agent.lost(
                    name,
                    f"the secret in `{name}`. `args` read no variable, so have the class read it from the environment",
                )
    return arguments


def _cleaned(value: Any, name: str, wanted: str, claim: Claim) -> Any:
    is_secret = is_secret_name(name)
    if isinstance(value, dict):
        return {
            key: _cleaned(item, name if is_secret else str(key), wanted, claim)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_cleaned(item, name, wanted, claim) for item in value]
    if _STATE_KEY.fullmatch(f"{name}={value}"):
        return value
    text = str(value)
    is_prose = not is_secret and len(text.split()) > 6
    cleaned = (
        in_prose(text, wanted, claim)
        if is_prose
        else in_setting(name, text, wanted, claim)
    )
    return value if cleaned == text else cleaned


def _is_data(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float)
