"""Draws a picture of boxes and arrows as Mermaid, DOT or SVG.

In each format a label is shown as plain text, whatever characters it has.
"""

from .dot import to_dot, to_svg
from .mermaid import to_mermaid
from .shapes import Arrow, Box, CannotDraw, Picture

__all__ = ["Arrow", "Box", "CannotDraw", "Picture", "render"]


def render(picture: Picture, format: str) -> str:
    writers = {"mermaid": to_mermaid, "dot": to_dot, "svg": to_svg}
    if format not in writers:
        raise CannotDraw(f"the formats are mermaid, dot and svg, not {format!r}")
    return writers[format](picture)
