"""Tests workflows offline: it reads scenarios, runs them, and measures their coverage."""
