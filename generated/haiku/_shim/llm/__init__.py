"""These modules make a stock LlmAgent mean what an `llm` node means."""
