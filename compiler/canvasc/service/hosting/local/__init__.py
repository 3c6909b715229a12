"""The host that keeps its runs in the local store."""

from .host import LocalHost, local_host

__all__ = ["LocalHost", "local_host"]
