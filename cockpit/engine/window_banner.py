"""Reads the cluster's window for the banner, which stays silent about whatever it cannot read."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.engine.window_status import read_window_status
from cockpit.model.errors import CockpitError
from cockpit.model.window import WindowStatus

_ANSWER_SECONDS = 3
_FIRST_READ_AFTER, _READ_SECONDS, _LOOK_SECONDS = 0.5, 10, 1


async def window_for_banner(connection: Connection) -> WindowStatus | None:
    if connection.saved is None:
        with suppress(CockpitError, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                return await read_window_status(connection)
    return None


async def follow_window_for_banner(engine: LiveEngine, show: Callable[[WindowStatus | None], None]) -> None:
    """Reads the window every few seconds, and at once when this cockpit's own window begins or ends."""

    def own_window() -> object:
        window = engine.snapshot.window
        return window and (window.id, window.ending)

    await asyncio.sleep(_FIRST_READ_AFTER)  # The first screen's own requests go first.
    while True:
        own, due = own_window(), time.monotonic() + _READ_SECONDS
        show(await window_for_banner(engine.connection))
        while time.monotonic() < due and own_window() == own:
            await asyncio.sleep(_LOOK_SECONDS)
