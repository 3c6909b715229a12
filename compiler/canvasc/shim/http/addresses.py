"""Keeps a request whose host came from the state away from private networks.

A name is looked up once, and the connection goes to an address that was checked. So a
name server cannot give one answer to the check and another to the connection.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterable
from ipaddress import IPv4Address, ip_address, ip_network
from typing import Any

import httpcore
import httpx

from ..core.errors import Unusable

# Every public IPv6 address is in this block.
_GLOBAL_UNICAST = ip_network("2000::/3")
# A gateway passes these on to the IPv4 address in their last 32 bits.
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python call these global. The third is Azure's own service address.
_RESERVED = [
    ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "3fff::/20")
]
# A host's next address is tried after this many seconds.
_SECONDS_PER_ADDRESS = 5


def is_public(text: str) -> bool:
    """Says whether the IP address is one of the public internet."""
    address = ip_address(text)
    if address.version == 6:
        if address in _NAT64:
            return is_public(str(IPv4Address(address.packed[-4:])))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        if address not in _GLOBAL_UNICAST:
            return False
    is_reserved = any(address in block for block in _RESERVED)
    return address.is_global and not (address.is_multicast or is_reserved)


async def addresses_of(host: str) -> list[str]:
    """Looks a host up. This also turns forms such as `0x7f.1` into ordinary addresses."""
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


async def came_from_private_host(response: httpx.Response) -> bool:
    """Says whether the response came straight from a private address, and by no proxy."""
    url = response.request.url
    peer = response.extensions["network_stream"].get_extra_info("server_addr")
    usual_port = 443 if url.scheme == "https" else 80
    if not peer or is_public(peer[0]) or peer[1] != (url.port or usual_port):
        return False
    try:
        return peer[0] in await addresses_of(url.raw_host.decode())
    except socket.gaierror:
        return False


class PublicTransport(httpx.AsyncBaseTransport):
    """Sends requests only to public addresses.

    It uses no proxy, because a proxy would look the name up again.
    """

    def __init__(self, limits: httpx.Limits) -> None:
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=httpx.create_ssl_context(),
            max_connections=limits.max_connections,
            max_keepalive_connections=limits.max_keepalive_connections,
            keepalive_expiry=limits.keepalive_expiry,
            network_backend=_PublicNetwork(),
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        target = httpcore.URL(
            scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
        )
        content = await request.aread()
        response = await self._pool.handle_async_request(
            httpcore.Request(
                request.method, target, headers=request.headers.raw, content=content
            )
        )
        return httpx.Response(
            response.status,
            headers=response.headers,
            stream=_Body(response),
            extensions=response.extensions,
        )

    async def aclose(self) -> None:
        await self._pool.aclose()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpcore.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.aiter_stream()

    async def aclose(self) -> None:
        await self._response.aclose()


class _PublicNetwork(httpcore.AsyncNetworkBackend):
    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        addresses = await addresses_of(host)
        if not all(map(is_public, addresses)):
            raise Unusable(
                f"was refused: {host} is a private address, and the canvas does not "
                "name it. Set `allowPrivate` if the node may reach such addresses"
            )
        network = httpcore.AnyIOBackend()
        for address in addresses[:-1]:
            try:
                return await network.connect_tcp(address, port, _SECONDS_PER_ADDRESS)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return await network.connect_tcp(addresses[-1], port, timeout)
