"""Requests to the API server, as raw JSON."""

from __future__ import annotations

import asyncio
import builtins
import ipaddress
import json
import os
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.request import getproxies_environment, proxy_bypass

import httpx

from cockpit import __version__
from cockpit.kube.credentials import Credentials
from cockpit.kube.kubeconfig import ClusterOptions, Context, load_context
from cockpit.model.errors import BadInput, CockpitError, NotAllowed, Unreachable
from cockpit.model.text import clean

Json = dict[str, Any]

PAGE = 500
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


class ApiError(CockpitError):
    """The server answered, and the answer is an error."""

    def __init__(self, code: int, status: Json, retry_after: float | None = None) -> None:
        self.code = code
        self.reason = clean(status.get("reason"))
        self.retry_after = retry_after
        causes = (status.get("details") or {}).get("causes") or []
        self.causes = {clean(cause.get("reason")): clean(cause.get("message")) for cause in causes}
        self.exit_code = 2 if code in (400, 404, 422) else 1 if code == 409 else 3
        message = clean(status.get("message")) or f"the server answered {code}"
        super().__init__("the server did not accept the credentials (401)" if code == 401 else message)

    @classmethod
    def of(cls, response: httpx.Response) -> ApiError:
        try:
            status = dict(response.json())
        except (ValueError, TypeError):
            status = {"message": f"the server answered {response.status_code} {response.text[:200]}"}
        wait = response.headers.get("Retry-After", "")
        return cls(response.status_code, status, float(wait) if wait.isdigit() else None)


class Client:
    def __init__(self, context: Context, readonly: bool = False) -> None:
        self.context = context
        self.readonly = readonly
        self.credentials = Credentials(context)
        self.clock_offset = 0.0  # the server's clock minus ours; 0 while they agree
        self.located: dict[
            tuple[str, str], tuple[str, str, bool]
        ] = {}  # discovery's answers, by kind and group
        self._pools: dict[ssl.SSLContext, httpx.AsyncHTTPTransport] = {}

    @classmethod
    def connect(cls, options: ClusterOptions) -> Client:
        return cls(load_context(options), options.readonly)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def require_writable(self, what: str) -> None:
        """The one gate of --readonly. Every plan, API write and exec passes through it."""
        if self.readonly:
            raise NotAllowed(f"--readonly refuses to {what}")

    async def get(self, path: str, **params: Any) -> Json:
        return _document(await self._read(path, params))

    async def find(self, path: str, **params: Any) -> Json | None:
        """Like `get`, with None for an object that does not exist."""
        try:
            return await self.get(path, **params)
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    async def text(self, path: str, **params: Any) -> str:
        return (await self._read(path, params)).text

    async def pages(self, path: str, **params: Any) -> AsyncIterator[Json]:
        token = None
        while True:
            page = await self.get(path, **params, limit=PAGE, **{"continue": token})
            yield page
            if not (token := page.get("metadata", {}).get("continue")):
                return

    async def list(self, path: str, **params: Any) -> builtins.list[Json]:
        return [item async for page in self.pages(path, **params) for item in page.get("items") or []]

    async def create(self, path: str, body: Json, **params: Any) -> Json:
        return await self._write("POST", path, body, "application/json", params)

    async def put(self, path: str, body: Json, **params: Any) -> Json:
        return await self._write("PUT", path, body, "application/json", params)

    async def patch(self, path: str, body: object, style: str = "merge", **params: Any) -> Json:
        return await self._write(
            "PATCH", path, body, _PATCH_TYPES[style], {"fieldManager": "cockpit", **params}
        )

    async def delete(self, path: str, body: Json | None = None, **params: Any) -> Json:
        return await self._write("DELETE", path, body or {}, "application/json", params)

    async def _read(self, path: str, params: Json) -> httpx.Response:
        attempts = 4
        while True:
            try:
                async with self.stream("GET", path, params) as response:
                    await response.aread()
                    return response
            except ApiError as error:
                attempts -= 1
                if error.retry_after is None or not attempts:
                    raise
                await asyncio.sleep(min(error.retry_after, 5))

    async def _write(self, method: str, path: str, body: object, media: str, params: Json) -> Json:
        if not params.get("dryRun") and not path.endswith("/selfsubjectaccessreviews"):
            self.require_writable(f"{method} {path}")
        content = json.dumps(body).encode()
        async with self.stream(method, path, params, [("Content-Type", media)], content, 30) as response:
            await response.aread()
            return _document(response)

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
    ) -> AsyncIterator[httpx.Response]:
        """An open response. `patience` is the longest silence borne; `check` raises on error statuses."""
        response = None
        try:
            response = await self._send(method, path, params, headers, content, patience)
            if response.status_code == 401 and self.credentials.renewable:
                await response.aclose()
                self.credentials.expire()
                response = await self._send(method, path, params, headers, content, patience)
            if check and response.status_code >= 300:
                await response.aread()
                raise ApiError.of(response)
            yield response
        except (httpx.RequestError, ssl.SSLError) as error:
            raise Unreachable(
                f"cannot reach {self.context.server} ({self.context.name}): {_why(error)}"
            ) from None
        except httpx.InvalidURL as error:
            raise BadInput(f"{self.context.server}{clean(path)} is not a valid address: {error}") from None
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
    ) -> httpx.Response:
        request = httpx.Request(
            method,
            self.context.server + path,
            params={key: value for key, value in params.items() if value is not None} or None,
            headers=[("User-Agent", f"cockpit/{__version__}"), *await self.credentials.headers(), *headers],
            content=content,
            extensions={
                "timeout": httpx.Timeout(patience, connect=5).as_dict(),
                "sni_hostname": self.context.cluster.get("tls-server-name"),
            },
        )
        sent = time.time()
        response = await self._pool().handle_async_request(request)
        response.request = request
        self._compare_clocks(response.headers.get("Date"), sent)
        return response

    def _pool(self) -> httpx.AsyncHTTPTransport:
        tls = self.credentials.tls
        if tls not in self._pools:
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=8, keepalive_expiry=30)
            self._pools[tls] = httpx.AsyncHTTPTransport(verify=tls, proxy=_proxy(self.context), limits=limits)
        return self._pools[tls]

    def _compare_clocks(self, date: str | None, sent: float) -> None:
        # Date has whole seconds, so smaller differences are noise, and so is a slow answer.
        if date and time.time() - sent < 0.5:
            try:
                offset = parsedate_to_datetime(date).timestamp() + 0.5 - sent
            except ValueError:
                return
            if abs(offset - self.clock_offset) > 1.5:
                self.clock_offset = offset if abs(offset) > 1.5 else 0.0


def _document(response: httpx.Response) -> Json:
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        raise Unreachable(
            f"{response.url.netloc.decode()} did not answer like a Kubernetes API server"
        ) from None


def _proxy(context: Context) -> str | None:
    if explicit := context.cluster.get("proxy-url"):
        return str(explicit)
    url = httpx.URL(context.server)
    try:
        address = ipaddress.ip_address(url.host)
        blocks = (os.environ.get("NO_PROXY") or os.environ.get("no_proxy") or "").split(",")
        direct = address.is_loopback or any(
            address in ipaddress.ip_network(block.strip(), strict=False) for block in blocks if "/" in block
        )
    except ValueError:
        direct = url.host == "localhost"
    proxy = getproxies_environment().get(url.scheme)
    if direct or not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _why(error: BaseException) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "no answer in time"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ConnectionRefusedError):
            return "connection refused"
        cause = cause.__cause__ or cause.__context__
    return clean(str(error)) or "the connection was closed"
