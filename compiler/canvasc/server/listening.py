"""Opens a server's socket, so that a port in use is known before anything starts."""

import socket


def listener_on(host: str, port: int) -> socket.socket:
    """Takes the port, or a free one for 0. Raises OSError if it cannot."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    # Its connections inherit this. Otherwise each answer would wait some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
