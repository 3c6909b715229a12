"""Tests of what the runtimes share: loading a package, and a run's overrides."""
