"""What the forms offer to choose from: models, functions, files and MCP tools."""
