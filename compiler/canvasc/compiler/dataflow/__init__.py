"""Which writes can reach which reads, on every path through a workflow."""
