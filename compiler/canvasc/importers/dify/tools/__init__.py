"""Converts the tools that tool nodes and agents call.

`uses` reads a use of a tool, and `calls` chooses the nodes that stand for it.
"""
