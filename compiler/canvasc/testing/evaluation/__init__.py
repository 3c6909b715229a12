"""Runs variants of a workflow on rows of data, scores them, and compares the scores."""
