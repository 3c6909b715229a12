"""This package imports a workflow's package, and describes its agents to the runtimes."""
