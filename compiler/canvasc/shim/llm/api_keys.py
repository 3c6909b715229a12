"""API keys that a canvas names by environment variable.

They are read when a model is called, so a package imports without them. Where a client
is given no key it falls back on the provider's usual one, which must never go to a
server of the canvas's choosing; such a client is given `NO_KEY`.
"""

import os

from ..core.errors import Unusable

NO_KEY = "no-key"


def read_key(variable: str) -> str:
    if key := os.environ.get(variable, "").strip():
        return key
    raise Unusable(f"the environment variable {variable} (its API key) is not set")
