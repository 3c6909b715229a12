"""The target `agents` needs these beside ADK's stock containers."""
