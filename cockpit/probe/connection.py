"""An httpx transport that holds one connection, on plain asyncio.

httpx's own pool and locks would take most of the prober's CPU, and it needs neither.
"""

import asyncio
import errno
import ipaddress
import re
import socket
import ssl
from collections.abc import AsyncIterator

import aiohappyeyeballs
import h11
import httpx


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


class ProbeConnection(httpx.AsyncBaseTransport, httpx.AsyncByteStream):
    """Carries one request at a time, and is itself the body of the current response."""

    _reader: asyncio.StreamReader

    def __init__(self, tls: ssl.SSLContext, tls_name: str | None) -> None:
        self._tls, self._tls_name = tls, tls_name
        self._writer: asyncio.StreamWriter | None = None
        self.resolving = False  # stays true if the request ends before DNS has answered

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._writer is None or self._writer.is_closing() or self._reader.at_eof():
            self.drop()
            self._reader, self._writer = await self._connect(request.url)
            self._http = h11.Connection(h11.CLIENT)
        head = h11.Request(method=request.method, target=request.url.raw_path, headers=request.headers.raw)
        self._writer.write(self._http.send(head) + self._http.send(h11.EndOfMessage()))
        while not isinstance(event := await self._next_event(), h11.Response):
            pass  # 1xx
        return httpx.Response(event.status_code, headers=list(event.headers), stream=self)

    async def _connect(self, url: httpx.URL) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        secure, host = url.scheme == "https", url.raw_host.decode()
        port = url.port or (443 if secure else 80)
        tls, tls_name = (self._tls, self._tls_name or host) if secure else (None, None)
        if _is_address(host):
            return await asyncio.open_connection(host, port, ssl=tls, server_hostname=tls_name)
        connected = await self._dial_by_name(host, port)
        return await asyncio.open_connection(sock=connected, ssl=tls, server_hostname=tls_name)

    async def _dial_by_name(self, host: str, port: int) -> socket.socket:
        self.resolving = True
        addresses = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        self.resolving = False
        try:
            return await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25)
        except OSError as error:
            # Where several addresses fail in different ways, only the text of each failure is kept.
            if error.errno is None and (numbers := list(map(int, re.findall(r"Errno (\d+)", str(error))))):
                number = errno.ECONNREFUSED if errno.ECONNREFUSED in numbers else numbers[0]
                raise OSError(number, str(error)) from None
            raise

    async def _next_event(self) -> object:
        data = None
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(data := await self._reader.read(65536))
        except OSError as error:
            raise httpx.ReadError(str(error)) from None
        except h11.RemoteProtocolError as error:
            raise (httpx.ReadError if data == b"" else httpx.RemoteProtocolError)(str(error)) from None
        return event

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next_event(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        """Ends a response. The connection stays open only if it can carry another."""
        if self._writer and self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        else:
            self.drop()

    def drop(self) -> None:
        if self._writer:
            self._writer.transport.abort()
        self._writer = None
