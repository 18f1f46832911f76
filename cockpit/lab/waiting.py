"""Offers waits with a time limit, and the background tasks that the lab's parts start."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from cockpit.model.errors import CockpitError, Unreachable

_log = logging.getLogger(__name__)


async def wait_until(what: str, condition: Callable[[], Awaitable[object]], seconds: float = 90) -> None:
    """Poll until the condition holds. An error from the API server counts as "not yet"."""
    deadline = time.monotonic() + seconds
    detail = ""
    while time.monotonic() < deadline:
        try:
            if await condition():
                return
            detail = ""
        except CockpitError as error:
            detail = f": {str(error)[:200]}"
        await asyncio.sleep(0.1)
    raise Unreachable(f"the lab waited {seconds:g} s for {what}{detail}")


class LoggedTasks:
    """These tasks are cancelled together. Unlike in a TaskGroup, one that fails is only logged."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)  # noqa: TID251
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _log.error("a background task failed", exc_info=error)
