"""Runs a workflow on every line of a file, in as little memory as a few runs take."""
