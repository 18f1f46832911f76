"""Runs work after a delay. A rehearsal skips the time in which nothing else happens."""

import asyncio
import heapq
import time
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any

from cockpit.lab.waiting import LoggedTasks

Work = Callable[[], Coroutine[Any, Any, None]]

_TICK = 0.03
_QUIET_SECONDS = 0.3  # in which the controllers and the scheduler answer a change
_AT_ONCE = 12


class Agenda:
    def __init__(self, may_skip: bool) -> None:
        self._may_skip, self._skipped = may_skip, 0.0
        self._due: list[tuple[float, int, Work]] = []
        self._order, self._tasks = count(), LoggedTasks()
        self._filled, self._turns = asyncio.Event(), asyncio.Semaphore(_AT_ONCE)
        self._under_way, self._last_change = 0, time.monotonic()
        self.skips: list[tuple[float, float]] = []  # when, and how many seconds

    def after(self, seconds: float, work: Work) -> None:
        heapq.heappush(self._due, (self._now() + seconds, next(self._order), work))
        self._filled.set()

    def note_change(self) -> None:
        self._last_change = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        """Return for how long nothing has changed, or 0 while work is due or under way."""
        return 0 if self._due or self._under_way else time.monotonic() - self._last_change

    async def run(self) -> None:
        while await self._filled.wait():
            await asyncio.sleep(_TICK)
            quiet = not self._under_way and time.monotonic() - self._last_change > _QUIET_SECONDS
            if self._may_skip and quiet and (wait := self._due[0][0] - self._now()) > 0:
                self._skipped += wait
                self.skips.append((time.time(), wait))
            while self._due and self._due[0][0] <= self._now():
                self._under_way += 1
                self._tasks.start(self._do(heapq.heappop(self._due)[2]))
            if not self._due:
                self._filled.clear()

    def _now(self) -> float:
        return time.monotonic() + self._skipped

    async def _do(self, work: Work) -> None:
        try:
            async with self._turns:
                await work()
        finally:
            self._under_way -= 1
            self.note_change()
