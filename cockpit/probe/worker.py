"""Probes a URL in a process of its own, so that drawing the screen never delays or distorts a request.

It reads its orders as one JSON line, prints results as JSON lines, and ends when its input closes.
On SIGTERM it does not wait for the requests in flight.
"""

import asyncio
import gc
import json
import os
import resource
import signal
import sys
from contextlib import suppress

from cockpit.model.probing import Result
from cockpit.probe.http import UrlSender
from cockpit.probe.pacer import pace
from cockpit.probe.settings import ProbeSettings
from cockpit.system.tasks import task_group


async def _work(url: str, settings: ProbeSettings) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    batch: list[Result] = []

    def orphaned() -> None:
        loop.remove_reader(sys.stdin)
        stop.set()

    def flush() -> None:
        rows = [json.dumps([r.sent, r.outcome, r.latency, r.detail, r.retrying]) for r in batch]
        batch.clear()
        try:
            print(*rows, sep="\n", flush=True)
        except BrokenPipeError:
            os._exit(0)

    def report(result: Result) -> None:
        if not batch:
            loop.call_later(0.05, flush)
        batch.append(result)

    loop.add_reader(sys.stdin, orphaned)
    sender = UrlSender(url, settings)
    gc.freeze()  # a collection that walked every imported module would pause the sending
    flush()  # an empty line says that requests are about to flow
    async with task_group() as group:
        pacing = group.create_task(pace(sender, settings, report, stop))
        loop.add_signal_handler(signal.SIGTERM, pacing.cancel)
    flush()
    os._exit(0)  # An orderly exit would wait for a name lookup that hangs.


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # every hanging request holds a socket
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16384) if most > 0 else 16384, most))
    orders = json.loads(sys.stdin.readline())
    asyncio.run(_work(orders["url"], ProbeSettings(**orders["settings"])))
