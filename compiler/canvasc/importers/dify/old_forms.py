"""Upgrades what earlier versions of Dify wrote, so that a converter knows only one form."""

from ..result import Json
from .app import SOURCE, Edge, Node
from .fields import as_list, as_object, as_text

CONTAINER_STARTS = ("iteration-start", "loop-start")


def upgrade_node(node: Node) -> None:
    data = node.data
    if node.type == "variable-assigner":
        node.type = "variable-aggregator"
    elif node.type == "if-else" and not as_list(data.get("cases")):
        only_case = {
            "case_id": "true",
            "logical_operator": data.get("logical_operator"),
            "conditions": data.get("conditions"),
        }
        data["cases"] = [only_case]
    elif node.type == "http-request":
        _upgrade_body(as_object(data.get("body")))
    elif node.type == "assigner" and "items" not in data:
        only_item = {
            "variable_selector": data.get("assigned_variable_selector"),
            "operation": data.get("write_mode"),
            "input_type": "variable",
            "value": data.get("input_variable_selector"),
        }
        # Unlike version 2, version 1 writes a null.
        data.update(items=[only_item], version="1")


def _upgrade_body(body: Json) -> None:
    """A body used to be one text, with a `name:value` line for each field of a form."""
    text = body.get("data")
    if not isinstance(text, str):
        return
    pairs = [("", "", text)] if text else []
    if body.get("type") in ("form-data", "x-www-form-urlencoded"):
        pairs = [line.partition(":") for line in text.splitlines() if line.strip()]
    body["data"] = [
        {"key": key.strip(), "type": "text", "value": value} for key, _, value in pairs
    ]


def add_container_starts(nodes: dict[str, Node], edges: list[Edge]) -> None:
    """Makes each container's `start_node_id` name a start node, which old ones lack."""
    starts = {n.parent: n for n in nodes.values() if n.type in CONTAINER_STARTS}
    for container in [n for n in nodes.values() if n.type in ("iteration", "loop")]:
        first = nodes.get(as_text(container.data.get("start_node_id")))
        if first and first.parent != container.id:
            first = None
        start = first or starts.get(container.id)
        if not start or start.type not in CONTAINER_STARTS:
            id_, type_ = f"{container.id} start", f"{container.type}-start"
            start = Node(
                id_, type_, "Start", {}, container.id, None, None, container.place
            )
            nodes[id_] = start
            if first:
                edges.append(Edge(id_, SOURCE, first.id))
        container.data["start_node_id"] = start.id
