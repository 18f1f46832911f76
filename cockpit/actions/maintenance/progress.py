"""Holds the state of a running window, and passes each change on to its file and to the journal."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.actions.plan import Emit
from cockpit.analysis.window.consent import PlanDoubt
from cockpit.analysis.window.timing import seconds_for
from cockpit.journal.events import WindowChanged
from cockpit.model.availability import Availability
from cockpit.model.errors import NotAllowed, Refused
from cockpit.model.window import Awaited, GateState, NodeStep, Window
from cockpit.present.words import window_run as words

_LONG_WAIT_SECONDS, _MOST_KEPT_GATES = 5, 100


class Paused(Refused):
    """The window stops between two nodes, because it was asked to or for lack of time."""


async def _nowhere() -> None:
    """A window that has no Lease has nowhere to publish its progress."""


def _with_gate(gates: tuple[GateState, ...], new: GateState) -> tuple[GateState, ...]:
    """When there are too many, an ordinary wait is forgotten sooner than a hold."""
    kept = [*gates, new]
    if len(kept) > _MOST_KEPT_GATES:
        kept.remove(next((gate for gate in kept if not gate.awaited.is_hold), kept[0]))
    return tuple(kept)


class Progress:
    def __init__(self, store: WindowStore, stored: StoredWindow, emit: Emit) -> None:
        self.store, self._stored, self._emit = store, stored, emit
        self.options, self.agreed_surges = stored.options, stored.agreed_surges
        self._is_ending = False
        self.publish: Callable[[], Awaitable[None]] = _nowhere  # This writes the progress to the cluster.
        emit(WindowChanged(stored.window, whole=True))

    @property
    def window(self) -> Window:
        return self._stored.window

    @property
    def stored(self) -> StoredWindow:
        return self._stored

    @property
    def agreed_doubts(self) -> tuple[PlanDoubt, ...]:
        return self._stored.agreed_doubts

    def agree_to(self, doubts: Sequence[PlanDoubt]) -> None:
        """The file gets them with the next save."""
        self._stored = replace(self._stored, agreed_doubts=(*self.agreed_doubts, *doubts))

    def keep_gate(self, closed: GateState) -> None:
        """Keeps a wait that has just ended for the report, if something was wrong or it was long."""
        now = time.time()
        if closed.awaited is Awaited.BRAKES or closed.output or now - closed.since >= _LONG_WAIT_SECONDS:
            ended, window = replace(closed, opened=now), self.window
            for step in (step for step in window.unfinished if step.node in closed.nodes):
                self.save_step(step.node, gates=_with_gate(step.gates, ended))
            if not window.unfinished:  # Only the spreading of Pods is left.
                self.save(spreading_gates=_with_gate(window.spreading_gates, ended))

    def note_alive(self, now: float) -> None:
        """Only the file needs this: after a kill, it tells since when the window has stood still."""
        self._stored = replace(self._stored, window=replace(self.window, last_seen=now))
        with suppress(NotAllowed):  # The next change that matters finds out about a full disk.
            self.store.save(self._stored)

    def pause_if_due(self, nodes: Sequence[str] = ()) -> None:
        """Raises Paused if someone has asked for that, or if these nodes would not be done in time."""
        window = self.window
        if window.pause_asked_by:
            raise Paused(words.asked_to_pause_text(window.pause_asked_by))
        needed = max(
            (seconds_for(window, step) for step in window.unfinished if step.node in nodes), default=0
        )
        if window.until and time.time() + needed > window.until:
            raise Paused(words.out_of_time_text(nodes, needed, window.until))

    def save(self, **fields: Any) -> None:
        self.tell(**fields)
        try:
            self.store.save(self._stored)
        except NotAllowed:
            if not self._is_ending:
                raise

    def begin_ending(self) -> None:
        """From now on a full disk is no obstacle: what is left to do is safe even if it is done twice."""
        self._is_ending = True

    def save_step(self, node: str, **fields: Any) -> None:
        if (step := replace(self.window.step(node), **fields)) != self.window.step(node):
            self._change(steps=(step,))
            self.save()

    def split_group(self, nodes: Sequence[str]) -> None:
        first = self.window.step(nodes[0]).group
        later = (step for step in self.window.steps if step.group > first)
        self._change(
            (
                *(replace(self.window.step(node), group=first + n) for n, node in enumerate(nodes)),
                *(replace(step, group=step.group + len(nodes) - 1) for step in later),
            )
        )
        self.save()

    def tell(self, **fields: Any) -> None:
        """Changes what a resumed window can do without. The file gets it with the next save."""
        if any(getattr(self.window, name) != value for name, value in fields.items()):
            self._change(**fields)

    def show(self, **fields: Any) -> None:
        """Tells the journal of what is only drawn. Neither the file nor the Lease gets it."""
        self._emit(WindowChanged(replace(self.window, steps=(), workloads=(), services=(), **fields)))

    def tell_workloads(self, seen: Sequence[Availability]) -> None:
        """Takes the observer's changed records, oldest first, and counts them against the steps under way."""
        steps = []
        for step in self.window.under_way:
            touched = {each.workload: each for each in step.touched}
            for now in seen:
                if each := touched.get(now.workload):
                    touched[now.workload] = each.counted(now)
            if (counted := tuple(touched.values())) != step.touched:
                steps.append(replace(step, touched=counted))
        latest = {each.workload: each for each in seen}
        self._change(tuple(steps), tuple(latest.values()))

    def _change(
        self, steps: tuple[NodeStep, ...] = (), seen: tuple[Availability, ...] = (), **fields: Any
    ) -> None:
        workloads = tuple(each for each in seen if not each.is_service)
        services = tuple(each for each in seen if each.is_service)
        change = replace(self.window, steps=steps, workloads=workloads, services=services, **fields)
        self._stored = replace(self._stored, window=self.window.updated(change))
        self._emit(WindowChanged(change))
