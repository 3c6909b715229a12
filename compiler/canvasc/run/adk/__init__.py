"""This runtime runs a root agent on ADK's own Runner."""
