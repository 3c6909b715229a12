"""Estimates the mean of paired differences, with a 95% confidence interval.

The interval is Student's t, taken after two made-up rows have been added: one that got better
and one that got worse. Bonett and Price adjust paired proportions in that way. The plain t
interval is too narrow for few rows and for 0/1 scores, and has no width at all when the
differences are equal. Nothing here is random.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, isclose, sqrt
from statistics import NormalDist, fmean

# These are the 97.5% quantiles of Student's t, for 1 to 9 degrees of freedom.
_T_QUANTILES = 12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060, 2.2622


@dataclass(frozen=True)
class Difference:
    """How a variant's values differ from those of the first variant, on the same rows."""

    mean: float
    # One row gives no interval.
    interval: tuple[float, float] | None
    rows_higher: int
    rows_lower: int

    @property
    def could_be_noise(self) -> bool:
        return self.interval is None or self.interval[0] <= 0 <= self.interval[1]


def change(before: float, after: float) -> float:
    """Returns the difference, or 0 if that is only an error of rounding."""
    return 0.0 if isclose(before, after, rel_tol=1e-12) else after - before


def paired_difference(
    before: Sequence[float], after: Sequence[float], is_pass_fail: bool = False
) -> Difference:
    """Compares two variants' values, of which each has one for each row.

    With `is_pass_fail`, every run has scored 0 or 1, so that a row can change by 1 at most.
    """
    changes = [change(*pair) for pair in zip(before, after, strict=True)]
    interval = None
    if len(changes) > 1 and is_pass_fail:
        low, high = _adjusted_interval(changes, 1.0)
        interval = max(low, -1.0), min(high, 1.0)
    elif len(changes) > 1:
        # If no row has changed, one that was not seen might still have failed, and scored 0.
        largest = max(map(abs, changes)) or max(map(abs, before))
        interval = _adjusted_interval(changes, largest)
    return Difference(
        change(fmean(before), fmean(after)),
        interval,
        rows_higher=sum(1 for value in changes if value > 0),
        rows_lower=sum(1 for value in changes if value < 0),
    )


def t_quantile(degrees: int) -> float:
    """Returns the 97.5% quantile of Student's t, to four places."""
    if degrees <= len(_T_QUANTILES):
        return _T_QUANTILES[degrees - 1]
    # This is the Cornish-Fisher expansion about the normal quantile.
    z = NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return fsum(term / degrees**power for power, term in enumerate(terms))


def _adjusted_interval(changes: Sequence[float], largest: float) -> tuple[float, float]:
    """The two made-up rows change by `largest`, one in each direction."""
    values = [*changes, largest, -largest]
    centre = fmean(values)
    variance = fsum((value - centre) ** 2 for value in values) / (len(values) - 1)
    # The made-up rows are no evidence, so they add no degrees of freedom.
    margin = t_quantile(len(changes) - 1) * sqrt(variance / len(values))
    return centre - margin, centre + margin
