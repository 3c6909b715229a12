"""The target `workflow` needs these beside ADK's Workflow."""
