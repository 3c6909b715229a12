"""The user's Python files: checked and copied by reading them, never by running them."""
