"""The parts of a picture. They are JSON data, so that it can be stored with a run."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

_WIDTH, _MOST_LINES = 28, 5


class CannotDraw(Exception):
    """The format is unknown, or Graphviz is missing or has failed."""


class Box(NamedTuple):
    """A node of a picture, or a frame around others."""

    # It is "work", "choice", "stop", "point" or "frame".
    shape: str
    label: str
    # This is the index of the frame that it is in.
    frame: int | None = None
    # A run's path calls it by this name.
    node: str | None = None
    # In a picture of a run, this is how often it ran.
    runs: int | None = None


class Arrow(NamedTuple):
    """An edge between two boxes, which it names by their indexes."""

    source: int
    target: int
    label: str = ""
    goes_back: bool = False
    # Coverage knows it as this branch, and marks it as missed if no run took it.
    way: tuple[str, str] | None = None
    is_missed: bool = False

    @property
    def caption(self) -> str:
        return f"{self.label}\n(never taken)" if self.is_missed else self.label


class Picture(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]

    @classmethod
    def from_json(cls, stored: Any) -> "Picture":
        boxes, arrows = stored
        return cls([Box(*box) for box in boxes], [Arrow(*arrow) for arrow in arrows])

    def with_path(self, path: Iterable[str]) -> "Picture":
        """Returns the picture with each node marked by how often the path has it."""
        runs = Counter(path)
        boxes = [
            box._replace(runs=runs[box.node]) if box.node else box for box in self.boxes
        ]
        return self._replace(boxes=boxes)

    def by_frame(self) -> dict[int | None, list[int]]:
        """Returns the indexes of the boxes in each frame, and under None the rest."""
        inside = defaultdict(list)
        for index, box in enumerate(self.boxes):
            inside[box.frame].append(index)
        return inside


def lines_of(label: str, runs: int | None = None) -> list[str]:
    """Wraps a label, cuts it if it is very long, and spells out control characters."""
    spelt = (
        c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in label[:400]
    )
    paragraphs = (" ".join(line.split()) for line in "".join(spelt).splitlines())
    lines = [
        line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _WIDTH)
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = ["..."]
    if runs and runs > 1:
        lines.append(f"(ran {runs} times)")
    return lines
