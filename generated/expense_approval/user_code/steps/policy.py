"""The most that one expense of each kind may cost."""

CAPS = {"meal": 60, "hotel": 250, "travel": 800, "other": 100}
