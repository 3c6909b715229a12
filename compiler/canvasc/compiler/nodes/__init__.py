"""Each type of node is described once, by a `NodeSpec` in this package.

To add a simple type, write its spec here and its agent in `shim/nodes/`, and list the
spec in `registry.py`. docs/contributing.md has an example.
"""
