"""From a file's bytes to a canvas whose fields all have the right names and types."""
