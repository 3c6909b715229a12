"""From a draft to a canvas: its keys, its layout, and nothing that is empty."""

from pathlib import Path
from typing import Any

from ..diagnostics.secrets import find_api_keys
from ..shim.placeholders import PREFIXES, Placeholder, parse
from .draft import Draft, Json
from .found import Remark
from .layout import lay_out
from .secrets import without_secrets


def finished(draft: Draft, name: str, root: str, place: str) -> Json:
    nodes = [_tidied(node) for node in draft.nodes.values()]
    keys = _keys(draft, [node["data"].get("config", {}) for node in nodes], place)
    for file in dict.fromkeys(
        code.source for code in draft.code if isinstance(code.source, Path)
    ):
        text = file.read_text("utf-8", "replace")
        for key in find_api_keys(text):
            line = text.count("\n", 0, key.start()) + 1
            draft.remarks.append(
                Remark(
                    "secret",
                    f"{file.name}:{line}",
                    "`build` copies this file, with the key in it. Read that from the environment",
                )
            )
    canvas = {"name": name, "rootAgentId": root, **keys, "mcpServers": draft.servers}
    canvas |= {"nodes": lay_out(nodes, draft.edges, root), "edges": draft.edges}
    return {field: value for field, value in canvas.items() if value}


def _tidied(node: Json) -> Json:
    config: dict[str, Any] = {k: v for k, v in node["data"]["config"].items() if v}
    if "description" in config:
        config["description"] = without_secrets(config["description"])
    return node | {
        "data": {k: v for k, v in (node["data"] | {"config": config}).items() if v}
    }


def _keys(draft: Draft, configs: list[Json], place: str) -> Json:
    """ADK keeps every key from turn to turn, which matters where Python or `{key?}` reads one."""
    reads = [
        (config, part)
        for config in configs
        for part in parse(config.get("instruction", ""))
        if isinstance(part, Placeholder) and not part.is_artifact
    ]
    written = dict.fromkeys(
        key
        for c in configs
        for key in (*c.get("outputs", ()), *filter(None, [c.get("outputKey")]))
    )
    optional = {read.key for _, read in reads if read.optional}
    objects = {
        config.get("outputKey") for config in configs if "outputSchema" in config
    }
    for key in dict.fromkeys(read.key for _, read in reads if read.key in objects):
        draft.remarks.append(
            Remark(
                "differs",
                place,
                f"`{{{key}}}` shows its object as JSON, where ADK shows it as Python would",
            )
        )
    inputs: Json = {}
    for config, read in reads:
        if read.key in written or read.optional or read.key.startswith(PREFIXES):
            continue
        if None not in draft.code.values():
            inputs[read.key] = {}
            continue
        config["instruction"] = config["instruction"].replace(
            f"{{{read.key}}}", f"{{{read.key}?}}"
        )
        text = f"`{{{read.key}}}` is now optional, as it is not known what writes it. List it in that node's `outputs`, or in `inputs`"
        draft.remarks.append(Remark("differs", place, text))
    kept = (
        key
        for key in written
        if (draft.code or key in optional) and not key.startswith(PREFIXES)
    )
    return {"inputs": inputs, "persist": list(kept)}
