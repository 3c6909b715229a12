"""Simulates evaluations, and counts how often the 95% interval holds the true difference."""

import random
from math import sqrt
from statistics import fmean, stdev

from canvasc.testing.evaluation.reports.intervals import paired_difference, t_quantile

ROW_COUNTS = 3, 10, 30, 100


def pass_fail(chance, first, second):
    return float(chance.random() < first), float(chance.random() < second)


def repeated(chance):
    """Both variants share the row's difficulty, and each runs it three times."""
    ease = chance.uniform(0, 0.9)
    runs = [pass_fail(chance, ease, ease + 0.1) for _ in range(3)]
    return tuple(map(fmean, zip(*runs, strict=True)))


def judged(chance):
    grades = range(1, 6)
    return chance.choices(grades, [1, 1, 2, 4, 2])[0], chance.choices(
        grades, [1, 1, 1, 3, 4]
    )[0]


def rarely_failing(chance):
    return 0.8, 0 if chance.random() < 0.05 else 0.85


# Each case has a function that draws a row, the true difference, and whether runs score 0 or 1.
CASES = {
    "0/1, 70% against 80%": (lambda chance: pass_fail(chance, 0.7, 0.8), 0.1, True),
    "0/1, 98% against 93%": (lambda chance: pass_fail(chance, 0.98, 0.93), -0.05, True),
    "0/1, three repeats": (repeated, 0.1, True),
    "Grades from 1 to 5": (judged, 0.3, False),
    "Normal": (lambda chance: (chance.gauss(0, 1), chance.gauss(0.5, 1)), 0.5, False),
    "Skewed": (lambda chance: (0, chance.expovariate(1)), 1, False),
    "A small gain, but 5% fail": (rarely_failing, 0.0075, False),
}


def coverage(case, rows, evaluations):
    """Returns the shares of our intervals and of plain t intervals that hold the truth."""
    draw, truth, is_pass_fail = CASES[case]
    chance, ours, plain = random.Random(0), 0, 0
    for _ in range(evaluations):
        pairs = [draw(chance) for _ in range(rows)]
        low, high = paired_difference(*zip(*pairs, strict=True), is_pass_fail).interval
        ours += low <= truth <= high
        changes = [after - before for before, after in pairs]
        margin = t_quantile(rows - 1) * stdev(changes) / sqrt(rows)
        plain += abs(fmean(changes) - truth) <= margin
    return ours / evaluations, plain / evaluations


if __name__ == "__main__":
    print("| Scores |", " | ".join(f"{rows} rows" for rows in ROW_COUNTS), "|")
    for name in CASES:
        shares = (coverage(name, rows, 4000) for rows in ROW_COUNTS)
        cells = (f"{ours:.0%} ({plain:.0%})" for ours, plain in shares)
        print(f"| {name} |", " | ".join(cells), "|")
