"""Answers the `CONNECT host:port` by which the API server reaches nodes, Pods and aggregated APIs."""

import asyncio
import re
import socket
from contextlib import suppress
from pathlib import Path

from cockpit.lab.net.addresses import LOOPBACK
from cockpit.lab.net.network import Destination, Network
from cockpit.lab.net.relay import dial, hang, relay
from cockpit.lab.waiting import LoggedTasks

_CONNECT = re.compile(rb"CONNECT ([\w.-]+):(\d{1,5}) ")
_LONGEST_HEAD = 8192
_REFUSED = b"HTTP/1.1 502 connection refused\r\nContent-Length: 0\r\n\r\n"


class Egress:
    def __init__(self, socket_path: Path, network: Network) -> None:
        self._network = network
        self._tunnels = LoggedTasks()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(socket_path))
        self._listener.listen(512)
        self._listener.setblocking(False)

    async def serve(self) -> None:
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError:
                await asyncio.sleep(0.1)  # out of file descriptors, for now
            else:
                self._tunnels.start(self._tunnel(client))

    async def _tunnel(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            route = self._route(await _read_head(client))
            if route.host and route.silent:
                await hang(client, route.host)
                return
            upstream = None
            if route.target:
                with suppress(OSError):
                    upstream = await dial(route.target)
            if upstream is None:
                client.send(_REFUSED)
                return
            with upstream:
                client.send(b"HTTP/1.1 200 OK\r\n\r\n")
                await relay(client, upstream, route.host)

    def _route(self, head: bytes) -> Destination:
        if not (match := _CONNECT.match(head)) or int(match[2]) > 65535:
            return Destination()
        host, port = match[1].decode(), int(match[2])
        return (
            Destination(target=port) if host in ("localhost", LOOPBACK) else self._network.route(host, port)
        )


async def _read_head(client: socket.socket) -> bytes:
    head = b""
    while b"\r\n\r\n" not in head and len(head) < _LONGEST_HEAD:
        if not (data := await asyncio.get_running_loop().sock_recv(client, _LONGEST_HEAD)):
            break
        head += data
    return head
