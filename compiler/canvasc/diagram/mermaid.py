"""Writes a picture as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from .shapes import Picture, lines_of

_BRACKETS = {
    "work": ("[", "]"),
    "choice": ("{{", "}}"),
    "stop": ("([", "])"),
    "point": ("((", "))"),
}
# Mermaid reads HTML, Markdown, maths, icons and directives even inside quotes.
_SPECIAL = re.compile(r"""[#"'<>&`$%\\*_:;|{}\[\]~]|(?<=direction)\s""")


def to_mermaid(picture: Picture) -> str:
    lines = ["flowchart TD", *_boxes(picture, picture.by_frame(), None, "  ")]
    for arrow in picture.arrows:
        source, target, label = arrow.source, arrow.target, arrow.caption
        text = f"|{_quoted(lines_of(label))}|" if label.strip() else ""
        lines.append(
            f"  n{source} {'-.->' if arrow.goes_back else '-->'}{text} n{target}"
        )
    if missed := [str(n) for n, arrow in enumerate(picture.arrows) if arrow.is_missed]:
        lines.append(f"  linkStyle {','.join(missed)} stroke:#dc2626,color:#dc2626;")
    for style, look, has_run in (
        ("ran", "fill:#bbf7d0,stroke:#15803d,color:#000", True),
        ("skipped", "fill:#f3f4f6,stroke:#d1d5db,color:#9ca3af", False),
    ):
        marked = [
            f"n{index}"
            for index, box in enumerate(picture.boxes)
            if box.runs is not None and bool(box.runs) == has_run
        ]
        if marked:
            lines += [
                f"  classDef {style} {look}",
                f"  class {','.join(marked)} {style}",
            ]
    return "\n".join(lines) + "\n"


def _boxes(
    picture: Picture,
    inside: dict[int | None, list[int]],
    frame: int | None,
    indent: str,
) -> Iterator[str]:
    for index in inside[frame]:
        box = picture.boxes[index]
        text = _quoted(lines_of(box.label, box.runs))
        if box.shape == "frame":
            yield f"{indent}subgraph n{index}[{text}]"
            yield from _boxes(picture, inside, index, indent + "  ")
            yield f"{indent}end"
        else:
            opening, closing = _BRACKETS[box.shape]
            yield f"{indent}n{index}{opening}{text}{closing}"


def _quoted(lines: list[str]) -> str:
    escaped = (_SPECIAL.sub(lambda found: f"#{ord(found[0])};", line) for line in lines)
    return f'"{"<br>".join(escaped) or " "}"'
