"""The scheduler: alone, under ADK's agents, and with its store."""
