"""A picture in Graphviz's DOT, and through Graphviz as SVG."""

import shutil
import subprocess
from collections.abc import Iterator

from .shapes import CannotDraw, Picture, lines_of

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
    for arrow in picture.arrows:
        source, target, label = arrow.source, arrow.target, arrow.caption
        settings = [
            f"label={_quoted([f' {line} ' for line in lines_of(label)])}"
        ] * bool(label.strip())
        settings += ["style=dashed constraint=false"] * arrow.goes_back
        settings += ['color="#dc2626" fontcolor="#dc2626"'] * arrow.is_missed
        lines.append(
            f"  n{source} -> n{target}" + f" [{' '.join(settings)}]" * bool(settings)
        )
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
            mark = "" if box.runs is None else _RAN if box.runs else _SKIPPED
            yield f"{indent}n{index} [{label} {_SHAPES[box.shape]}{mark}]"


def _quoted(lines: list[str]) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    escaped = (
        t.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for t in lines
    )
    return '"' + "\\n".join(escaped) + '"'
