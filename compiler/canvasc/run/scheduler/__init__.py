"""This package turns a root agent into a graph for the BSP scheduler, and runs its nodes."""
