"""Loopback stand-ins for what sits between a client and an API server."""

import asyncio
import socket
import ssl
import struct
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web
from yarl import URL

_PASSED = ("authorization", "content-type", "accept", "impersonate-")


def server_tls(pair):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pair.certificate, pair.key)
    return tls


class Server:
    """Answers every request with `handle`, and keeps its port while it refuses connections."""

    def __init__(self, handle, tls=None):
        self._handle, self._tls = handle, tls
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    async def __aenter__(self):
        self._http = web.Server(self._handle, handler_cancellation=True)
        await self.listen()
        return self

    async def __aexit__(self, *_):
        self.refuse()
        await self._http.shutdown(0.1)
        self._reservation.close()

    async def listen(self):
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(self._http, "127.0.0.1", self.port, ssl=self._tls)

    def refuse(self):
        self._listener.close()
        self.cut()

    def transports(self):
        return [connection.transport for connection in self._http.connections if connection.transport]

    def cut(self):
        for transport in self.transports():
            reset(transport)


def reset(transport):
    with suppress(OSError, AttributeError):  # already closed
        linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()


class Gateway(Server):
    """A reverse proxy for a real API server. A test sets `rule` to answer requests in its own way."""

    def __init__(self, upstream, upstream_tls, tls=None, prefix=""):
        super().__init__(self._dispatch, tls)
        self._upstream, self._upstream_tls, self._prefix = upstream, upstream_tls, prefix
        self.rule = self.forward
        self.requests = []
        self.watches = {}  # open response -> path
        self.carriers = {}  # path -> the connection of its latest watch
        self.dead = set()  # connections on which nothing will ever arrive again

    async def __aenter__(self):
        connector = aiohttp.TCPConnector(ssl=self._upstream_tls, limit=0)
        self._session = aiohttp.ClientSession(connector=connector)
        return await super().__aenter__()

    async def __aexit__(self, *_):
        await super().__aexit__()
        await self._session.close()

    async def _dispatch(self, request):
        self.requests.append((request.method, request.path))
        if not request.path.startswith(self._prefix):
            return web.Response(status=404, text="404 page not found")
        await self._hang_if_dead(request)
        return await self.rule(request)

    async def _hang_if_dead(self, request):
        if request.transport in self.dead:
            await asyncio.Future()

    async def forward(self, request, query=None, headers=None):
        url = URL(self._upstream + request.raw_path.removeprefix(self._prefix), encoded=True)
        passed = [(k, v) for k, v in request.headers.items() if k.lower().startswith(_PASSED)]
        passed = [(k, v) for k, v in passed if k.lower() != "accept-encoding"]
        async with self._session.request(
            request.method, url.update_query(query or {}), headers=passed, data=await request.read() or None
        ) as answer:
            kept = {name: answer.headers[name] for name in ("Content-Type", "Date") if name in answer.headers}
            kept |= headers or {}
            if "watch" not in request.query:
                return web.Response(status=answer.status, body=await answer.read(), headers=kept)
            response = web.StreamResponse(status=answer.status, headers=kept)
            await response.prepare(request)
            self.watches[response], self.carriers[request.path] = request.path, request.transport
            try:
                async for line in answer.content:
                    await self._hang_if_dead(request)
                    if response in self.watches:
                        await response.write(line)
                await self._hang_if_dead(request)
            finally:
                self.watches.pop(response, None)
            return response


@asynccontextmanager
async def tunnel(port):
    """A CONNECT and SOCKS5 proxy that leads to this local port, whatever it is asked for."""
    asked, tasks = [], []

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        if (first := await reader.readexactly(1)) == b"\x05":
            await reader.read(255)
            writer.write(b"\x05\x00")
            asked.append(await reader.read(262))
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
        else:
            asked.append(first + await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    listener = await asyncio.start_server(
        lambda *streams: tasks.append(asyncio.create_task(serve(*streams))), "127.0.0.1", 0
    )
    try:
        yield f"127.0.0.1:{listener.sockets[0].getsockname()[1]}", asked
    finally:
        listener.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
