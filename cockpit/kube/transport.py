"""An httpx transport for direct connections to the API server, on plain asyncio and llhttp.

httpx's own takes several times the CPU for each request and each chunk of a watch, and is slow to import.
It is still used through a proxy, and for upgrades.
"""

import asyncio
import asyncio.sslproto
import re
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import cast

import httptools
import httpx

_MOST_UNREAD = 1 << 20  # bytes; beyond this the server has to wait for the reader
_GATHERED = 60_000  # bytes that the kernel keeps, without waking us, for a reader that is resting
_LONGEST_HEAD = 1 << 17
_KEPT_FOR_READS = 16  # seconds, which span a scrape of the metrics; a TLS handshake costs ten requests
_NEXT_ADDRESS_AFTER = 0.25  # seconds, where a name has several
_HEADER = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+: [^\0\r\n]*")

# asyncio keeps a buffer of this size for each connection, and makes another for each read: 256 KiB.
asyncio.sslproto.SSLProtocol.max_size = 1 << 16

Address = tuple[str, str, int]  # scheme, host and port


class _Response:
    """What has arrived of one response. The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.status = self.unread_bytes = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.unread: list[bytes] = []
        self.complete = self.reusable = False

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("a second response to one request")
        self.headers = []

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # otherwise it is a trailer
            self.headers.append((name, value))

    def on_headers_complete(self) -> None:
        if (status := self.parser.get_status_code()) >= 200:
            self.status = status

    def on_body(self, body: bytes) -> None:
        self.unread.append(body)
        self.unread_bytes += len(body)

    def on_message_complete(self) -> None:
        if self.status:
            self.complete, self.reusable = True, self.parser.should_keep_alive()

    @property
    def ends_with_the_connection(self) -> bool:
        framed = any(name.lower() in (b"content-length", b"transfer-encoding") for name, _ in self.headers)
        return bool(self.status) and not framed


class _Connection(asyncio.Protocol):
    """Carries one request at a time."""

    _transport: asyncio.Transport

    def __init__(self, on_close: Callable[["_Connection"], None]) -> None:
        self._on_close = on_close
        self._response: _Response | None = None
        self._head_bytes = 0
        self._arrived = asyncio.Event()
        self.failure: httpx.TransportError | None = None
        self.fell_silent = self._gathering = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if (response := self._response) is None:
            self.close()  # nothing was asked
            return
        if response.unread and not self._gathering:
            self._gather(True)
        try:
            response.parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.close(httpx.RemoteProtocolError("its answer is not HTTP"))
        self._head_bytes += len(data)
        if not response.status and self._head_bytes > _LONGEST_HEAD:
            self.close(httpx.RemoteProtocolError("the headers of its answer are too long"))
        if response.unread_bytes > _MOST_UNREAD and not self.failure:
            self._transport.pause_reading()
        self._arrived.set()

    def connection_lost(self, error: Exception | None) -> None:
        if self._response and not (error or self.failure) and self._response.ends_with_the_connection:
            self._response.complete = True
        self.failure = self.failure or httpx.ReadError("the connection was closed")
        self._arrived.set()
        self._on_close(self)

    def close(self, failure: httpx.TransportError | None = None) -> None:
        if self.failure is None:
            self.failure = failure or httpx.ReadError("the connection was closed")
            self._transport.abort()

    async def ask(self, request: bytes, patience: float | None) -> _Response:
        """Returns once the headers are there."""
        self._response, self._head_bytes = (response := _Response()), 0
        self._transport.write(request)
        while not response.status:
            await self._more(patience)
        return response

    async def body(self, response: _Response, patience: float | None) -> AsyncIterator[bytes]:
        """Each part is all that has arrived since the last."""
        while response.unread or not response.complete:
            if self._gathering:
                self._gather(False)
                await asyncio.sleep(0.001)  # in which the loop reads what the kernel kept
                self._gather(False)
            if not response.unread:
                await self._more(patience)
                continue
            if response.unread_bytes > _MOST_UNREAD and not self.failure:
                self._transport.resume_reading()
            parts, response.unread, response.unread_bytes = response.unread, [], 0
            yield b"".join(parts)

    def finish(self) -> bool:
        """Ends the exchange, and says whether the connection can carry another."""
        response, self._response = self._response, None
        if response is None or response.unread or not response.reusable:
            self.close()
        if response:
            del response.parser  # they refer to each other
        return self.failure is None

    def _gather(self, on: bool) -> None:
        """Unlike a pause in reading, this never makes the server wait."""
        self._gathering = on
        if self.failure is None and (link := self._transport.get_extra_info("socket")):
            with suppress(OSError):  # Windows has no such option
                link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _GATHERED if on else 1)

    async def _more(self, patience: float | None) -> None:
        if self.failure:
            raise self.failure
        self._arrived.clear()
        try:
            async with asyncio.timeout(patience):
                await self._arrived.wait()
        except TimeoutError:
            self.fell_silent = True
            raise httpx.ReadTimeout("") from None


class _Body(httpx.AsyncByteStream):
    def __init__(self, parts: AsyncIterator[bytes], release: Callable[[], None]) -> None:
        self._parts, self._release = parts, release

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._parts

    async def aclose(self) -> None:
        self._release()


class DirectTransport(httpx.AsyncBaseTransport):
    """Opens as many connections as are needed at once. A write takes none that is idle for `idle_seconds`."""

    def __init__(self, tls: ssl.SSLContext, idle_seconds: float) -> None:
        self._tls, self._idle_seconds = tls, idle_seconds
        self._open: set[_Connection] = set()
        self._idle: list[tuple[float, Address, _Connection]] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, timeouts, message = request.url, request.extensions["timeout"], _message(request)
        address = url.scheme, url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        longest_idle = _KEPT_FOR_READS if request.method == "GET" else self._idle_seconds
        connection = self._take_idle(address, longest_idle) or await self._connect(
            address, timeouts["connect"]
        )

        def release() -> None:
            if connection.finish():
                self._idle.append((time.monotonic(), address, connection))
            elif connection.fell_silent:
                self._close_idle()

        try:
            response = await connection.ask(message, timeouts["read"])
        except BaseException:  # a timeout, be it ours or the caller's
            connection.close()
            self._close_idle()
            raise
        body = _Body(connection.body(response, timeouts["read"]), release)
        return httpx.Response(response.status, headers=response.headers, stream=body)

    async def aclose(self) -> None:
        for connection in list(self._open):
            connection.close()
        await asyncio.sleep(0)  # in which the loop closes their sockets

    def _close_idle(self) -> None:
        """What silenced one connection has probably killed these too, and the retry must not land on one."""
        while self._idle:
            self._idle.pop()[2].close()

    def _take_idle(self, address: Address, longest_idle: float) -> _Connection | None:
        while self._idle and time.monotonic() - self._idle[0][0] > longest_idle:
            self._idle.pop(0)[2].close()
        while self._idle:
            _, reaches, connection = self._idle.pop()
            if reaches == address and connection.failure is None:
                return connection
            connection.close()
        return None

    async def _connect(self, address: Address, patience: float | None) -> _Connection:
        scheme, host, port = address
        try:
            async with asyncio.timeout(patience):
                _, connection = await asyncio.get_running_loop().create_connection(
                    lambda: _Connection(self._open.discard),
                    host,
                    port,
                    ssl=self._tls if scheme == "https" else None,
                    happy_eyeballs_delay=_NEXT_ADDRESS_AFTER,
                )
        except TimeoutError:
            raise httpx.ConnectTimeout("") from None
        self._open.add(connection)
        return connection


def _message(request: httpx.Request) -> bytes:
    headers = [b"%s: %s" % pair for pair in request.headers.raw]
    if not all(map(_HEADER.fullmatch, headers)):
        raise httpx.LocalProtocolError("")
    start = b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)
    return b"\r\n".join([start, *headers, b"", request.content])
