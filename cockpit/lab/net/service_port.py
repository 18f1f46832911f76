"""Offers one Service port on 127.0.0.1.

A listener cannot refuse a connection that it has accepted. So while k of n endpoints are closed, this
one stops listening for a random k/n of short turns, and clients get the kernel's own refusal at the
rate that a random choice of endpoint would give.

Two connections in the same turn therefore share their fate. On macOS the port is given up while it refuses,
so another program could take it.
"""

import asyncio
import random
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from cockpit.lab.net.addresses import LOOPBACK
from cockpit.lab.net.network import Destination
from cockpit.lab.net.relay import dial, hang, relay, reset
from cockpit.lab.waiting import LoggedTasks

_TURN = 0.004
_BACKLOG = 1024
# At a port that is bound but not listening, Linux refuses a connection. macOS lets it hang.
_BOUND_PORT_REFUSES = sys.platform == "linux"


class ServiceListener:
    def __init__(self, routes: Callable[[], list[Destination]]) -> None:
        self._routes = routes
        self._loop = asyncio.get_running_loop()
        self._connections = LoggedTasks()
        self._socket = _bound(0)
        self._listening = False
        self._next_turn: asyncio.TimerHandle | None = None
        self.port: int = self._socket.getsockname()[1]
        if not _BOUND_PORT_REFUSES:
            self._socket.close()
        self.refresh()

    def refresh(self) -> None:
        """Decide again whether to listen. Call this when an endpoint may have opened or closed."""
        if self._next_turn:
            self._next_turn.cancel()
        routes = self._routes()
        if len({route.refused for route in routes}) > 1:
            self._next_turn = self._loop.call_later(_TURN, self.refresh)
        self._set_listening(bool(routes) and not random.choice(routes).refused)

    def _set_listening(self, wanted: bool) -> None:
        if wanted and not self._listening:
            if not _BOUND_PORT_REFUSES:
                self._socket = _bound(self.port)
            self._socket.listen(_BACKLOG)
            # One for each pass of the event loop, so that a flood of requests waits in the kernel's queue.
            # In the loop it would hold up the nodes' heartbeats, and the nodes would stop being Ready.
            self._loop.add_reader(self._socket, self._accept, 1)
        elif self._listening and not wanted:
            self._accept(_BACKLOG)
            self._loop.remove_reader(self._socket)
            self._socket.close()
            if _BOUND_PORT_REFUSES:
                self._socket = _bound(self.port)  # keeps the port ours
        self._listening = wanted

    def _accept(self, most: int) -> None:
        with suppress(OSError):  # the queue is empty
            for _ in range(most):
                self._connections.start(self._carry(self._socket.accept()[0]))

    async def _carry(self, client: socket.socket) -> None:
        with client:
            try:
                client.setblocking(False)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                route = random.choice(
                    [route for route in self._routes() if not route.refused] or [Destination()]
                )
                if route.host and route.silent:
                    await hang(client, route.host)
                elif route.target:
                    await relay(client, await dial(route.target), route.host)
                else:
                    reset(client)
            except OSError:
                reset(client)


def _bound(port: int) -> socket.socket:
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.setblocking(False)
    bound.bind((LOOPBACK, port))
    return bound
