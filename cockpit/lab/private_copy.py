"""Starts a copy that lasts for one rehearsal, without holding up the event loop."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from cockpit.lab.handle import Lab, LabOptions, start_lab
from cockpit.model.errors import Refused
from cockpit.model.saved import SavedCluster
from cockpit.system.tasks import in_thread, to_the_end


@asynccontextmanager
async def private_copy(
    binaries: Path | None, saved: SavedCluster, tell: Callable[[str], None]
) -> AsyncIterator[Lab]:
    loop, abandoned, cleaning = asyncio.get_running_loop(), threading.Event(), ExitStack()

    def progress(message: str) -> None:
        if abandoned.is_set():
            raise Refused("the rehearsal was cancelled")  # which stops the lab that is starting
        loop.call_soon_threadsafe(tell, message)

    def start() -> Lab:
        lab = cleaning.enter_context(
            start_lab(LabOptions(binaries=binaries, original=saved, private=True), progress)
        )
        if abandoned.is_set():
            lab.close()
        return lab

    try:
        yield await in_thread(start)
    finally:
        abandoned.set()
        await to_the_end(in_thread(cleaning.close))
