"""A loopback server that misbehaves on a script, and keeps its own books of what it did."""

import asyncio
import datetime
import itertools
import socket
import ssl
import struct
from collections import Counter
from contextlib import asynccontextmanager, contextmanager, suppress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def reply(body, status=200, length=None):
    head = f"HTTP/1.1 {status} X\r\nX-Build: b7\r\nLocation: /next\r\nContent-Length: {length or len(body)}"
    return f"{head}\r\n\r\n".encode() + body


# What the server does: the bytes it sends first, then the outcome and version that a client should note.
ACTS = {
    "old": (reply(b'{"version": "1.6.0"}'), "ok", "1.6.0"),
    "new": (reply(b'{\n  "note": "a|b * %s \\\\c",\r\n  "version": 1.10\n}\n'), "ok", "1.10"),
    "escapes": (reply(b'{"version": "\\u001b[2J"}'), "ok", "[2J"),
    "not json": (reply(b"<h1>\xff\x00 build 42</h1>"), "ok", "unknown"),
    "large": (reply(b"x" * 300_000), "ok", "unknown"),
    "empty": (reply(b"", 204), "ok", "unknown"),
    "chunked": (
        b"HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        b'b\r\n{"version":\r\n4\r\n"2"}\r\n0\r\n\r\n',
        "ok",
        "2",
    ),
    "500": (reply(b'{"version": "9"}', 500), "http_500", None),
    "503": (reply(b"", 503), "http_503", None),
    "redirect": (reply(b"", 302), "http_302", None),
    "reset": (b"", "reset", None),
    "close": (b"", "reset", None),
    "cut short": (reply(b"half", length=100), "reset", None),
    "not http": (b"SSH-2.0-nope\r\n\r\n", "protocol", None),
    "hang": (b"", "timeout", None),
    "drip": (reply(b"", length=10_000), "timeout", None),
    "endless": (b"HTTP/1.1 200 OK\r\n\r\n", "timeout", None),
}


class Books:
    def __init__(self, script):
        self.url, self.connections, self.requests = "", 0, []
        self.outcomes, self.versions = Counter(), Counter()
        self._script, self.writers = itertools.cycle(script), []

    async def serve(self, reader, writer):
        self.connections += 1
        self.writers.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            while await self._answer(await reader.readuntil(b"\r\n\r\n"), reader, writer):
                await writer.drain()
        writer.close()

    async def _answer(self, request, reader, writer):
        """True if the connection stays usable."""
        act = next(self._script)
        opening, outcome, version = ACTS[act]
        self.requests.append(request.decode())
        self.outcomes[outcome] += 1
        self.versions.update([version] if version else [])
        writer.write(opening)
        if act == "reset":
            linger = struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        elif act == "hang":
            await reader.read()
        elif act in ("drip", "endless"):
            for _ in range(1000):
                writer.write(b"x" if act == "drip" else b"x" * 100_000)
                await writer.drain()
                await asyncio.sleep(0.02)
        return outcome.startswith(("ok", "http"))


@asynccontextmanager
async def serving(*script, tls=None):
    books = Books(script)
    server = await asyncio.start_server(books.serve, "127.0.0.1", 0, ssl=tls)
    books.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    try:
        yield books
    finally:
        server.close()
        for writer in books.writers:
            writer.transport.abort()


@contextmanager
def refusing():
    """The URL of a port that we hold and do not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


def certified(folder, host):
    """A server's TLS context for this name, and the CA file that vouches for it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={host}"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
    pem, ca_file, key_file = serialization.Encoding.PEM, folder / "ca.pem", folder / "key.pem"
    ca_file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ca_file, key_file)
    return context, str(ca_file)
