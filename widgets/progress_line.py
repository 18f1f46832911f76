"""Shows, near the foot of whichever screen is on top, that an operation is still at work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from rich.text import Text
from textual.app import App
from textual.widgets import Static

from cockpit.system.progress import TICK_SECONDS, Activity, listening
from cockpit.system.tasks import background


class ProgressLine(Static):
    DEFAULT_CSS = """
    ProgressLine {
        layer: progress;
        dock: bottom;
        offset: 0 -1;  /* so that the keys in the footer stay in view */
        height: 1;
        padding: 0 1;
        text-style: bold reverse;
    }
    """


@asynccontextmanager
async def showing_progress(app: App[Any]) -> AsyncIterator[None]:
    line: ProgressLine | None = None

    def show(text: str, has_count: bool) -> None:
        nonlocal line
        if line and not (text and app.screen_stack[-1:] == [line.parent]):
            line.remove()
            line = None
        if text and app.screen_stack:
            if line is None:
                line = ProgressLine()
                app.screen.mount(line)
            line.update(Text(text), layout=False)

    async def keep_showing() -> None:
        while not activity.has_ended:
            await asyncio.sleep(TICK_SECONDS)
            activity.tick()

    activity = Activity(show)
    async with background() as tasks:
        tasks.start(keep_showing())
        with listening(activity):
            yield
