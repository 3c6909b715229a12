"""This package runs the scheduler on Temporal.

The scheduler decides what runs next inside a workflow (`workflow`, `driver`, `dispatch`).
Nodes run as activities on workers (`worker`, `steps`). The client starts a run, and reads
its history into the store (`runtime`, `history`).
"""
