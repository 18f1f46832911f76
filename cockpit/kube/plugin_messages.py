"""Collects what a credential plugin without a terminal prints on standard error, such as a device code."""

import asyncio
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from cockpit.model.text import clean, defused
from cockpit.system.progress import progress_hidden
from cockpit.system.tasks import set_within

# A plugin that ends this soon after speaking was not waiting for a person, so the screen can stay up.
WAITING_SECONDS = 2.0
_KEPT_BYTES = 65536
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class PluginMessages:
    def __init__(self) -> None:
        self.shown = False
        self._kept = b""
        self._spoke, self._ended = asyncio.Event(), asyncio.Event()

    @property
    def last_words(self) -> str:
        return clean(_readable(self._kept)[-300:])

    async def collect(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_KEPT_BYTES):
            self._kept = (self._kept + chunk)[-_KEPT_BYTES:]
            self._spoke.set()
            if self.shown:
                _show(chunk)
        self._ended.set()

    async def show_if_it_waits(
        self, lend_terminal: Callable[[], AbstractContextManager[object]], on_shown: Callable[[], object]
    ) -> None:
        await self._spoke.wait()
        if await set_within(self._ended, WAITING_SECONDS):
            return
        with progress_hidden(), lend_terminal():
            self.shown = True
            _show(self._kept)
            on_shown()
            await self._ended.wait()


def _readable(output: bytes) -> str:
    text = _COLOUR.sub("", output.decode(errors="replace"))
    return "\n".join(map(defused, text.split("\n")))


def _show(output: bytes) -> None:
    if sys.stderr is not None:
        with suppress(OSError):  # the link may have dropped
            print(_readable(output), end="", file=sys.stderr, flush=True)
