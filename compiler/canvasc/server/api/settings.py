"""The settings of the API that are HTTP's, and so are not a host's."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_BODY_VALUES = 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_body_bytes: int = 20_000_000
    # Pages from these origins may call the API. There are none unless they are asked for.
    cors_origins: Sequence[str] = ()
    # The runs in flight are given this long to stop, when the server shuts down.
    drain_seconds: float = 25
