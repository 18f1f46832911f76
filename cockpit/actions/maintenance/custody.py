"""Keeps a window's Lease current, and keeps an owner that has lost the window from writing anything more."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cockpit.actions.maintenance import lock
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.shared_copy import packed
from cockpit.analysis.window.outcome import did_harm
from cockpit.kube.client import Client, before_each_write
from cockpit.kube.retry import is_temporary, retry
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.model.window import Window

_HEARTBEAT_SECONDS = 4
_LOOK_SECONDS = 0.2


class Custody:
    def __init__(self, client: Client, lease: lock.WindowLease, progress: Progress) -> None:
        self._client, self._lease, self._progress = client, lease, progress
        self._published = _essentials(progress.window)
        self._renewed = time.time()  # Unlike the monotonic clock, this one runs on while the machine sleeps.
        self._turns = asyncio.Lock()
        progress.publish = self.publish

    @contextmanager
    def guarding_writes(self) -> Iterator[None]:
        """Each write in this block, and in the tasks that it starts, first makes sure of the Lease."""
        with before_each_write(self._publish_if_due):
            yield

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                if self._is_due():
                    await self._renew()
            except CockpitError as error:
                if not is_temporary(error):  # A control plane may be restarting.
                    raise
                await asyncio.sleep(1)

    async def publish(self) -> None:
        """When this returns, the window is ours, and nobody may take it over for some seconds more."""
        await retry(self._renew_promptly)

    async def let_go(self) -> None:
        """Tells the colleagues that the window has stopped, so that they need not wait to take it over."""
        await self._renew(is_running=False)

    async def release(self) -> None:
        await self.publish()
        with before_each_write(None):
            await lock.delete(self._client, self._lease)

    async def _publish_if_due(self) -> None:
        if self._is_due():
            await self.publish()

    async def _renew_promptly(self) -> None:
        await self._renew()
        if time.time() - self._renewed > lock.ALIVE_SECONDS / 2:  # This process may have been frozen.
            raise Unreachable("the window's Lease was renewed too slowly to be sure that it is still ours")

    def _is_due(self) -> bool:
        is_fresh = 0 <= time.time() - self._renewed < _HEARTBEAT_SECONDS
        return not is_fresh or _essentials(self._progress.window) != self._published

    async def _renew(self, is_running: bool = True) -> None:
        async with self._turns:
            began, stored = time.time(), self._progress.stored
            stored = replace(stored, window=replace(stored.window, last_seen=began))
            with before_each_write(None):
                self._lease = await lock.renew(self._client, self._lease, packed(stored), is_running)
            self._published, self._renewed = _essentials(stored.window), began
        if is_running:
            self._progress.note_alive(began)
        if self._lease.pause_asked_by:
            self._progress.tell(pause_asked_by=self._lease.pause_asked_by)


def _essentials(window: Window) -> object:
    """A colleague who lacked any of this could repeat work, leave something changed, or overlook harm."""
    steps = [(step.phase, step.work_began, step.work_ended, step.exit_code) for step in window.steps]
    return window.altered, steps, did_harm(window)
