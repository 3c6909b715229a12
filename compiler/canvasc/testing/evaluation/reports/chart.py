"""Lays out a chart of one score against cost, which a template draws as SVG.

Labels are set in a monospaced font, so their sizes are known here and none need overlap.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, dist, floor, inf, log10

import wcwidth

from ....bsp.usage import cost_text
from ....compiler.diagnostics.render import printable
from .summary import Summary
from .wording import score_text, tokens_text

# All sizes are in the units of the SVG's view box.
_WIDTH, _LEAST_HEIGHT = 420, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 26, 16, 46
_RADIUS, _LINE_HEIGHT, _COLUMN_WIDTH = 9, 18, 7.3
_LONGEST_LABEL = 36

_Position = tuple[float, float]


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )

    def nearest_to(self, position: _Position) -> _Position:
        x, y = position
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    # These are the heights of the interval's ends. The first variant has none.
    bar: tuple[float, float] | None
    label: str
    label_box: Box
    # A line leads from the point to this place at its label.
    leader_end: _Position
    tooltip: str


@dataclass(frozen=True)
class Chart:
    score: str
    cost_name: str
    width: int
    height: int
    plot: Box
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    points: Sequence[Point]


class _Axis:
    """Maps a range of values, widened to round numbers, to the positions from start to end."""

    def __init__(self, low: float, high: float, start: float, end: float) -> None:
        if high - low <= 1e-9 * abs(high):
            low, high = min(low, 0), max(high, 0)
        # A step that is smaller than this would be lost to rounding.
        rough = max((high - low or 1) / 4, 1e-300)
        power = 10.0 ** floor(log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        first = floor(low / step)
        last = max(ceil(high / step), first + 1)
        self._values = [step * number for number in range(first, last + 1)]
        self._places = max(0, -floor(log10(step)))
        self._start, self._end = start, end

    def position(self, value: float) -> float:
        share = (value - self._values[0]) / (self._values[-1] - self._values[0])
        return round(self._start + share * (self._end - self._start), 1)

    def ticks(self, unit: str = "") -> list[tuple[float, str]]:
        return [(self.position(each), unit + self._text(each)) for each in self._values]

    def _text(self, value: float) -> str:
        if not value:
            return "0"
        if abs(value) >= 1e6 or self._places > 6:
            return f"{value:.3g}"
        return f"{value:,.{self._places}f}"


def chart_of(summary: Summary, score: str) -> Chart:
    cost_name, unit, costs, show_cost = _costs(summary)
    means = [variant.mean(score) for variant in summary.variants]
    intervals = _intervals(summary, score)
    height = max(_LEAST_HEIGHT, _TOP + _BOTTOM + 2 * _LINE_HEIGHT * len(means))
    plot = Box(_LEFT, _TOP, _WIDTH - _RIGHT, height - _BOTTOM)
    values = [*means, *(end for interval in intervals for end in interval or ())]
    x_axis = _Axis(0, max(costs), plot.left, plot.right)
    y_axis = _Axis(min(values), max(values), plot.bottom - _RADIUS, plot.top)
    positions = [
        (x_axis.position(cost), y_axis.position(mean))
        for cost, mean in zip(costs, means, strict=True)
    ]
    bars = [
        interval and (y_axis.position(interval[1]), y_axis.position(interval[0]))
        for interval in intervals
    ]
    taken = [_marker_box(position) for position in positions]
    lines = [Box(plot.left, positions[0][1], plot.right, positions[0][1])]
    for (x, _), bar in zip(positions, bars, strict=True):
        if bar:
            lines.append(Box(x - 4, bar[0], x + 4, bar[1]))
    points = []
    for place, variant in enumerate(summary.variants):
        position = positions[place]
        # The number tells labels apart where one point hides another, or names are cut.
        label = f"{place + 1} {_shortened(printable(variant.name))}"
        box = _label_box(label, position, plot, taken, lines)
        taken.append(box)
        tooltip = (
            f"{variant.name}: {score_text(means[place])} at {show_cost(costs[place])}"
        )
        leader_end = box.nearest_to(position)
        points.append(Point(*position, bars[place], label, box, leader_end, tooltip))
    return Chart(
        score,
        cost_name,
        _WIDTH,
        height,
        plot,
        x_axis.ticks(unit),
        y_axis.ticks(),
        points,
    )


def _costs(summary: Summary) -> tuple[str, str, list[float], Callable[[float], str]]:
    """Returns the axis's name, its unit, each variant's value, and how to write a value."""
    costs = [variant.cost_per_run for variant in summary.variants]
    known = [cost for cost in costs if cost is not None]
    if len(known) == len(costs):
        return "cost per run", "$", known, cost_text
    tokens = [variant.tokens_per_run for variant in summary.variants]
    return "tokens per run (a cost is unknown)", "", tokens, tokens_text


def _intervals(summary: Summary, score: str) -> list[tuple[float, float] | None]:
    """Returns each difference's interval, moved so that no difference is the first's mean."""
    base = summary.variants[0].mean(score)
    is_share = not any(score in variant.graded_scores for variant in summary.variants)
    least, most = (0.0, 1.0) if is_share else (-inf, inf)
    intervals: list[tuple[float, float] | None] = [None]
    for comparison in summary.comparisons:
        if interval := comparison.scores[score].interval:
            interval = max(base + interval[0], least), min(base + interval[1], most)
        intervals.append(interval)
    return intervals


def _shortened(name: str) -> str:
    """Keeps both ends of a long name, as the canvas is at one and the model at the other."""
    width = wcwidth.width(name)
    if width <= _LONGEST_LABEL:
        return name
    start = _LONGEST_LABEL // 3
    return f"{wcwidth.clip(name, 0, start - 1)}…{wcwidth.clip(name, width - 2 * start, width)}"


def _marker_box(position: _Position) -> Box:
    x, y = position
    return Box(x - _RADIUS, y - _RADIUS, x + _RADIUS, y + _RADIUS)


def _label_box(
    label: str, position: _Position, plot: Box, taken: list[Box], lines: list[Box]
) -> Box:
    """Returns the nearest place that covers nothing in `taken`, and if it can, no line."""

    def drawbacks(box: Box) -> tuple[int, float]:
        covered = sum(1 for other in taken if box.overlaps(other))
        crossed = sum(1 for line in lines if box.overlaps(line))
        return covered, dist(position, box.nearest_to(position)) + 25 * crossed

    width = round(_COLUMN_WIDTH * wcwidth.width(label), 1)
    return min(_places(width, position, plot), key=drawbacks)


def _places(width: float, position: _Position, plot: Box) -> Iterator[Box]:
    """Yields the places in the chart for a label, of which the first is beside its point."""
    x, y = position
    gap, half = _RADIUS + 5, _LINE_HEIGHT // 2
    centred = min(max(x - width / 2, plot.left + 2), _WIDTH - width)
    shifts = sorted(range(-int(plot.bottom), int(plot.bottom)), key=abs)
    for shift in shifts:
        if shift % half or not half <= y + shift <= plot.bottom - half:
            continue
        for left in (x + gap, x - gap - width, x + 3 * gap, centred):
            if plot.left + 2 <= left <= _WIDTH - width:
                edges = left, y + shift - half, left + width, y + shift + half
                yield Box(*(round(edge, 1) for edge in edges))
