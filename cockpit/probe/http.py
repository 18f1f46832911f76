"""Sends one HTTP request, and names the way in which it ended."""

import asyncio
import errno
import socket
import ssl
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import truststore

from cockpit import __version__
from cockpit.model.errors import BadInput
from cockpit.model.probing import Outcome, Result
from cockpit.probe.connection import ProbeConnection
from cockpit.probe.settings import ProbeSettings

DNS_SILENT = "got no answer from DNS"  # the request never left, so it says nothing about the workload
_KEPT_BYTES = 65536
_FAST_BYTES = 4 << 20  # beyond this a body is read slowly, so that an endless one cannot starve the pacer
_OUR_ERRORS = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS, errno.ENOMEM)
_FAILURES = (
    (TimeoutError, Outcome.TIMEOUT),
    (socket.gaierror, Outcome.DNS),
    (ssl.SSLError, Outcome.TLS),
    (ConnectionRefusedError, Outcome.REFUSED),
    (httpx.RemoteProtocolError, Outcome.PROTOCOL),
)

NameOutcome = Callable[[httpx.Response, bytes], str | None]


def status_outcome(status: int) -> str:
    return Outcome.OK if 200 <= status < 300 else f"http_{status}"


def tls_context(settings: ProbeSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
    except OSError as error:
        raise BadInput(f"cannot use the CA file {settings.ca_file}: {error.strerror}") from None
    # On Linux the default is the system's store already, which truststore would read for every connection.
    if sys.platform != "linux" and not (settings.ca_file or settings.insecure):
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


async def measure(
    opening: AbstractAsyncContextManager[httpx.Response],
    settings: ProbeSettings,
    judge: NameOutcome | None = None,
) -> Result:
    """Opens and reads a response under one deadline. httpx's own timeouts start again with every read."""
    sent, start = time.time(), time.perf_counter()
    try:
        async with asyncio.timeout(settings.timeout), opening as response:
            body, size = b"", 0
            async for chunk in response.aiter_raw():
                body += chunk[: _KEPT_BYTES - len(body)]
                if (size := size + len(chunk)) > _FAST_BYTES:
                    await asyncio.sleep(0.005)
    except (TimeoutError, httpx.HTTPError, OSError) as error:
        outcome, detail = _classify(error)
        return Result(sent, outcome, time.perf_counter() - start, detail)
    outcome = (judge and judge(response, body)) or status_outcome(response.status_code)
    detail = settings.version(response.headers, body) if outcome == Outcome.OK else ""
    return Result(sent, outcome, time.perf_counter() - start, detail)


def _classify(error: BaseException) -> tuple[str, str]:
    number = getattr(error, "errno", None)
    if isinstance(error, socket.gaierror) and number == socket.EAI_AGAIN:
        return Outcome.CLIENT_FAULT, DNS_SILENT
    for kinds, outcome in _FAILURES:
        if isinstance(error, kinds):
            return outcome, ""
    if number in _OUR_ERRORS:
        return Outcome.CLIENT_FAULT, f"ran out of sockets ({errno.errorcode[number]})"
    return Outcome.UNREACHABLE if number in (errno.EHOSTUNREACH, errno.ENETUNREACH) else Outcome.RESET, ""


class UrlSender:
    def __init__(self, url: str, settings: ProbeSettings) -> None:
        self._settings, self._tls, target = settings, tls_context(settings), httpx.URL(url)
        self._idle: list[ProbeConnection] = []
        headers = httpx.Headers({"User-Agent": f"cockpit/{__version__}", "Accept": "*/*"})
        if not settings.keep_alive:
            headers["Connection"] = "close"
        headers.update(httpx.Headers(settings.headers))
        self._tls_name = urlsplit(f"//{settings.host}").hostname
        self._request = httpx.Request("GET", target, headers=headers)
        if target.userinfo and "Authorization" not in headers:
            self._request = next(httpx.BasicAuth(target.username, target.password).auth_flow(self._request))

    async def __call__(self) -> Result:
        connection = self._idle.pop() if self._idle else ProbeConnection(self._tls, self._tls_name)
        result = await measure(self._open(connection), self._settings)
        if result.outcome == Outcome.TIMEOUT and connection.resolving:
            return replace(result, outcome=Outcome.CLIENT_FAULT, detail=DNS_SILENT)
        return result

    @asynccontextmanager
    async def _open(self, connection: ProbeConnection) -> AsyncIterator[httpx.Response]:
        try:
            yield await connection.handle_async_request(self._request)  # reading it to its end closes it
        except BaseException:
            connection.drop()
            raise
        self._idle.append(connection)
