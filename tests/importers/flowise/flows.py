"""Writes small Agentflows as Flowise exports them."""

import json
from itertools import pairwise
from pathlib import Path

from canvasc.service.importing import read_project


def node(kind, number=0, label="", parent="", **inputs):
    """An input with a capital gets the node's kind before it, as in `llmMessages`."""
    named = {kind + k if k[0].isupper() else k: v for k, v in inputs.items()}
    data = {
        "name": f"{kind}Agentflow",
        "label": label or f"{kind} {number}",
        "inputs": named,
    }
    entry = {"id": f"{kind}Agentflow_{number}", "data": data}
    return entry | {"parentNode": parent} if parent else entry


def table(first="key", second="value", /, **values):
    return [{first: name, second: value} for name, value in values.items()]


def start(state=None, **inputs):
    return node(
        "start", **{"InputType": "chatInput", "State": table(**state or {})} | inputs
    )


def llm(number=0, system="", user="", memory=False, kind="llm", update=None, **inputs):
    messages = table("role", "content", system=system, user=user)
    usual = {
        "Model": "chatGoogleGenerativeAI",
        "ModelConfig": {"modelName": "gemini-3.5-flash", "streaming": True},
        "Messages": messages,
        "EnableMemory": memory,
        "UpdateState": table(**update) if update else "",
    }
    return node(kind, number, **usual | inputs)


def reply(text, number=0, **inputs):
    return node("directReply", number, Message=text, **inputs)


def condition(*tests, number=0, **inputs):
    fields = "type", "value1", "operation", "value2"
    rows = [dict(zip(fields, test, strict=True)) for test in tests]
    return node("condition", number, conditions=rows, **inputs)


def loop(target, limit, number=0, **inputs):
    back = f"{target['id']}-{target['data']['label']}"
    return node("loop", number, loopBackToNode=back, maxLoopCount=limit, **inputs)


def function(code, number=0, update=None, **variables):
    given = table("variableName", "variableValue", **variables)
    return node(
        "customFunction",
        number,
        JavascriptFunction=code,
        InputVariables=given,
        UpdateState=table(**update or {}),
    )


def flow(*paths):
    """Each path lists nodes in a row. A number in it is the output of the node before it."""
    nodes, edges = {}, []
    for path in paths:
        outputs = {a["id"]: b for a, b in pairwise(path) if isinstance(b, int)}
        row = [entry for entry in path if not isinstance(entry, int)]
        for entry in row:
            position = {"x": 250 * len(nodes), "y": 40}
            nodes.setdefault(entry["id"], entry | {"position": position})
        for source, target in pairwise(entry["id"] for entry in row):
            handle = f"{source}-output-{outputs.get(source, 'next')}"
            edges.append({"source": source, "sourceHandle": handle, "target": target})
    return {"nodes": list(nodes.values()), "edges": edges}


def imported(*paths):
    """Saves the flow, imports it into the current folder, and returns what was imported."""
    Path("export").mkdir(exist_ok=True)
    Path("export/flow.json").write_text(json.dumps(flow(*paths), indent=1))
    project = read_project("export/flow.json", Path("flow.json"), True)
    project.save(True)
    return project


def notes_of(project):
    return "\n".join(f"{note.kind}: {note.text}" for note in project.notes)
