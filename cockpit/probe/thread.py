"""Sends requests from a thread with an event loop of its own, so that a busy screen never delays them."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import partial

from cockpit.kube.client import Client
from cockpit.probe.run import Run
from cockpit.system.tasks import background, to_the_end

_CREDENTIAL_SECONDS = 5


async def in_own_thread(client: Client, send: Callable[[Client, Run], Awaitable[None]], probe: Run) -> None:
    """Runs `send` in a thread with a client of its own. Its reports arrive on the caller's loop."""
    twin = await client.for_another_loop()
    ours, theirs = asyncio.get_running_loop(), asyncio.new_event_loop()
    stop, ended = asyncio.Event(), asyncio.Event()

    def passed_back(listener: Callable[..., None], news: object) -> None:
        ours.call_soon_threadsafe(listener, news)

    async def work() -> None:
        try:
            await send(
                twin, Run(partial(passed_back, probe.started), partial(passed_back, probe.report), stop)
            )
        finally:
            await twin.aclose()

    def turn_loop() -> None:
        theirs.run_until_complete(asyncio.wait([working]))
        theirs.run_until_complete(theirs.shutdown_asyncgens())
        ours.call_soon_threadsafe(ended.set)

    async def pass_stop_on() -> None:
        await probe.stop.wait()
        theirs.call_soon_threadsafe(stop.set)

    async def renew_credentials() -> None:
        while True:
            await asyncio.sleep(_CREDENTIAL_SECONDS)
            twin.credentials = await client.credentials.as_they_are()

    working = theirs.create_task(work())
    threading.Thread(target=turn_loop, name="prober", daemon=True).start()
    try:
        async with background() as tasks:
            tasks.start(pass_stop_on())
            tasks.start(renew_credentials())
            await ended.wait()
    finally:
        theirs.call_soon_threadsafe(working.cancel)
        try:
            await to_the_end(ended.wait())
        finally:
            theirs.close()
    working.result()
