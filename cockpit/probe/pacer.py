"""Sends at a constant rate whatever comes back, and sees every request to exactly one outcome."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from cockpit.model.probing import Outcome, Result
from cockpit.probe.settings import ProbeSettings
from cockpit.system.debug_log import log_failure
from cockpit.system.tasks import set_within, task_group

Send = Callable[[], Awaitable[Result]]

BEHIND = "could not hold the rate"
_LATEST = 0.5  # seconds behind schedule at which a request is given up, not sent late
_MOST_IN_FLIGHT = 5000


async def pace(
    send: Send, settings: ProbeSettings, report: Callable[[Result], None], stop: asyncio.Event
) -> None:
    stalled = 0.0
    flying: set[asyncio.Task[None]] = set()

    async def once() -> Result:
        sent = time.time()
        try:
            return await send()
        except Exception as error:  # even our own bug must not make a request vanish
            log_failure(error)
            return Result(sent, Outcome.CLIENT_FAULT, detail=f"failed with {type(error).__name__}")

    async def attempt(retrying: bool) -> None:
        began = time.time()
        try:
            first = result = await once()
            for _ in range(settings.retries if retrying else 0):
                if result.outcome not in (Outcome.OK, Outcome.CLIENT_FAULT):
                    result = await once()
        except (
            asyncio.CancelledError
        ):  # the slowest requests are the likeliest losses, so say that they exist
            report(
                Result(
                    began, Outcome.CLIENT_FAULT, detail="was stopped before the reply came", retrying=retrying
                )
            )
            raise
        if result.outcome == Outcome.TIMEOUT and result.sent < stalled:
            result = replace(
                result, outcome=Outcome.CLIENT_FAULT, detail="stalled while waiting for the reply"
            )
        latency = result.sent - first.sent + result.latency
        report(replace(result, sent=first.sent, latency=latency, retrying=retrying))

    start = time.monotonic()
    total = None if settings.duration is None else max(1, round(settings.duration * settings.rate))
    async with task_group() as requests:
        for number in itertools.islice(itertools.count(), total):
            due = start + number / settings.rate
            while (wait := due - time.monotonic()) > 0.25 and not stop.is_set():
                await set_within(stop, wait - 0.2)
            if wait > -_LATEST and not stop.is_set():
                await asyncio.sleep(wait)
            if stop.is_set():
                break
            late = time.monotonic() - due
            if late > settings.timeout / 2:
                stalled = time.time()
            if late > _LATEST or len(flying) >= _MOST_IN_FLIGHT:
                report(Result(time.time() - late, Outcome.CLIENT_FAULT, detail=BEHIND))
                continue
            for retrying in (False, True)[: 2 if settings.retries else 1]:
                flying.add(task := requests.create_task(attempt(retrying)))
                task.add_done_callback(flying.discard)
