"""Turns the Python and the JavaScript that a workflow's author wrote into steps."""
