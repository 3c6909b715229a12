"""Collects what the compiler can tell an editor about a canvas that is still being drawn."""

import ast
from collections.abc import Iterator
from typing import Any

from ...compiler.analysis import Analysis
from ...compiler.cfg.branches import Branching
from ...compiler.dataflow.coercion import coerce
from ...compiler.dataflow.reaching_definitions import FlowGraph, Point
from ...compiler.dataflow.types import Value, WrittenValues, field_values, input_type
from ...compiler.diagnostics import JsonPath
from ...compiler.emit.package import Package
from ...compiler.ir.schemas import Record, Scalar, options_of
from ...compiler.manifest import Manifest
from ...shim.core.loose import as_case

_MOST_FIELD_LEVELS = 2


def drawing_aids(analysis: Analysis | None) -> dict[str, Any]:
    """Returns the children that edges give containers, the open cases, and the inputs."""
    if not analysis:
        return {"children": {}, "cases": {}, "inputs": {}}
    topology = analysis.topology
    children = {
        node.id: [child.node.id for child in topology.children(node)]
        for node in topology.nodes.values()
        if not node.children and topology.children(node)
    }
    written = WrittenValues(analysis.fields, analysis.canvas.inputs)
    cases = {
        node.id: _open_cases(
            coerce(branching.subject, written.anywhere).values, branching
        )
        for node, branching in analysis.branchings.items()
        if branching.form == "switch" and branching.subject
    }
    inputs: dict[str, Any] = {key: {} for key in analysis.implicit_inputs}
    for key, spec in analysis.canvas.inputs.items():
        inputs[key] = {"type": input_type(spec), "description": spec.description}
        if spec.enum:
            inputs[key]["enum"] = spec.enum
        if spec.is_optional:
            inputs[key]["default"] = spec.default
    return {"children": children, "cases": cases, "inputs": inputs}


def _open_cases(values: list[Value], switch: Branching) -> list[str]:
    """Returns the texts that the switch may be given, and has no case for."""
    taken = {as_case(branch.label.name) for branch in switch.branches if branch.label}
    options = (option for value in values for option in options_of(value.schema))
    scalars = (option for option in options if isinstance(option, Scalar))
    choices = (choice for scalar in scalars for choice in scalar.choices)
    texts = dict.fromkeys(choice for choice in choices if isinstance(choice, str))
    return [text for text in texts if as_case(text) not in taken]


def keys_at(analysis: Analysis, path: JsonPath) -> list[dict[str, Any]]:
    """Returns the keys that the field at `path` could read, in place of the one that it does."""
    given = ["user_input", "user_files", *analysis.canvas.inputs]
    graph = analysis.flow.graph if analysis.flow else FlowGraph()
    points = [p for p in graph.points if any(r.location.path == path for r in p.reads)]
    if not points:
        # A condition that has no branches yet reads nothing, so its node stands in.
        points = [p for p in graph.points if p.node and p.node.path == path[:2]][:1]
    if not points:
        return [{"name": key, "isSure": True} for key in given]
    return [
        {
            "name": name,
            "isSure": not any(graph.may_be_unset(key, p.before) for p in points),
        }
        for key in dict.fromkeys([*analysis.written, *given])
        if any(graph.has_definition(key, point.before) for point in points)
        and not any(graph.racing_write(key, point) for point in points)
        for name in _with_fields(key, _values(key, points, graph), _MOST_FIELD_LEVELS)
    ]


def _values(key: str, points: list[Point], graph: FlowGraph) -> list[Value]:
    return list(dict.fromkeys(v for p in points for v in graph.values(key, p.before)))


def _with_fields(name: str, values: list[Value], levels: int) -> Iterator[str]:
    """Yields the name, and the paths of the fields that all its values have."""
    yield name
    if not levels:
        return
    options = (option for value in values for option in options_of(value.schema))
    records = (option for option in options if isinstance(option, Record))
    fields = (field for record in records for field in record.properties)
    for field in dict.fromkeys(fields):
        if field.isidentifier() and all(
            field_values([value], field) for value in values
        ):
            yield from _with_fields(
                f"{name}.{field}", field_values(values, field), levels - 1
            )


def statements_of(package: Package) -> list[dict[str, Any]]:
    """Splits `agent.py` into statements, each with the id of the node that it is for.

    Each team's module follows under its file's name, since it has the team's workers.
    """
    pieces = _statements_in(package.files["agent.py"], package.manifest)
    for path, text in package.files.items():
        if path.startswith(("workforce_", "roleplay_")):
            pieces.append({"text": f"\n\n# ----- {path} -----\n", "node": None})
            pieces += _statements_in(text, package.manifest)
    return pieces


def _statements_in(text: str, manifest: Manifest) -> list[dict[str, Any]]:
    lines, pieces, start = text.split("\n"), list[dict[str, Any]](), 0
    classes: list[dict[str, Any]] = []
    nodes_by_variable: dict[str, str | None] = {}
    for statement in ast.parse(text).body:
        assert statement.end_lineno
        node = manifest.nodes.get(_agent_made_by(statement))
        node = manifest.parts.get(node, node) if node else None
        match statement:
            case ast.Assign(targets=[ast.Name(variable)]) | ast.FunctionDef(variable):
                nodes_by_variable[variable] = node
            # A call such as `rt.as_node` gives an agent the rest of its node's settings.
            case ast.Expr(ast.Call(args=[ast.Name(variable), *_])):
                node = nodes_by_variable.get(variable)
        pieces.append(
            {"text": "\n".join(lines[start : statement.end_lineno]), "node": node}
        )
        start = statement.end_lineno
        # A class comes right before the agent that it is for.
        for piece in classes:
            piece["node"] = node
        classes = [*classes, pieces[-1]] if isinstance(statement, ast.ClassDef) else []
    return pieces


def _agent_made_by(statement: ast.stmt) -> str:
    match statement:
        case ast.FunctionDef(decorator_list=[ast.Call(args=[ast.Constant(str(name))])]):
            return name
        case ast.Assign(value=ast.Call(keywords=[first, *_])):
            match first:
                case ast.keyword("name", ast.Constant(str(name))):
                    return name
    return ""
