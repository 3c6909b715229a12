"""From a draft to a canvas: its keys, its layout, and nothing that is empty."""

from ...shim.core.placeholders import PREFIXES, Placeholder, parse
from ..layout import lay_out
from .conversion import Draft, Json
from .copied_files import copied_code, remarks_on
from .data_files import guessed_files
from .instructions import with_optional


def finished(draft: Draft, name: str, root: str) -> Json:
    keys = _keys(draft)
    nodes = [_tidied(node) for node in draft.nodes.values()]
    code = copied_code(draft.folder, draft.files)
    files = guessed_files(draft.folder, code)
    draft.remarks += remarks_on(draft.folder, code, draft.secrets, files or ())
    canvas = {"name": name, "rootAgentId": root, **keys, "mcpServers": draft.servers}
    canvas |= {"nodes": lay_out(nodes, draft.edges, root), "edges": draft.edges}
    canvas = {field: value for field, value in canvas.items() if value}
    return canvas if files is None else canvas | {"files": files}


def _tidied(node: Json) -> Json:
    config = {k: v for k, v in node["data"]["config"].items() if v}
    return node | {
        "data": {k: v for k, v in (node["data"] | {"config": config}).items() if v}
    }


def _keys(draft: Draft) -> Json:
    """ADK keeps every key from turn to turn, which matters where Python or `{key?}` reads one."""
    configs = {id_: node["data"]["config"] for id_, node in draft.nodes.items()}
    reads = [
        (id_, part)
        for id_, config in configs.items()
        for part in parse(config.get("instruction", ""))
        if isinstance(part, Placeholder) and not part.is_artifact
    ]
    written = dict.fromkeys(
        key
        for c in configs.values()
        for key in (*c.get("outputs", ()), *filter(None, [c.get("outputKey")]))
    )
    objects = {c.get("outputKey") for c in configs.values() if c.get("outputSchema")}
    is_all_known = all(e.is_read and not e.computed_key for e in draft.effects.values())
    inputs: Json = {}
    for id_, read in reads:
        config, key, reader = configs[id_], read.key, draft.origins[id_]
        if key in objects:
            reader.differs(
                "instruction",
                f"`{{{key}}}` shows its object as JSON, where ADK shows it as Python would",
            )
        if key in written or read.optional or key.startswith(PREFIXES):
            continue
        if is_all_known:
            inputs[key] = {}
            text = "is now a required input, as nothing is seen to write it. If a node does, list it in that node's `outputs` instead"
        else:
            config["instruction"] = with_optional(config["instruction"], key)
            text = "is now optional, as it is not known what writes it. List it in that node's `outputs`, or in `inputs`"
        reader.differs("instruction", f"`{{{key}}}` {text}")
    optional = {read.key for _, read in reads if read.optional}
    kept = (
        key
        for key in written
        if (draft.effects or key in optional) and not key.startswith(PREFIXES)
    )
    return {"inputs": inputs, "persist": list(kept)}
