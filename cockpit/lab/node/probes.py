"""Runs readiness, liveness and startup probes."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from urllib.parse import quote

from cockpit.lab.net.relay import dial
from cockpit.model.record import Json

Locate = Callable[[int | str], Path | None]


async def verdicts(
    probe: Json, attempt: Callable[[], Awaitable[str | None]], complain: Callable[[str], None]
) -> AsyncIterator[bool]:
    """Probe for ever, and yield each result that has met its threshold."""
    period = probe["periodSeconds"]
    # A kubelet's first probe comes about a second after the start, whatever the period.
    await asyncio.sleep(max(probe.get("initialDelaySeconds", 0), 1))
    last, streak = None, 0
    while True:
        began = time.monotonic()
        if problem := await attempt():
            complain(problem)
        passed = problem is None
        last, streak = passed, streak + 1 if passed == last else 1
        if streak >= probe["successThreshold" if passed else "failureThreshold"]:
            yield passed
        await asyncio.sleep(began + period - time.monotonic())


async def over_network(probe: Json, locate: Locate) -> str | None:
    """Run an HTTP or TCP probe once, and return the problem if there is one."""
    action = probe.get("httpGet") or probe["tcpSocket"]
    refused = f"port {action['port']}: connection refused"
    if (socket_path := locate(action["port"])) is None:
        return refused
    loop = asyncio.get_running_loop()
    try:
        with await dial(socket_path) as peer:
            if "httpGet" not in probe:
                return None
            target = quote("/" + action["path"].lstrip("/"), safe="/?=&")
            async with asyncio.timeout(probe["timeoutSeconds"]):
                await loop.sock_sendall(peer, f"GET {target} HTTP/1.1\r\nConnection: close\r\n\r\n".encode())
                code = int((await loop.sock_recv(peer, 1024)).split()[1])
    except TimeoutError:
        return "context deadline exceeded"
    except (OSError, IndexError):
        return refused
    return None if code < 400 else f"HTTP probe failed with statuscode: {code}"
