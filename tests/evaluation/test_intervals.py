"""The confidence interval is right for many rows, and honest for few."""

import pytest
from benchmarks.intervals import CASES, coverage

from canvasc.testing.evaluation.reports.intervals import paired_difference, t_quantile

from ..support.evaluations import summary_of


def difference(before, after):
    return summary_of({"old": before, "new": after}).comparisons[0].scores["right"]


# The expected values are from SciPy 1.17's `stats.t.ppf(0.975, degrees)`.
@pytest.mark.parametrize(
    ("degrees", "quantile"),
    [(1, 12.70620), (9, 2.26216), (10, 2.22814), (29, 2.04523), (9999, 1.96020)],
)
def test_quantiles(degrees, quantile):
    assert t_quantile(degrees) == pytest.approx(quantile, abs=5e-5)


def test_the_interval_is_scipys_for_the_adjusted_rows():
    # This is `stats.t.interval(0.95, 5, mean(rows), sem(rows))` for 1, 2, 0, 3, -1, 2, 3, -3.
    found = difference([2, 2, 5, 1, 4, 3], [3, 4, 5, 4, 3, 5])
    assert found.mean == pytest.approx(7 / 6)
    assert found.interval == pytest.approx((-1.03371, 2.78371), abs=1e-4)


@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 0), (3, 3.5), (2e-9, 1e-9)])
@pytest.mark.parametrize("unchanged", [0, 1, 10, 1000])
def test_it_takes_six_changed_rows_as_a_sign_test_does(before, after, unchanged):
    def changed(rows):
        same = [before] * unchanged
        return difference([before] * rows + same, [after] * rows + same)

    assert [changed(rows).could_be_noise for rows in range(1, 7)] == [True] * 5 + [
        False
    ]


@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 1), (0, 0), (3, 4), (4, 4)])
def test_equal_differences_still_give_an_interval_with_a_width(before, after):
    low, high = difference([before] * 20, [after] * 20).interval
    assert low <= after - before <= high
    assert high - low > 0.2


def test_one_row_gives_no_interval():
    found = difference([[0] * 50], [[1] * 50])
    assert (found.mean, found.interval, found.could_be_noise) == (1, None, True)


def test_repeats_are_not_more_rows():
    repeated = difference([[0] * 20] * 3, [[1] * 20] * 3)
    assert repeated == difference([0] * 3, [1] * 3)
    assert repeated.could_be_noise


def test_rows_are_paired():
    before = [10 * row for row in range(20)]
    assert not difference(before, [value + 1 for value in before]).could_be_noise


def test_rounding_is_no_difference():
    found = paired_difference([0.1 + 0.2] * 30, [0.3] * 30)
    assert (found.mean, found.rows_lower, found.could_be_noise) == (0, 0, True)


@pytest.mark.parametrize("rows", [3, 10, 40])
@pytest.mark.parametrize("case", [name for name in CASES if "fail" not in name])
def test_the_interval_holds_the_true_difference(case, rows):
    ours, _ = coverage(case, rows, evaluations=400)
    assert ours >= 0.93
