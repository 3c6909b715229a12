"""What a picture is made of. It is JSON data, so that it can be stored with a run."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

_WIDTH, _MOST_LINES = 28, 5


class CannotDraw(Exception):
    pass


class Box(NamedTuple):
    # "work", "choice", "stop", "point" or "frame", which holds others.
    shape: str
    label: str
    # The frame that it is in, by its index in the picture.
    frame: int | None = None
    # What a run's path calls it.
    node: str | None = None
    # In a picture of a run: how often it ran.
    runs: int | None = None


class Arrow(NamedTuple):
    source: int
    target: int
    label: str = ""
    goes_back: bool = False
    # What coverage calls it, and in a picture of coverage whether no run took it.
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
        return cls([Box(*box) for box in stored[0]], [Arrow(*one) for one in stored[1]])

    def with_path(self, path: Iterable[str]) -> "Picture":
        runs = Counter(path)
        boxes = [
            box._replace(runs=runs[box.node]) if box.node else box for box in self.boxes
        ]
        return self._replace(boxes=boxes)

    def by_frame(self) -> dict[int | None, list[int]]:
        inside = defaultdict(list)
        for index, box in enumerate(self.boxes):
            inside[box.frame].append(index)
        return inside


def lines_of(label: str, runs: int | None = None) -> list[str]:
    """Wrapped, cut if it is very long, and with control characters spelt out."""
    spelt = (
        c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in label[:400]
    )
    paragraphs = (" ".join(line.split()) for line in "".join(spelt).splitlines())
    lines = [
        line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _WIDTH)
    ]
    lines[_MOST_LINES:] = ["..."] * bool(lines[_MOST_LINES:])
    return lines + [f"(ran {runs} times)"] * ((runs or 0) > 1)
