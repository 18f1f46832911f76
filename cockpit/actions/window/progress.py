"""A running window's state: each change goes to its file and to the journal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cockpit.actions.plan import Emit
from cockpit.actions.window.store import StoredWindow, WindowStore
from cockpit.journal.events import WindowChanged
from cockpit.model.window import Window


class Progress:
    def __init__(self, store: WindowStore, stored: StoredWindow, emit: Emit) -> None:
        self.store, self._stored, self._emit = store, stored, emit
        self.options, self.agreed_surges = stored.options, stored.agreed_surges
        emit(WindowChanged(stored.window, whole=True))

    @property
    def window(self) -> Window:
        return self._stored.window

    def save(self, **fields: Any) -> None:
        self.tell(**fields)
        self.store.save(self._stored)

    def save_step(self, node: str, **fields: Any) -> None:
        if (step := replace(self.window.step(node), **fields)) != self.window.step(node):
            self._stored = replace(self._stored, window=self.window.with_step(step))
            self.store.save(self._stored)
            self._emit(WindowChanged(replace(self.window, steps=(step,))))

    def split_group(self, nodes: Sequence[str]) -> None:
        first = self.window.step(nodes[0]).group
        for step in reversed(self.window.steps):  # from the end, so that a cut never joins two groups
            if step.group > first:
                self.save_step(step.node, group=step.group + len(nodes) - 1)
            elif step.node in nodes:
                self.save_step(step.node, group=first + nodes.index(step.node))

    def tell(self, **fields: Any) -> None:
        """For what a resumed window can do without. It is saved with the next change."""
        if any(getattr(self.window, name) != value for name, value in fields.items()):
            self._stored = replace(self._stored, window=replace(self.window, **fields))
            self._emit(WindowChanged(replace(self.window, steps=())))
