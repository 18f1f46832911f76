"""Speaks just enough SPDY/3.1 for `kubectl attach` and `kubectl exec`, which reach a kubelet in that form.

Each stream's header names its purpose, but is compressed with a dictionary. It is not read: Kubernetes's
client always opens the streams that the request asks for in one order.
"""

import asyncio
import struct
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from aiohttp import web

PROTOCOL = "v4.channel.k8s.io"
_CONTROL, _VERSION = 0x8000_0000, 3
_SYN_STREAM, _SYN_REPLY, _PING, _GOAWAY = 1, 2, 6, 7
_FIN = 1
_LARGEST_FRAME = 1 << 20
_ACCEPTED = (
    "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
    f"X-Stream-Protocol-Version: {PROTOCOL}\r\n\r\n"
)


class SpdyStreams:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, names: Sequence[str]
    ) -> None:
        self.opened = asyncio.Event()  # the client has opened every stream
        self._reader, self._writer = reader, writer
        self._names = names
        self._ids: dict[str, int] = {}
        self._compressor = zlib.compressobj()

    async def read_input(self) -> AsyncIterator[bytes]:
        """Answer the client until it leaves. Yield its standard input, and b"" at the end of that."""
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                first, second = struct.unpack("!II", await self._reader.readexactly(8))
                flags, length = divmod(second, 1 << 24)
                kind = first & 0xFFFF if first & _CONTROL else None
                if length > _LARGEST_FRAME or kind == _GOAWAY:
                    return
                payload = await self._reader.readexactly(length)
                if kind == _SYN_STREAM and not self.opened.is_set():
                    self._accept(payload[:4])
                elif kind == _PING:
                    self._control(_PING, payload)
                elif first == self._ids.get("stdin"):
                    if payload:
                        yield payload
                    if flags & _FIN:
                        yield b""

    async def send(self, name: str, data: bytes) -> None:
        if data and name in self._ids:
            self._frame(self._ids[name], 0, data)
            await self._writer.drain()

    def finish(self) -> None:
        for stream in self._ids.values():
            self._frame(stream, _FIN, b"")

    def _accept(self, stream: bytes) -> None:
        self._ids[self._names[len(self._ids)]] = int.from_bytes(stream)
        no_headers = self._compressor.compress(bytes(4)) + self._compressor.flush(zlib.Z_SYNC_FLUSH)
        self._control(_SYN_REPLY, stream + no_headers)
        if len(self._ids) == len(self._names):
            self.opened.set()

    def _control(self, kind: int, payload: bytes) -> None:
        self._frame(_CONTROL | _VERSION << 16 | kind, 0, payload)

    def _frame(self, first: int, flags: int, payload: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(struct.pack("!II", first, flags << 24 | len(payload)) + payload)


def is_offered(request: web.Request) -> bool:
    protocols = ",".join(request.headers.getall("X-Stream-Protocol-Version", []))
    return request.headers.get("Upgrade", "").upper() == "SPDY/3.1" and PROTOCOL in protocols


@asynccontextmanager
async def upgrade(request: web.Request) -> AsyncIterator[SpdyStreams]:
    """Take the connection over from aiohttp, and close it afterwards."""
    asked = {name for name in ("input", "output", "error", "tty") if request.query.get(name) == "1"}
    wanted = {
        "status": True,
        "stdin": "input" in asked,
        "stdout": "output" in asked,
        "stderr": "error" in asked and "tty" not in asked,
        "resize": "tty" in asked,
    }
    if (transport := request.transport) is None:
        raise ConnectionResetError
    reader, http = asyncio.StreamReader(), transport.get_protocol()
    protocol = asyncio.StreamReaderProtocol(reader)
    transport.set_protocol(protocol)
    protocol.connection_made(transport)
    writer = asyncio.StreamWriter(transport, protocol, reader, asyncio.get_running_loop())
    try:
        writer.write(_ACCEPTED.encode())
        yield SpdyStreams(reader, writer, [name for name in wanted if wanted[name]])
    finally:
        writer.close()
        asyncio.get_running_loop().call_soon(http.connection_lost, None)
