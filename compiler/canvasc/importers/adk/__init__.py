"""From an ADK project to a canvas: a reader finds its agents, and `drafting` draws them."""
