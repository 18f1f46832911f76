"""Hands keys to the app one at a time, so that a burst acts as if it had been typed slowly.

Left alone, Textual sends each key to whatever has the focus when it arrives, and a letter overtakes a
Backspace, which has to travel up to the app's bindings first.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from textual.app import App
from textual.events import Key, Paste
from textual.message_pump import MessagePump

_BURST_GAP = 1.0  # a key after a longer pause was meant for the screen as it is, and waits for no dialog
_LONGEST_WAIT = 10.0
_POLL = 0.005
_MOST_ROUNDS = 8


class KeyQueue:
    def __init__(
        self,
        app: App[None],
        deliver: Callable[[Key | Paste], Awaitable[None]],
        busy: Callable[[Key | Paste], bool],
    ) -> None:
        """`busy` says that a key must wait: an earlier one is about to open, check or close a dialog."""
        self._app, self._deliver, self._busy = app, deliver, busy
        self._waiting: asyncio.Queue[Key | Paste] = asyncio.Queue()

    def add(self, event: Key | Paste) -> None:
        self._waiting.put_nowait(event)

    async def run(self) -> None:
        previous = 0.0
        while True:
            event = await self._waiting.get()
            in_burst, previous = event.time - previous < _BURST_GAP, event.time
            if in_burst and not await self._until_ready(event):
                self._drop_waiting()
                continue
            self._app.call_later(self._deliver, event)
            await _handled_so_far(self._app)
            await self._settle()

    async def _until_ready(self, event: Key | Paste) -> bool:
        deadline = time.monotonic() + _LONGEST_WAIT
        while self._busy(event):
            while self._busy(event):
                if time.monotonic() > deadline:
                    return False
                await asyncio.sleep(_POLL)
            await self._settle()  # what has just ended may set off the next thing
        return True

    def _drop_waiting(self) -> None:
        """Text that was meant for a field must not reach the panes as commands."""
        while not self._waiting.empty():
            self._waiting.get_nowait()
        self._app.notify("The cluster is slow to answer, so the keys that you typed ahead were dropped.")

    async def _settle(self) -> None:
        """The first round carries a key up to the bindings, and the next ones whatever its action sent."""
        for number in range(_MOST_ROUNDS):
            if not self._app.screen_stack:
                return
            pumps: list[MessagePump] = [*self._app.screen.walk_children(with_self=True, reverse=True)]
            pumps.append(self._app)
            if number >= 2 and not any(pump.message_queue_size for pump in pumps):
                return
            for pump in pumps:
                await _handled_so_far(pump)


async def _handled_so_far(pump: MessagePump) -> None:
    reached = asyncio.Event()
    if not pump.call_later(reached.set):
        return
    while pump.is_running and not reached.is_set():  # a widget that closes drops its messages
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL):
                await reached.wait()
