"""Lowering turns a checked canvas into the IR.

It settles every name, and expands loops, joins, hubs and teams into the few kinds of agent
that the IR has. A node of a type that it does not know is an error, and never a no-op.
"""
