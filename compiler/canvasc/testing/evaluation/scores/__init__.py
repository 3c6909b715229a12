"""Checks and computes scores, each of which is an expression, a function or a judge."""
