"""This package parses the small languages inside a canvas's fields.

Each parser takes a value and its JSON path, and returns a template, a condition, an
output schema, a tool or a reference to Python code. Syntax errors go into a report.
Templates and conditions also list the keys of the state that they read.
"""
