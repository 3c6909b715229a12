"""Reads a stored run as a tree of steps, for `canvasc runs ID` and for the studio.

`rows` keeps a little of each row of the journal, `building` makes the tree of those,
and `board`, `details` and `states` answer questions about it. Nothing here imports ADK.
"""
