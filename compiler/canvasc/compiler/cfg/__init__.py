"""Control-flow analysis, which works out the order in which a canvas's nodes run.

A canvas gives that order in two ways that can be mixed: containers list their children,
and edges lead from node to node. This package takes the parsed canvas and gives back one
region tree, in which both have been resolved, with the edges that contradict that tree.
The data-flow analysis, the lowering and the diagram all walk the tree, so none of them
has to interpret an edge again.

Start with `regions`, which defines the tree. These modules then build it, in this order:

- `topology` indexes containers and edges, and `child_order` sorts drawn children.
- `branches` reads each way of writing a choice into a list of branches.
- `builder` makes the tree. It asks `edge_targets` where each edge leads.
- `structured` handles the edges that nest as `if` and `else` do, by post-dominators.
- `raw_graph` and `cycles` handle all other edges, which make a free graph.
- `edge_conflicts` checks the edges that the builder did not need.

These answer questions about a finished tree:

- `joins` says what each vertex of a free graph waits for. It rests on `path_conditions`,
  `routes` and, for very large graphs, `hyperblocks`.
- `handoffs` says which model may hand off to which.
- `hub_members` says which nodes of a hub may be absent.
- `branch_ids` names each branch for coverage.
"""
