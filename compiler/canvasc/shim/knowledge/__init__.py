"""Searches knowledge bases, for the `retrieve` node and the tool `knowledge:NAME`."""
