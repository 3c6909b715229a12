"""These are the HTTP servers."""
