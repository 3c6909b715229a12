"""Chooses the rows that the web page shows, and puts those that got worse first.

Only so many rows and so much text are taken, so the page's size does not grow with the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ....shim.core.state import as_text
from ..results import RowResult, Trial
from .intervals import change
from .summary import Summary, VariantSummary
from .wording import score_text, signed

_MOST_LEADING_ROWS, _MOST_OTHER_ROWS = 400, 100
_MOST_OUTPUTS, _MOST_FIELDS, _LONGEST_TEXT = 3, 30, 4000

_TONES = {"worse": "bad", "mixed": "bad", "same": "neutral", "better": "good"}


@dataclass(frozen=True)
class Excerpt:
    text: str
    characters_left_out: int


@dataclass(frozen=True)
class ScoreCell:
    name: str
    value: str
    # It is empty if the value is that of the first variant.
    difference: str
    tone: str


@dataclass(frozen=True)
class Note:
    """A judge's reason, or the error of a score."""

    score: str
    text: Excerpt
    is_error: bool


@dataclass(frozen=True)
class Output:
    """What one run gave, with the number of repeats that gave the same."""

    count: int
    run_id: str | None
    text: Excerpt
    error: Excerpt | None
    scores: str
    notes: Sequence[Note]


@dataclass(frozen=True)
class Card:
    """One variant's side of a row."""

    tone: str
    scores: Sequence[ScoreCell]
    outputs: Sequence[Output]
    runs_left_out: int


@dataclass(frozen=True)
class ShownRow:
    number: int
    fields: Sequence[tuple[str, Excerpt]]
    fields_left_out: int
    cards: Sequence[Card]


@dataclass(frozen=True)
class Section:
    title: str
    # The section is about the variants whose cards have this tone.
    tone: str
    total: int
    rows: list[ShownRow]


def sections_of(summary: Summary) -> list[Section]:
    """Returns the sections that have rows.

    A row is in two if it got worse in one variant, and better in another.
    """
    groups = [group for group in _groups(summary) if group[2]]
    chosen = [
        places[: _MOST_OTHER_ROWS if number else _MOST_LEADING_ROWS]
        for number, (_, _, places) in enumerate(groups)
    ]
    wanted = {place for places in chosen for place in places}
    shown = {
        place: _shown_row(summary, place, row)
        for place, row in enumerate(summary.evaluation.rows)
        if place in wanted
    }
    return [
        Section(title, tone, len(places), [shown[place] for place in own])
        for (title, tone, places), own in zip(groups, chosen, strict=True)
    ]


def _groups(summary: Summary) -> list[tuple[str, str, list[int]]]:
    """Returns each section's title and tone, and the places of its rows in their order."""
    first = summary.variants[0]
    ranks = _ranks(summary, first)
    lowest_first = sorted(range(len(ranks)), key=lambda place: ranks[place])
    if not summary.comparisons:
        return [("Rows, from the lowest score", "neutral", lowest_first)]
    worse, better = _changed(summary, "bad"), _changed(summary, "good")
    taken = {*worse, *better}
    same = [place for place in lowest_first if place not in taken]
    return [
        ("Rows that got worse", "bad", worse),
        ("Rows that got better", "good", better),
        ("Rows that scored the same", "neutral", same),
    ]


def _changed(summary: Summary, tone: str) -> list[int]:
    """Returns the rows that got worse, or better, from the largest change.

    The variants take turns, so that one with many such rows cannot crowd out the others.
    """
    sign = 1 if tone == "good" else -1
    before, rankings = _ranks(summary, summary.variants[0]), []
    for variant, comparison in zip(
        summary.variants[1:], summary.comparisons, strict=True
    ):
        after = _ranks(summary, variant)
        changes = [
            (sign * (before[place] - after[place]), place)
            for place, own in enumerate(comparison.row_directions)
            if _TONES[own] == tone
        ]
        rankings.append([place for _, place in sorted(changes)])
    in_turns = (place for turn in zip_longest(*rankings) for place in turn)
    return [place for place in dict.fromkeys(in_turns) if place is not None]


def _ranks(summary: Summary, variant: VariantSummary) -> list[float]:
    """Returns one number for how well each row did, in which all scores weigh the same."""
    ranks = [-share for share in variant.row_failures]
    for name, values in variant.row_scores.items():
        highest = max(max(each.row_scores[name]) for each in summary.variants)
        lowest = min(min(each.row_scores[name]) for each in summary.variants)
        for place, value in enumerate(values):
            ranks[place] += value / (highest - lowest or 1)
    return ranks


def _shown_row(summary: Summary, place: int, row: RowResult) -> ShownRow:
    directions = ["same", *(each.row_directions[place] for each in summary.comparisons)]
    cards = []
    for variant, direction, trials in zip(
        summary.variants, directions, row.trials, strict=True
    ):
        scores = [
            _score_cell(summary, variant, name, place) for name in summary.score_names
        ]
        outputs = _outputs(summary, trials)
        left_out = len(trials) - sum(output.count for output in outputs)
        cards.append(Card(_TONES[direction], scores, outputs, left_out))
    fields = [(name, _excerpt(value)) for name, value in row.fields.items()]
    return ShownRow(
        row.number, fields[:_MOST_FIELDS], len(fields[_MOST_FIELDS:]), cards
    )


def _score_cell(
    summary: Summary, variant: VariantSummary, name: str, place: int
) -> ScoreCell:
    value = variant.row_scores[name][place]
    gain = change(summary.variants[0].row_scores[name][place], value)
    if not gain:
        return ScoreCell(name, _short(value), "", "neutral")
    return ScoreCell(
        name, _short(value), signed(gain, _short), "good" if gain > 0 else "bad"
    )


def _outputs(summary: Summary, trials: Sequence[Trial]) -> list[Output]:
    """Returns the different results of a row's repeats, from the worst."""

    def values(trial: Trial) -> tuple[float, ...]:
        return tuple(trial.scores[name].value for name in summary.score_names)

    alike: dict[object, list[Trial]] = {}
    for trial in sorted(trials, key=lambda each: (each.error is None, values(each))):
        key = as_text(trial.output), trial.error, values(trial)
        alike.setdefault(key, []).append(trial)
    return [_output(same[0], len(same)) for same in alike.values()][:_MOST_OUTPUTS]


def _output(trial: Trial, count: int) -> Output:
    notes = []
    for name, score in trial.scores.items():
        if score.error is not None:
            notes.append(Note(name, _excerpt(score.error), is_error=True))
        if score.reason:
            notes.append(Note(name, _excerpt(score.reason), is_error=False))
    scores = (f"{name} {_short(score.value)}" for name, score in trial.scores.items())
    error = None if trial.error is None else _excerpt(trial.error)
    return Output(
        count, trial.run_id, _excerpt(trial.output), error, ", ".join(scores), notes
    )


def _excerpt(value: object) -> Excerpt:
    text = as_text(value)
    return Excerpt(text[:_LONGEST_TEXT], max(0, len(text) - _LONGEST_TEXT))


def _short(value: float) -> str:
    """One row's score is often a whole number, so zeros at its end are left out."""
    text = score_text(value)
    return text if "e" in text else text.rstrip("0").removesuffix(".")
