"""Carries over a text that is Jinja already, and whose names stand for Dify's selectors.

The author's text is kept as it is, after a line for each name that binds it to its key.
"""

from typing import Any, Literal

from jinja2 import Environment, TemplateError, meta, nodes

from ...compiler.diagnostics import Diagnostic, Location
from ...compiler.syntax.jinja import parse_jinja
from ..canvas.spelling import object_expression
from .converter import Converter
from .fields import as_objects, as_text
from .helpers.templates import render_template
from .texts import Jinja, Piece, Template, after_heading
from .values import Value

# With these, a template can come upon something that is undefined.
_MAY_BE_UNDEFINED = (
    nodes.Getattr,
    nodes.Getitem,
    nodes.Filter,
    nodes.Macro,
    nodes.Call,
)
Missing = Literal["null", "fails"]


def jinja_template(
    converter: Converter, source: str, variables: Any, missing: Missing
) -> Template:
    """`missing` says what becomes of a variable whose value is missing."""
    selectors = {
        as_text(variable.get("variable")): variable.get("value_selector")
        for variable in as_objects(variables)
    }
    try:
        tree = Environment().parse(source)
        free = sorted(meta.find_undeclared_variables(tree))
    except (TemplateError, RecursionError, ValueError):
        converter.note("to do", "its Jinja is not valid, so it fails, as in Dify")
        return _rendered_by_step(converter, source, selectors, missing)
    # A variable may hide one of Jinja's own names, such as `range`.
    named = {name.name for name in tree.find_all(nodes.Name)}
    free = [name for name in selectors if name in named and name not in free] + free
    values = {
        name: converter.read(selectors[name]) for name in free if name in selectors
    }
    if (pieces := _as_pieces(tree, values, missing)) is not None:
        return converter.template_of(pieces)
    is_lenient = len(values) < len(free) or any(map(tree.find, _MAY_BE_UNDEFINED))
    # An undefined name must not read a key of the canvas that happens to have that name.
    reads = {
        name: _read(values[name], missing, is_lenient)
        if name in values
        else "{}.undefined"
        for name in free
    }
    lines = _bindings(
        {name: read for name, read in reads.items() if name != read}, values
    )
    if is_lenient:
        lines.insert(0, "{# lenient -#}")
    text = after_heading("\n".join(lines), source) if lines else source
    faults: list[Diagnostic] = []
    parse_jinja(text, Location(None), converter.context.variables.keys, faults)
    if faults:
        return _rendered_by_step(converter, source, selectors, missing)
    return {"jinja": text}


def _rendered_by_step(
    converter: Converter, source: str, selectors: dict[str, Any], missing: Missing
) -> Template:
    """Draws a step for what our templates refuse, such as the filter `random`."""
    reads = {}
    for name, selector in selectors.items():
        value = converter.read(selector)
        reads[name] = value.required if missing == "fails" else value.or_null
    key = converter.new_key("rendered")
    config = {
        "function": converter.steps.helper(render_template),
        "arguments": {
            "template": repr(source),
            "variables": object_expression(reads),
        },
        "outputKey": key,
    }
    converter.add("custom", config, f"Render {converter.node.title}")
    return f"{{{key}}}"


def _read(value: Value, missing: Missing, is_lenient: bool = False) -> str:
    if missing == "fails":
        return value.jinja_required
    return value.lenient_or_null if is_lenient else value.jinja_or_null


def _bindings(reads: dict[str, str], values: dict[str, Value]) -> list[str]:
    """Binds all the names at once if one of them would hide a key that another reads."""
    if any(value.key in reads and value.key != name for name, value in values.items()):
        return [f"{{% set {', '.join(reads)} = {', '.join(reads.values())} -%}}"]
    return [f"{{% set {name} = {read} -%}}" for name, read in reads.items()]


def _as_pieces(
    tree: nodes.Template, values: dict[str, Value], missing: Missing
) -> list[Piece] | None:
    """Returns the pieces of a template that only puts variables into text, or else None."""
    pieces: list[Piece] = []
    for statement in tree.body:
        if not isinstance(statement, nodes.Output):
            return None
        for part in statement.nodes:
            if isinstance(part, nodes.TemplateData):
                pieces.append(part.data)
            elif not isinstance(part, nodes.Name):
                return None
            elif value := values.get(part.name):
                is_sure = not (value.nullable or value.may_be_missing)
                if is_sure and value.type in ("string", "number"):
                    pieces.append(value)
                else:
                    pieces.append(Jinja(f"{{{{ {_read(value, missing)} }}}}"))
    return pieces
