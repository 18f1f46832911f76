"""Defines what the panes need from an engine, whether it is live or replays a recording."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable

from cockpit.journal.fold import Fold
from cockpit.model.snapshot import Snapshot


class Engine(ABC):
    def __init__(self) -> None:
        self.fold = Fold()
        self.listeners: list[Callable[[], None]] = []

    @property
    def snapshot(self) -> Snapshot:
        return self.fold.snapshot()

    @abstractmethod
    def now(self) -> float: ...

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()

    async def until(self, condition: Callable[[Snapshot], object], timeout: float | None) -> bool:
        """Waits until the Snapshot meets the condition. Returns False if the time runs out first."""
        change = asyncio.Event()
        self.listeners.append(change.set)
        try:
            async with asyncio.timeout(timeout):
                while not condition(self.snapshot):
                    await change.wait()
                    await asyncio.sleep(0.02)
                    change.clear()
        except TimeoutError:
            return bool(condition(self.snapshot))
        finally:
            self.listeners.remove(change.set)
        return True
