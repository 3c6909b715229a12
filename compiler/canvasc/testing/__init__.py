"""Offline tests of a workflow: reading scenarios, playing them, and their coverage."""
