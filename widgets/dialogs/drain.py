"""A running drain, Pod by Pod."""

import asyncio
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from cockpit.engine.base import Engine
from cockpit.model.history import EvictionState
from cockpit.model.text import span
from cockpit.present.plans import eviction_lines
from widgets.dialogs.base import Dialog


class DrainProgress(Dialog[bool]):
    """Leaves with True to go on unseen, False once the drain has ended, and None to cancel it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "hide")]

    def __init__(self, node: str, engine: Engine, drain: asyncio.Future[Any], started: float) -> None:
        super().__init__(
            f"Draining {node}", "Enter hide, and keep going · Esc cancel the drain", self._progress
        )
        self._engine, self._drain, self._started = engine, drain, started

    def on_mount(self) -> None:
        self.set_interval(0.2, lambda: self.leave(False) if self._drain.done() else self.redraw())

    def _progress(self, width: int) -> list[Text]:
        evictions = self._engine.snapshot.history.evictions
        gone = sum(eviction.state is EvictionState.GONE for eviction in evictions)
        elapsed = span(self._engine.now() - self._started)
        return [
            Text(f"{gone} of {len(evictions)} Pods gone after {elapsed}", "bold"),
            *eviction_lines(evictions, width),
        ]

    def action_hide(self) -> None:
        self.leave(True)
