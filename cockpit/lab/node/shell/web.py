"""Plays `wget`, `curl` and `nslookup`. A request can go only to the Unix socket of one of the lab's Pods."""

import asyncio
import getopt
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from cockpit.lab.net.relay import dial
from cockpit.lab.node.shell.surroundings import Invocation, Write
from cockpit.lab.node.shell.syntax import NotUnderstood

_LONGEST_WAIT = 130  # about as long as Linux tries to reach a machine that does not answer
_ONLY_SERVICES = "a Pod of the lab reaches only the lab's Services"


@dataclass(frozen=True)
class _Page:
    status: str  # such as "HTTP/1.1 200 OK"
    head: str
    body: str

    @property
    def code(self) -> int:
        return int(self.status.split()[1])


class _NoPage(Exception):
    def __init__(self, curl_code: int, by_curl: str, by_wget: str) -> None:
        self.curl_code, self.by_curl, self.by_wget = curl_code, by_curl, by_wget


async def wget(call: Invocation) -> int:
    long = ["quiet", "spider", "no-verbose", "server-response", "output-document=", "timeout=", "tries="]
    options, url = _options(call, "qSO:T:t:", long)
    target = options.get("-O", options.get("--output-document"))
    write = _output(call, target) if target else None
    try:
        page = await _fetch(call, "GET", url, options.get("-T", options.get("--timeout")))
    except _NoPage as failure:
        call.err(f"wget: {failure.by_wget}\n")
        return 1
    if options.keys() & {"-S", "--server-response"}:
        call.err("".join(f"  {line}\n" for line in page.head.splitlines()))
    if page.code >= 400:
        call.err(f"wget: server returned error: {page.status}\n")
        return 1
    if write and "--spider" not in options:
        write(page.body)
    elif not options.keys() & {"-q", "--quiet"}:
        call.err(f"{url} answered with {len(page.body)} bytes. To see them, add -O-\n")
    return 0


async def curl(call: Invocation) -> int:
    long = ["silent", "show-error", "fail", "location", "include", "head", "output=", "write-out="]
    options, url = _options(call, "sSfLkiIo:m:w:", [*long, "max-time=", "connect-timeout="])

    def given(*names: str) -> str | None:
        return next((options[name] for name in names if name in options), None)

    def has(*names: str) -> bool:
        return given(*names) is not None

    summary = (given("-w", "--write-out") or "").replace("\\n", "\n")
    if "%{" in summary.replace("%{http_code}", ""):
        raise call.not_understood()
    write = _output(call, given("-o", "--output") or "-")
    code, problem, status = 0, "", 0
    try:
        method = "HEAD" if has("-I", "--head") else "GET"
        page = await _fetch(call, method, url, given("-m", "--max-time", "--connect-timeout"))
        status = page.code
        if status >= 400 and has("-f", "--fail"):
            code, problem = 22, f"The requested URL returned error: {status}"
        else:
            write(f"{page.head}\n\n{page.body}" if has("-i", "--include", "-I", "--head") else page.body)
    except _NoPage as failure:
        code, problem = failure.curl_code, failure.by_curl
    if code and (has("-S", "--show-error") or not has("-s", "--silent")):
        call.err(f"curl: ({code}) {problem}\n")
    call.out(summary.replace("%{http_code}", f"{status:03}"))
    return code


async def nslookup(call: Invocation) -> int:
    _, name = _options(call, "", [])
    if call.surroundings.route(name.lower(), 0) is None:
        call.err(f"nslookup: can't resolve '{name}'\n")
        return 1
    call.out(f"Name: {name}\nThe lab knows this name. To see its address, use kubectl get service.\n")
    return 0


def _options(call: Invocation, short: str, long: list[str]) -> tuple[dict[str, str], str]:
    """Return the options and the only operand. Options may come before or after it."""
    options: dict[str, str] = {}
    operands: list[str] = []
    rest = call.arguments
    try:
        while rest:
            found, rest = getopt.getopt(rest, short, long)
            options |= found
            operands, rest = [*operands, *rest[:1]], rest[1:]
    except getopt.GetoptError:
        raise call.not_understood() from None
    if len(operands) != 1:
        raise call.not_understood()
    return options, operands[0]


def _output(call: Invocation, path: str) -> Write:
    if path == "-":
        return call.out
    if path == "/dev/null":
        return lambda _: None
    call.surroundings.files.remove(path)
    return partial(call.surroundings.files.append, path)


async def _fetch(call: Invocation, method: str, url: str, timeout: str | None) -> _Page:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", timeout or "0"):
        raise call.not_understood()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise _NoPage(3, "URL rejected", f"bad address '{url}'") from None
    if (route := call.surroundings.route(host, port)) is None:
        why = f"({_ONLY_SERVICES})"
        raise _NoPage(6, f"Could not resolve host: {host} {why}", f"bad address '{host}' {why}")
    if parts.scheme != "http":
        raise NotUnderstood(f"{parts.scheme} addresses")
    target = quote(f"{parts.path or '/'}?{parts.query}".removesuffix("?"), safe="/?=&%", errors="replace")
    try:
        async with asyncio.timeout(min(float(timeout or 0) or _LONGEST_WAIT, _LONGEST_WAIT)):
            if route.silent:
                await asyncio.Event().wait()
            if not isinstance(route.target, Path):  # a port of the host is never dialled for a Pod
                raise ConnectionRefusedError
            return await _exchange(route.target, f"{method} {target} HTTP/1.1\r\nConnection: close\r\n\r\n")
    except TimeoutError:
        raise _NoPage(28, "Operation timed out", "download timed out") from None
    except ConnectionResetError:
        raise _NoPage(56, "Connection reset by peer", "error getting response: Connection reset") from None
    except OSError:
        by_wget = f"can't connect to remote host ({host}): Connection refused"
        raise _NoPage(7, f"Failed to connect to {host} port {port}: Connection refused", by_wget) from None


async def _exchange(socket_path: Path, request: str) -> _Page:
    loop, received = asyncio.get_running_loop(), b""
    with await dial(socket_path) as peer:
        await loop.sock_sendall(peer, request.encode())
        while data := await loop.sock_recv(peer, 65536):
            received += data
    head, complete, body = received.decode(errors="replace").partition("\r\n\r\n")
    if not complete:
        raise ConnectionResetError
    return _Page(head.partition("\r\n")[0], head.replace("\r\n", "\n"), body)
