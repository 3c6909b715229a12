"""Data-flow analysis, which finds the writes of state that can reach each read.

This package takes the region tree and the fields of the nodes. It gives back a solved
graph of program points, and the answers that rest on it: whether a key may be unset or is
written concurrently, what type it has, and so how a condition must compare it. It covers
every path through the workflow, and never runs the user's code. The rules turn its
answers into diagnostics, and the lowering turns them into code.

Read the modules in this order:

- `fields` parses each node's fields, which gives the keys that it reads and writes.
- `types` says what kind of value each write gives.
- `reaching_definitions` defines the graph of program points, and solves it.
- `builder` makes that graph from the region tree, with the operations of `point_builder`.
  It leaves choices to `choices` and free graphs to `free_graphs`.
- `read_status` classifies each read, and describes a path on which its key is unset.
- `coercion` types each condition, and inserts the conversions that it needs.
- `known_values` lists the values that can reach a switch, to find missing cases.
- `mock_constraints` derives from a condition what a mock reply has to satisfy.
"""
