"""Builds small Dify apps, in the shapes that Dify's editor exports.

A selector is written with dots, as in "ask.text". A keyword that a builder does not know
goes into the node's `data` as it is.
"""

from itertools import pairwise
from textwrap import dedent

# A run replaces this with the address of its loopback web server.
WEB = "http://web.invalid"
MODEL = {
    "provider": "langgenius/gemini/google",
    "name": "gemini-3.5-flash",
    "mode": "chat",
    "completion_params": {},
}
FAIL_BRANCH = {"error_strategy": "fail-branch"}


def workflow(*nodes, edges=None, env=None, conversation=None, mode="workflow"):
    """`edges` is like "start > test; test:yes > a > end". By default it is one chain."""
    graph = {"nodes": [], "edges": []}
    _add_to(graph, nodes, edges, parent=None)
    return {
        "app": {"name": "App", "mode": mode, "description": ""},
        "kind": "app",
        "version": "0.3.0",
        "workflow": {
            "environment_variables": _declared("env", env or {}),
            "conversation_variables": _declared("conversation", conversation or {}),
            "features": {},
            "graph": graph,
        },
    }


def chatflow(*nodes, **options):
    return workflow(*nodes, mode="advanced-chat", **options)


def _add_to(graph, nodes, edges, parent):
    for column, drawn in enumerate(nodes):
        drawn = drawn | {"position": {"x": 300 * column, "y": 80}}
        body = drawn.pop("body", None)
        if parent:
            kind = parent["data"]["type"]
            inside = {f"isIn{kind.title()}": True, f"{kind}_id": parent["id"]}
            drawn |= {"parentId": parent["id"], "data": drawn["data"] | inside}
        graph["nodes"].append(drawn)
        if body:
            _add_to(graph, *body, parent=drawn)
    if edges is None:
        edges = ">".join(drawn["id"] for drawn in nodes)
    for chain in edges.split(";"):
        for before, after in pairwise(name.strip() for name in chain.split(">")):
            source, _, handle = before.partition(":")
            target = after.partition(":")[0]
            graph["edges"].append(
                {
                    "id": f"{source}-{handle or 'source'}-{target}-target",
                    "source": source,
                    "sourceHandle": handle or "source",
                    "target": target,
                    "targetHandle": "target",
                }
            )


def _declared(scope, values):
    """A value is given as it is, or as a pair of its type and itself."""
    declared = []
    for name, value in values.items():
        kind, value = _typed(value)
        fields = {"id": name, "name": name, "selector": [scope, name]}
        declared.append(fields | {"value_type": kind, "value": value})
    return declared


def _typed(value):
    if isinstance(value, tuple):
        return value
    if isinstance(value, list):
        return f"array[{_typed(value[0])[0] if value else 'string'}]", value
    kinds = {str: "string", bool: "boolean", dict: "object", type(None): "string"}
    return kinds.get(type(value), "number"), value


def _variables(selectors):
    return [
        {"variable": name, "value_selector": selector.split(".")}
        for name, selector in selectors.items()
    ]


def node(id, kind, /, **data):
    return {"id": id, "type": "custom", "data": {"type": kind, "title": id} | data}


def start(**inputs):
    """Each input is given as its type, or as a dict of its fields."""
    variables = []
    for name, fields in inputs.items():
        fields = {"type": fields} if isinstance(fields, str) else fields
        variables.append({"variable": name, "label": name, "required": True} | fields)
    return node("start", "start", variables=variables)


def optional(kind, **fields):
    return {"type": kind, "required": False} | fields


def end(id="end", /, **outputs):
    return node(id, "end", outputs=_variables(outputs))


def answer(id, text):
    return node(id, "answer", answer=text, variables=[])


def llm(id, *messages, context=None, vision=None, schema=None, **data):
    """A message is like "system: Be brief.", or is a dict as Dify saves it."""
    template = []
    for message in messages:
        if isinstance(message, str):
            role, _, text = message.partition(": ")
            message = {"role": role, "text": text}
        template.append(message)
    fields = {
        "model": MODEL,
        "prompt_template": template,
        "context": {"enabled": False, "variable_selector": []},
        "vision": {"enabled": False},
    }
    if context:
        fields["context"] = {"enabled": True, "variable_selector": context.split(".")}
    if vision:
        configs = {"detail": "high", "variable_selector": vision.split(".")}
        fields["vision"] = {"enabled": True, "configs": configs}
    if schema:
        fields["structured_output_enabled"] = True
        fields["structured_output"] = {"schema": schema}
    return node(id, "llm", **fields | data)


def jinja_llm(id, text, **variables):
    message = {"role": "user", "text": "", "edition_type": "jinja2"}
    config = {"jinja2_variables": _variables(variables)}
    return llm(id, message | {"jinja2_text": text}, prompt_config=config)


def memory(size=None, query=""):
    return {
        "window": {"enabled": size is not None, "size": size or 10},
        "role_prefix": {"user": "", "assistant": ""},
        "query_prompt_template": query,
    }


def template(id, text, /, **variables):
    return node(
        id, "template-transform", template=text, variables=_variables(variables)
    )


def code(id, source, outputs, variables=None, **data):
    """`source` is the whole program, or else the expression that `main` returns."""
    variables = variables or {}
    if "main(" not in source:
        source = f"def main({', '.join(variables)}):\n    return {source}\n"
    fields = {
        "code": dedent(source),
        "code_language": "python3",
        "variables": _variables(variables),
        "outputs": {
            name: {"type": kind, "children": None} for name, kind in outputs.items()
        },
    }
    return node(id, "code", **fields | data)


def constants(id, /, **values):
    """Builds a code node that returns these values. One may be a pair of type and value."""
    typed = {name: _typed(value) for name, value in values.items()}
    result = {name: value for name, (_, value) in typed.items()}
    return code(id, repr(result), {name: kind for name, (kind, _) in typed.items()})


def condition(selector, operator, value="", **fields):
    return {
        "variable_selector": selector.split("."),
        "comparison_operator": operator,
        "value": value,
    } | fields


def if_else(id, /, **cases):
    """A case is one condition, or a list that begins with "and" or "or"."""
    entries = []
    for handle, given in cases.items():
        joiner, *conditions = given if isinstance(given, list) else ["and", given]
        fields = {"id": handle, "case_id": handle, "logical_operator": joiner}
        entries.append(fields | {"conditions": conditions})
    return node(id, "if-else", cases=entries)


def aggregator(id, *selectors, kind="string", **groups):
    fields = {
        "output_type": kind,
        "variables": [selector.split(".") for selector in selectors],
    }
    if groups:
        entries = [
            {
                "group_name": name,
                "output_type": kind,
                "variables": [selector.split(".") for selector in group],
            }
            for name, group in groups.items()
        ]
        fields["advanced_settings"] = {"group_enabled": True, "groups": entries}
    return node(id, "variable-aggregator", **fields)


def assigner(id, *items):
    """An item is (target, operation, value). The value of a copy or an append is a selector."""
    entries = []
    for target, operation, *value in items:
        value = value[0] if value else None
        is_constant = operation == "set" or operation.endswith("=")
        if value is not None and not is_constant:
            value = value.split(".")
        entries.append(
            {
                "variable_selector": target.split("."),
                "operation": operation,
                "input_type": "constant" if is_constant else "variable",
                "value": value,
            }
        )
    return node(id, "assigner", version="2", items=entries)


def iteration(id, over, output, *body, edges=None, **data):
    """Its body begins at the node "ID_start", which `edges` must name."""
    fields = {
        "iterator_selector": over.split("."),
        "output_selector": output.split("."),
        "output_type": "array[string]",
    }
    return _container(id, "iteration", body, edges, fields | data)


def loop(id, count, *body, variables=None, until=(), edges=None, **data):
    """A variable is a constant, or a dict of its fields. The body begins at "ID_start"."""
    entries = []
    for label, given in (variables or {}).items():
        if not isinstance(given, dict):
            kind, value = _typed(given)
            given = {"var_type": kind, "value_type": "constant", "value": value}
        entries.append({"id": label, "label": label} | given)
    fields = {
        "loop_count": count,
        "loop_variables": entries,
        "break_conditions": list(until),
        "logical_operator": "and",
    }
    return _container(id, "loop", body, edges, fields | data)


def _container(id, kind, body, edges, data):
    first = node(f"{id}_start", f"{kind}-start", title="")
    first["type"] = f"custom-{kind}-start"
    container = node(id, kind, start_node_id=first["id"], **data)
    return container | {"body": ([first, *body], edges)}


def classifier(id, query, classes, **data):
    """`classes` has the name of each class by its id, which is its handle."""
    fields = {
        "model": MODEL,
        "query_variable_selector": query.split("."),
        "classes": [{"id": key, "name": name} for key, name in classes.items()],
        "instruction": "",
    }
    return node(id, "question-classifier", **fields | data)


def extractor(id, query, parameters, **data):
    """A parameter is given as its type, or as a dict of its fields."""
    entries = []
    for name, fields in parameters.items():
        fields = {"type": fields} if isinstance(fields, str) else fields
        entries.append({"name": name, "description": name, "required": False} | fields)
    fields = {
        "model": MODEL,
        "query": query.split("."),
        "parameters": entries,
        "instruction": "",
        "reasoning_mode": "prompt",
    }
    return node(id, "parameter-extractor", **fields | data)


def list_operator(id, of, *, where=(), pick=None, order=None, by="", size=None, **data):
    """Each of `where` is (operator, value), and for files (operator, value, attribute)."""
    conditions = [
        {"comparison_operator": operator, "value": value, "key": "".join(key)}
        for operator, value, *key in where
    ]
    fields = {
        "variable": of.split("."),
        "filter_by": {"enabled": bool(where), "conditions": conditions},
        "extract_by": {"enabled": pick is not None, "serial": pick or "1"},
        "order_by": {"enabled": bool(order), "key": by, "value": order or "asc"},
        "limit": {"enabled": size is not None, "size": size or 10},
    }
    return node(id, "list-operator", **fields | data)


def document(id, file, **data):
    return node(id, "document-extractor", variable_selector=file.split("."), **data)


def http(id, path, method="get", **data):
    fields = {
        "url": WEB + path,
        "method": method,
        "headers": "",
        "params": "",
        "authorization": {"type": "no-auth", "config": None},
        "body": {"type": "none", "data": []},
    }
    return node(id, "http-request", **fields | data)


def body(kind, text=None, /, **fields):
    """A field is a template, or the selector of a file as a list."""
    entries = []
    for key, value in (fields or {"": text}).items():
        if isinstance(value, list):
            entries.append({"key": key, "type": "file", "file": value, "value": ""})
        else:
            entries.append({"key": key, "type": "text", "value": value})
    return {"type": kind, "data": entries}


def retry(times):
    return {"retry_enabled": True, "max_retries": times, "retry_interval": 0}


def default_values(**values):
    entries = []
    for key, given in values.items():
        kind, value = _typed(given)
        entries.append({"key": key, "type": kind, "value": value})
    return {"error_strategy": "default-value", "default_value": entries}
