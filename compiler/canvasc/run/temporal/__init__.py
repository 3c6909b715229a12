"""The scheduler on Temporal: it decides in a workflow, and nodes run as activities."""
