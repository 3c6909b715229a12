"""Says how many cases a random or property test tries.

The usual counts are small, so that the suite is quick. For a long run, the environment
variable TEST_CASES_TIMES multiplies them.
"""

import os


def cases(usual):
    return usual * int(os.environ.get("TEST_CASES_TIMES", "1"))


def seeds(usual, rare):
    """Returns the first seeds, and later ones that reach code which the first do not."""
    return sorted({*range(cases(usual)), *rare})
