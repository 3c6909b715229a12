"""This package records, counts and paces the calls that a run makes to models and tools."""
