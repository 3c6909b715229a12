"""The OpenAPI document, which each workflow's inputs type, and the page that shows it."""
