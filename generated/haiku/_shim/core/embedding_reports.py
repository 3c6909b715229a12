"""Tells canvasc's runtimes of each call of an embedding model, which ADK does not see."""

from collections.abc import Callable

# Each takes the model's name in LiteLLM, its `baseUrl` or "", and the tokens that it read.
listeners: set[Callable[[str, str, int], None]] = set()
# Each is called before a call, and raises if that may not be made.
guards: set[Callable[[], None]] = set()
