"""OpenAI's protocol: the list of models, and chat completions.

`requests` reads a request, `retries` finds out whether it has been tried before,
`conversations` finds the stored conversation that it goes on with, `replies` words what the
chat is told, and `routes` sends that in OpenAI's shapes.
"""

from .routes import add_routes

__all__ = ["add_routes"]
