"""This dialog shows a running drain, Pod by Pod."""

import asyncio
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from cockpit.engine import Engine
from cockpit.present.drain_progress import eviction_lines, progress_lines
from widgets.dialogs.base import Dialog


class DrainProgress(Dialog[bool]):
    """Its result is True if the user hid it, False once the drain has ended, and None to cancel the drain."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "hide")]
    filters = True

    def __init__(self, node: str, engine: Engine, drain: asyncio.Future[Any], started: float) -> None:
        hint = "Enter hide, and keep going · / filter · Esc cancel the drain"
        super().__init__(f"Draining {node}", hint, self._progress, "large")
        self._engine, self._drain, self._started = engine, drain, started

    def on_mount(self) -> None:
        self.set_interval(0.2, lambda: self.leave(False) if self._drain.done() else self.redraw())

    def _progress(self, width: int) -> list[Text]:
        evictions = self._engine.snapshot.history.evictions
        summary = progress_lines(evictions, self._engine.now() - self._started, width)
        return [*summary, Text(), *eviction_lines(evictions, width, self.filter)]

    def action_hide(self) -> None:
        self.leave(True)
