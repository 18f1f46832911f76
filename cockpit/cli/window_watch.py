"""Shows a running window: as one live screen on a terminal, and otherwise as a line for each event."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Self

from rich.text import Text

from cockpit.cli.output import Output
from cockpit.cli.stdio import forget_typed_ahead, read_line, write_aside
from cockpit.engine import LiveEngine
from cockpit.model.errors import Refused
from cockpit.model.text import listing
from cockpit.present.layout import ACCENT
from cockpit.present.window_news import WindowNews
from cockpit.present.window_progress import window_lines
from cockpit.system.tasks import background

_FRAME_SECONDS = 0.5
_KEPT_LINES = 50
_HOW_TO_STOP = "Ctrl-C stops here and now. To stop after this node: cockpit maintain --pause"


class TerminalAttendant:
    def __init__(self, engine: LiveEngine, output: Output) -> None:
        self._engine, self._output, self._news = engine, output, WindowNews()
        self._printed: deque[str] = deque(maxlen=_KEPT_LINES)
        self._question = ""

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[Self]:
        async with background() as tasks:
            tasks.start(self._keep_drawing() if self._output.is_terminal else self._keep_telling())
            yield self

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        self._question = f"Press Enter when your work on {listing(nodes, None)} is done."
        if not self._output.is_terminal:
            write_aside(f"{self._question}\n")
        forget_typed_ahead()  # an Enter from before must not end work that has not begun
        answer, self._question = await read_line(), ""
        if not answer:
            raise Refused("no answer came to whether the work is done")

    def command_printed(self, node: str, line: str) -> None:
        self._printed.append(f"{node} | {line}")
        if not self._output.is_terminal:
            self._output.say(self._printed[-1])

    async def _keep_telling(self) -> None:
        self._engine.listeners.append(self._tell_news)
        while True:  # a wait grows long without any event
            await asyncio.sleep(1)
            self._tell_news()

    def _tell_news(self) -> None:
        if window := self._engine.snapshot.window:
            self._output.show(self._news.lines(window, self._engine.now()))

    async def _keep_drawing(self) -> None:
        with suppress(OSError), self._output.full_screen() as draw:  # the link may drop
            while True:
                if window := self._engine.snapshot.window:
                    width, height = self._output.size
                    lines = window_lines(window, self._engine.now(), width, height - 2, list(self._printed))
                    hint = self._question or _HOW_TO_STOP
                    draw([*lines, Text(), Text(hint, f"bold {ACCENT}" if self._question else "dim")])
                await asyncio.sleep(_FRAME_SECONDS)
