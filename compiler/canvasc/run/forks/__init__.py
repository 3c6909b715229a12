"""Forks a stored run: begins a new one with copies of the steps that come before a point."""
