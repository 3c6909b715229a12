"""The host that several servers share: runs are on Temporal, and the rest in ADK's sessions.

A server only reads the database. It gives each request that changes something to the
`queue` of its conversation, whose activities are `admission` and `advancing`.
"""

from .host import SharedHost, shared_host

__all__ = ["SharedHost", "shared_host"]
