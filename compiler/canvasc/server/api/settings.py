"""The settings of the API that are HTTP's, and so are not a host's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import CannotRun

MAX_BODY_VALUES = 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_body_bytes: int = 20_000_000
    # Pages from these origins may call the API. There are none unless they are asked for.
    cors_origins: Sequence[str] = ()
    # The runs in flight are given this long to stop, when the server shuts down.
    drain_seconds: float = 25

    def __post_init__(self) -> None:
        if isinstance(self.cors_origins, str):
            raise TypeError("`cors_origins` takes a list of origins")
        for origin in self.cors_origins:
            # A browser spells an origin in just this way, and no other would match it.
            if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/*A-Z\s]+", origin):
                raise CannotRun(
                    f"{origin!r} is not an origin",
                    "write it in lower case and with no path, as in https://shop.example.com",
                )
