"""Carries bytes between two sockets, and fails the way a network does."""

import asyncio
import socket
import struct
from contextlib import suppress
from pathlib import Path

from cockpit.lab.net.addresses import LOOPBACK
from cockpit.lab.net.network import Host, Target
from cockpit.system.tasks import background

# About as long as Linux tries to reach a machine that does not answer.
_LONGEST_HANG = 130
_CHUNK = 65536


async def dial(target: Target) -> socket.socket:
    """Connect to a Pod's socket or to 127.0.0.1. The lab makes no other outgoing connection."""
    is_pod = isinstance(target, Path)
    upstream = socket.socket(socket.AF_UNIX if is_pod else socket.AF_INET)
    try:
        upstream.setblocking(False)
        if is_pod:
            upstream.connect(str(target))  # succeeds or fails at once
        else:
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().sock_connect(upstream, (LOOPBACK, target))
    except BaseException:
        upstream.close()
        raise
    return upstream


async def relay(client: socket.socket, upstream: socket.socket, host: Host | None) -> None:
    """Carry bytes until the server is done. If its host loses power, the client hears nothing more."""
    with upstream:
        # Leaving waits for the pumps, as the event loop must let go of a socket before it is closed.
        async with background() as pumps:
            endings = [pumps.start(_pump(upstream, client)), *([host.power_change] if host else [])]
            pumps.start(_pump_request(client, upstream))
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    if host and not host.powered:
        await hang(client, host)


async def hang(client: socket.socket, host: Host) -> None:
    """Send nothing until the client gives up, or the machine is back and resets the connection."""
    async with background() as pumps:
        endings = [pumps.start(_pump(client, None)), host.power_change]
        await asyncio.wait(endings, timeout=_LONGEST_HANG, return_when=asyncio.FIRST_COMPLETED)
    reset(client)


def reset(client: socket.socket) -> None:
    """Make closing this socket abort the connection."""
    with suppress(OSError):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


async def _pump(source: socket.socket, sink: socket.socket | None) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await loop.sock_recv(source, _CHUNK):
            if sink:
                await loop.sock_sendall(sink, data)


async def _pump_request(client: socket.socket, upstream: socket.socket) -> None:
    await _pump(client, upstream)
    with suppress(OSError):
        upstream.shutdown(socket.SHUT_WR)
