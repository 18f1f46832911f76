"""Lets the events of a flood gather, since they cost half as much when they are taken many at a time."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from itertools import groupby

from cockpit.model.record import Json

_BURST = 30  # events by which the watches may run ahead of the calm rate before it is a flood
_CALM_RATE = 20  # events a second
_TICK = 0.5

Event = tuple[str, Json]  # its type and its object


class Flood:
    """Shared by the watches that a rollout floods together, so that they are all read at the same ticks."""

    def __init__(self) -> None:
        self._ahead, self._counted = 0.0, time.monotonic()

    async def after(self, events: int) -> None:
        """Returns at once, or during a flood at the next tick."""
        now = time.monotonic()
        left = max(0, self._ahead - (now - self._counted) * _CALM_RATE)
        self._ahead, self._counted = min(left + events, 2 * _BURST), now
        if self._ahead > _BURST:
            await asyncio.sleep(_TICK - now % _TICK)


def without_passing_statuses(events: Iterable[Event]) -> Iterator[Event]:
    """Of changes in a row to one object's status, only the last."""
    for version, run in groupby(events, _spec_version):
        changes = list(run)
        yield from changes if version is None else changes[-1:]


def _spec_version(event: Event) -> tuple[str, int] | None:
    match event:
        case "MODIFIED", {"metadata": {"uid": str(uid), "generation": int(generation)}}:
            return uid, generation
    return None
