"""These tests run a canvas and its hand-written ADK twin against one model server."""
