"""Sums up an evaluation, and writes that as text, JSON, JUnit XML or a web page."""
