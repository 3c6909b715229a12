"""Writes a picture in Graphviz's DOT, and has Graphviz turn that into SVG."""

import shutil
import subprocess
from collections.abc import Iterator

from .shapes import Arrow, CannotDraw, Picture, lines_of

_SHAPES = {
    "work": 'shape=box style="rounded,filled"',
    "choice": "shape=hexagon",
    "stop": "shape=oval",
    "point": "shape=point",
}
_HEAD = """digraph {
  graph [fontname=Helvetica fontsize=11 labeljust=l style=rounded color="#9ca3af"]
  node [fontname=Helvetica fontsize=12 style=filled fillcolor="#eff6ff" color="#2563eb"]
  edge [fontname=Helvetica fontsize=10 color="#4b5563"]"""
_RAN = ' fillcolor="#bbf7d0" color="#15803d"'
_SKIPPED = ' fillcolor="#f3f4f6" color="#d1d5db" fontcolor="#9ca3af"'


def to_dot(picture: Picture) -> str:
    lines = [_HEAD, *_boxes(picture, picture.by_frame(), None, "  ")]
    lines += map(_edge, picture.arrows)
    return "\n".join([*lines, "}\n"])


def to_svg(picture: Picture) -> str:
    if not (program := shutil.which("dot")):
        raise CannotDraw(
            "SVG needs Graphviz, and its program `dot` is not on the PATH: "
            "install it, or use the format mermaid or dot"
        )
    done = subprocess.run(
        [program, "-Tsvg"],
        input=to_dot(picture).encode(),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise CannotDraw(
            f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout.decode()


def _edge(arrow: Arrow) -> str:
    attributes = []
    if arrow.caption.strip():
        padded = [f" {line} " for line in lines_of(arrow.caption)]
        attributes.append(f"label={_quoted(padded)}")
    if arrow.goes_back:
        attributes.append("style=dashed constraint=false")
    if arrow.is_missed:
        attributes.append('color="#dc2626" fontcolor="#dc2626"')
    edge = f"  n{arrow.source} -> n{arrow.target}"
    return f"{edge} [{' '.join(attributes)}]" if attributes else edge


def _boxes(
    picture: Picture,
    inside: dict[int | None, list[int]],
    frame: int | None,
    indent: str,
) -> Iterator[str]:
    for index in inside[frame]:
        box = picture.boxes[index]
        label = f"label={_quoted(lines_of(box.label, box.runs))}"
        if box.shape == "frame":
            yield f"{indent}subgraph cluster_{index} {{"
            yield f"{indent}  {label}"
            yield from _boxes(picture, inside, index, indent + "  ")
            yield f"{indent}}}"
        else:
            mark = ""
            if box.runs is not None:
                mark = _RAN if box.runs else _SKIPPED
            yield f"{indent}n{index} [{label} {_SHAPES[box.shape]}{mark}]"


def _quoted(lines: list[str]) -> str:
    """Quotes a label. Graphviz reads backslashes and HTML entities even inside quotes."""
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
