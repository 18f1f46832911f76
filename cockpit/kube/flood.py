"""Lets the events of a flood gather, since they cost half as much when they are taken many at a time."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from itertools import groupby

from cockpit.model.record import Json

_BURST = 30  # events by which the watches may run ahead of the calm rate before it is a flood
_CALM_RATE = 20  # events a second
_TICK = 0.5

Event = tuple[str, Json]  # its type and its object


class Flood:
    """The watches that a rollout floods share one of these, so that all are read at the same moments."""

    def __init__(self) -> None:
        self._ahead, self._counted = 0.0, time.monotonic()

    async def after(self, events: int) -> None:
        """Counts the events just read. It returns at once, or during a flood at the next tick."""
        now = time.monotonic()
        left = max(0, self._ahead - (now - self._counted) * _CALM_RATE)
        self._ahead, self._counted = min(left + events, 2 * _BURST), now
        if self._ahead > _BURST:
            await asyncio.sleep(_TICK - now % _TICK)


async def gathered(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    """Yields all that has arrived since the last yield, so that a reader who rests does not fall behind.

    httpx hands over one event at a time, and cannot say whether more are waiting.
    """
    unread, has_news = bytearray(), asyncio.Event()

    async def read() -> None:
        try:
            async for chunk in chunks:
                unread.extend(chunk)
                has_news.set()
        finally:
            has_news.set()

    # A task group would cancel the caller if the read failed while this generator was suspended.
    reading = asyncio.create_task(read())  # noqa: TID251
    try:
        while unread or not reading.done():
            await has_news.wait()
            has_news.clear()
            if taken := bytes(unread):
                unread.clear()
                yield taken
        reading.result()
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)  # noqa: TID251


def without_passing_statuses(events: Iterable[Event]) -> Iterator[Event]:
    """Where several events in a row change only one object's status, this keeps the last of them."""
    for version, run in groupby(events, _spec_version):
        changes = list(run)
        yield from changes if version is None else changes[-1:]


def _spec_version(event: Event) -> tuple[str, int] | None:
    match event:
        case "MODIFIED", {"metadata": {"uid": str(uid), "generation": int(generation)}}:
            return uid, generation
    return None
