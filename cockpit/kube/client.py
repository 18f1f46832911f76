"""Sends requests to the API server, and returns its answers as raw JSON."""

from __future__ import annotations

import asyncio
import builtins
import ipaddress
import json
import os
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx

from cockpit import __version__
from cockpit.kube.credentials import Credentials, FixedCredentials
from cockpit.kube.kubeconfig import Context, checked_url, load_context
from cockpit.kube.retry import NotSent, retry, was_not_carried_out
from cockpit.model.errors import ApiError, BadInput, CockpitError, NotAllowed, Unreachable
from cockpit.model.options import ClusterOptions
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.system.debug_log import log

PAGE = 500
# Shorter than any timeout, so that the retry after a silence never lands on another dead connection.
_IDLE_SECONDS = 4
_CONNECT_SECONDS = 5
_NAMES_ONLY = [
    ("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
]
# Neither form holds an object's data, and a server that offers neither refuses the request.
_ROWS_ONLY = [
    (
        "Accept",
        "application/json;as=Table;g=meta.k8s.io;v=v1,"
        "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
    )
]
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


class NoAnswer(Unreachable):
    """The connection stayed silent."""

    def __init__(self, message: str, silence: float) -> None:
        super().__init__(message)
        self.silence = silence


class NoConnection(NoAnswer, NotSent):
    """A server that has answered before did not take a new connection in time."""


class _TimeIsUp(TimeoutError):
    """The limit of --request-timeout has passed."""


_WriteGuard = Callable[[], Awaitable[None]]
_write_guard: ContextVar[_WriteGuard | None] = ContextVar("write_guard", default=None)


@contextmanager
def before_each_write(guard: _WriteGuard | None) -> Iterator[None]:
    """Has each write in this block, and in the tasks that it starts, await `guard`, which may raise."""
    token = _write_guard.set(guard)
    try:
        yield
    finally:
        _write_guard.reset(token)


class Client:
    partial_kinds: frozenset[str] = frozenset()  # Only files can give a list that is not whole.

    def __init__(
        self, context: Context, readonly: bool = False, request_timeout: float | None = None
    ) -> None:
        self.context = context
        self.readonly = readonly
        self.request_timeout = request_timeout  # kubectl's: for a whole request, and 0 is no limit
        self.named_kubeconfig = ""  # from --kubeconfig; commands offered for pasting must name it too
        self.credentials: Credentials | FixedCredentials = Credentials(context)
        self.clock_offset = 0.0  # the server's clock minus ours; 0 while they agree
        self.located: dict[tuple[str, str], tuple[str, str, bool]] = {}  # discovery's answers
        self._server = context.server
        self._silent = False  # a request has timed out, and the server has not been heard since
        self._has_answered = False
        self._proxy = proxy_for(context)
        self._pools: dict[ssl.SSLContext, httpx.AsyncHTTPTransport] = {}

    @classmethod
    def connect(cls, options: ClusterOptions) -> Client:
        return cls(load_context(options), options.readonly, options.request_timeout)

    @property
    def flags(self) -> builtins.list[str]:
        """Returns the flags that make a pasted command reach this cluster as this user, and no other."""
        words = ["--kubeconfig", self.named_kubeconfig] if self.named_kubeconfig else []
        words += self.context.flags
        if self.request_timeout is not None:
            words += ["--request-timeout", _go_duration(self.request_timeout)]
        return words

    async def for_another_loop(self) -> Client:
        """Returns a client for the same cluster and user, with connections of its own."""
        twin = copy(self)
        twin.credentials, twin._pools = await self.credentials.as_they_are(), {}
        return twin

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def require_writable(self, what: str) -> None:
        """Enforces --readonly. Every plan, API write and exec calls this."""
        if self.readonly:
            raise NotAllowed(f"--readonly refuses to {what}")

    async def get(self, path: str, **params: Any) -> Json:
        return _document(await self._read(path, params))

    async def find(self, path: str, **params: Any) -> Json | None:
        """Reads an object like `get`, but returns None if it does not exist."""
        try:
            return await self.get(path, **params)
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    async def text(self, path: str, **params: Any) -> str:
        return (await self._read(path, params)).text

    async def names(self, path: str, **params: Any) -> builtins.list[str]:
        """Returns the names of a list's first 2,000 objects, and does not download the objects."""
        listed = _document(await self._read(path, {"limit": 2000, **params}, _NAMES_ONLY))
        return [item["metadata"]["name"] for item in listed.get("items") or []]

    async def only_names(self, path: str) -> set[str]:
        """Returns all the names in a list. It is safe for Secrets.

        Even an object's metadata can hold its data, in kubectl's annotation. So this asks for the table
        that kubectl get prints, with no object attached to its rows.
        """
        names, params = set[str](), {"limit": PAGE, "includeObject": "None"}
        while True:
            page = _document(await self._read(path, params, _ROWS_ONLY))
            names.update(row["cells"][0] for row in page.get("rows") or [])
            names.update(item["metadata"]["name"] for item in page.get("items") or [])
            if not (token := page.get("metadata", {}).get("continue")):
                return names
            params["continue"] = token

    async def pages(self, path: str, **params: Any) -> AsyncIterator[Json]:
        while True:
            page = await self.get(path, **params, limit=PAGE)
            yield page
            if not (token := page.get("metadata", {}).get("continue")):
                return
            params |= {"continue": token, "resourceVersion": None}

    async def list(self, path: str, **params: Any) -> builtins.list[Json]:
        return [item async for page in self.pages(path, **params) for item in page.get("items") or []]

    async def create(self, path: str, body: Json, **params: Any) -> Json:
        return await self._write("POST", path, body, "application/json", params)

    async def patch(self, path: str, body: object, style: str = "merge", **params: Any) -> Json:
        return await self._write(
            "PATCH", path, body, _PATCH_TYPES[style], {"fieldManager": "cockpit", **params}
        )

    async def delete(self, path: str, body: Json | None = None, **params: Any) -> Json:
        return await self._write("DELETE", path, body or {}, "application/json", params)

    async def _read(self, path: str, params: Json, headers: Sequence[tuple[str, str]] = ()) -> httpx.Response:
        if self._silent:
            # A read may rightly take long, so a retry lost in the silence would hide the server's return.
            patience = self.request_timeout or 4
            async with self.stream("GET", "/livez", {}, patience=patience, check=False) as response:
                await response.aread()
            self._silent = False
        if not self.context.cluster.get("disable-compression"):  # the server compresses only what is large
            headers = [*headers, ("Accept-Encoding", "gzip")]

        async def attempt() -> httpx.Response:
            async with self.stream("GET", path, params, headers, timed=True) as response:
                return response

        return await retry(attempt, _asks_for_a_retry, seconds=0)

    async def _write(self, method: str, path: str, body: object, media: str, params: Json) -> Json:
        """Repeats the request only if the server certainly did not carry it out. See `kube/retry.py`."""
        guard = None
        if not params.get("dryRun") and not path.endswith("/selfsubjectaccessreviews"):
            self.require_writable(f"{method} {path}")
            guard = _write_guard.get()
        headers, content = [("Content-Type", media)], json.dumps(body).encode()

        async def attempt() -> Json:
            if guard:  # An earlier try may have taken so long that the guard's answer no longer holds.
                await guard()
            async with self.stream(method, path, params, headers, content, 30, timed=True) as response:
                return _document(response)

        if method == "POST" and path.endswith("/eviction"):
            return await attempt()
        return await retry(attempt, was_not_carried_out, seconds=0)

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str,
        params: Json,
        headers: Sequence[tuple[str, str]] = (),
        content: bytes | None = None,
        patience: float = 15,
        check: bool = True,
        timed: bool = False,
    ) -> AsyncIterator[httpx.Response]:
        """Yields an open response, and gives up after `patience` seconds of silence.

        With `check`, an error status raises ApiError. A `timed` response has been read to its end, or to its
        upgrade. --request-timeout takes the place of `patience` only for those, so that it never cuts a watch
        or a log that is followed.
        """
        response, began = None, time.monotonic()
        send = partial(self._send, method, path, params, headers, content, patience, timed)
        try:
            response = await send()
            if (
                response.status_code == 401
                and isinstance(self.credentials, Credentials)
                and self.credentials.renewable
            ):
                await response.aclose()
                self.credentials.expire()
                response = await send()
            if check and response.status_code >= 300:
                await response.aread()
                raise _api_error(response)
            yield response
        except (httpx.RequestError, OSError) as error:
            log.debug("%s %s failed with %s", method, _for_log(path), type(error).__name__)
            route = _public(self._server) + (f" through {_public(self._proxy)}" if self._proxy else "")
            message = f"cannot reach {route} ({self.context.name}): {_why(error)}"
            if isinstance(error, httpx.TimeoutException | _TimeIsUp):
                self._silent = True
                borne = (timed and self.request_timeout) or patience
                silence = min(borne, time.monotonic() - began)
                # A wrong address should fail at once, so only a server that is known to be there is retried.
                if isinstance(error, httpx.ConnectTimeout) and self._has_answered:
                    raise NoConnection(message, silence) from None
                raise NoAnswer(message, silence) from None
            if isinstance(error, httpx.ConnectError):
                raise NotSent(message) from None
            raise Unreachable(message) from None
        except httpx.InvalidURL:
            raise BadInput(f"{_public(self._server)}{clean(path, 100)} is not a valid address") from None
        finally:
            if response is not None:
                await response.aclose()

    async def _send(
        self,
        method: str,
        path: str,
        params: Json,
        headers: Sequence[tuple[str, str]],
        content: bytes | None,
        patience: float,
        timed: bool,
    ) -> httpx.Response:
        # A login is no part of the request, so the credentials come before the clock starts.
        fields = [("User-Agent", f"cockpit/{__version__}"), *await self.credentials.headers(), *headers]
        limit = self.request_timeout if timed else None
        if limit:  # so that the server gives up too
            params = params | {"timeout": _go_duration(limit)}
        silences = httpx.Timeout(patience, connect=_CONNECT_SECONDS) if limit is None else httpx.Timeout(None)
        request = httpx.Request(
            method,
            self._server + path,
            params={key: value for key, value in params.items() if value is not None} or None,
            headers=httpx.Headers(fields, encoding="utf-8"),
            content=content,
            extensions={"timeout": silences.as_dict()},
        )
        sent = time.time()
        async with _within(limit):
            response = await self._pool().handle_async_request(request)
            response.request, self._has_answered = request, True
            verb = "WATCH" if params.get("watch") else method
            log.debug(
                "%s %s answered %d in %.3f s", verb, _for_log(path), response.status_code, time.time() - sent
            )
            self._compare_clocks(response.headers.get("Date"), sent)
            if timed and response.status_code != 101:
                async with aclosing(response):
                    await response.aread()
        return response

    def _pool(self) -> httpx.AsyncHTTPTransport:
        """Each client certificate has its own connections, so that a renewed one is used at once."""
        tls = self.credentials.tls
        if tls not in self._pools:
            limits = httpx.Limits(
                max_connections=None, max_keepalive_connections=None, keepalive_expiry=_IDLE_SECONDS
            )
            self._pools[tls] = httpx.AsyncHTTPTransport(verify=tls, proxy=self._proxy, limits=limits)
        return self._pools[tls]

    def _compare_clocks(self, date: str | None, sent: float) -> None:
        # Date has whole seconds and was stamped at some point of the round trip: less than that is noise.
        doubt = (time.time() - sent) / 2
        with suppress(ValueError):
            offset = parsedate_to_datetime(date or "").timestamp() + 0.5 - (sent + doubt)
            if abs(offset - self.clock_offset) > 1.5 + doubt:
                self.clock_offset = offset if abs(offset) > 1.5 + doubt else 0.0


@asynccontextmanager
async def _within(limit: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(limit or None) as deadline:
            yield
    except TimeoutError:
        if limit and deadline.expired():
            raise _TimeIsUp(
                f"it did not answer within the --request-timeout of {_go_duration(limit)}"
            ) from None
        raise


def _asks_for_a_retry(error: CockpitError) -> bool:
    return isinstance(error, ApiError) and error.retry_after is not None


def _api_error(response: httpx.Response) -> ApiError:
    try:
        status = dict(response.json())
    except (ValueError, TypeError):
        status = {
            "message": f"the server answered {response.status_code}: {response.text[:200]}".rstrip(": ")
        }
    wait = response.headers.get("Retry-After", "")
    return ApiError(response.status_code, status, float(wait) if wait.isdigit() else None)


def _document(response: httpx.Response) -> Json:
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        raise Unreachable(
            f"{response.url.netloc.decode()} did not answer like a Kubernetes API server"
        ) from None


def proxy_for(context: Context) -> str | None:
    """Returns the kubeconfig's proxy-url, or else the proxy that the environment names, by Go's rules."""

    def variable(name: str) -> str:
        return os.environ.get(name.upper()) or os.environ.get(name) or ""

    url, proxy = urlsplit(context.server), context.cluster.get("proxy-url")
    port = url.port or (443 if url.scheme == "https" else 80)
    rules = ["localhost", "127.0.0.0/8", "::1", *variable("no_proxy").lower().split(",")]
    if not proxy and not any(_exempts(rule.strip(), url.hostname or "", port) for rule in rules):
        proxy = variable(f"{url.scheme}_proxy")
    what = f"the proxy of {context.title}"
    return checked_url(proxy, what, "http", "https", "socks5", "socks5h") if proxy else None


def _exempts(rule: str, host: str, port: int) -> bool:
    name = rule.removesuffix(f":{port}").strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False)
    return name in ("*", host) or host.endswith(f".{name.lstrip('*.')}")


def _for_log(path: str) -> str:
    """What follows a Service's proxy is the user's own path, which may hold a token."""
    return re.sub(r"(/services/[^/]+/proxy)/.*", r"\1/...", path)


def _go_duration(seconds: float) -> str:
    return f"{seconds:.9f}".rstrip("0").removesuffix(".") + "s"


def _public(url: str) -> str:
    return re.sub(r"//.*@", "//", url)


def _why(error: BaseException) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "it did not answer in time"
    if isinstance(error, httpx.LocalProtocolError):  # its text quotes the header, which may be a credential
        return "the request has a header that HTTP does not allow"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ConnectionRefusedError):
            return "connection refused"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {cause.verify_message}"
        cause = cause.__cause__ or cause.__context__
    return clean(str(error)) or "the connection was closed"
