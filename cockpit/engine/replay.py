"""The replaying engine: the same fold, fed from a recording."""

import asyncio
import math
import time
from bisect import bisect_right

from cockpit.engine.base import Engine
from cockpit.journal.fold import Fold
from cockpit.journal.recording import Recording

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
_CHECKPOINT_EVENTS = 500  # a seek backwards never folds more than this
_FRAME = 0.1
_LONGEST_FOLD = 0.1  # a far seek goes in parts of this many seconds, so that keys are heard meanwhile


class ReplayEngine(Engine):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording = recording
        self.start, self.end = recording.events[0][0], max(at for at, _ in recording.events)
        self.paused, self.speed = False, 1.0
        self._position, self._next = self.start, 0
        self._checkpoints: list[Fold] = []
        self._goal: float | None = None  # of a seek that is under way
        self.seek(self.start)

    def now(self) -> float:
        return self._position

    @property
    def seeking(self) -> bool:
        return self._goal is not None

    async def play(self) -> None:
        while True:
            before = time.monotonic()
            await asyncio.sleep(_FRAME / 10 if self.seeking else _FRAME)
            if self.seeking:
                self.skip(0)
            elif not self.paused and self._position < self.end:
                self.skip(min(time.monotonic() - before, 1) * self.speed)

    def skip(self, seconds: float) -> None:
        """Seeks forwards or backwards. What cannot be folded at once is left to `play`."""
        origin = self._position if self._goal is None else self._goal
        self.seek(origin + seconds, time.monotonic() + _LONGEST_FOLD)

    def seek(self, to: float, deadline: float = math.inf) -> None:
        to, events = min(max(to, self.start), self.end), self.recording.events
        reached = bisect_right(
            range(len(self._checkpoints)), to, key=lambda n: events[n * _CHECKPOINT_EVENTS][0]
        )
        nearest = max(reached - 1, 0)
        if self._checkpoints and (to < self._position or nearest * _CHECKPOINT_EVENTS > self._next):
            self.fold, self._next = self._checkpoints[nearest].fork(), nearest * _CHECKPOINT_EVENTS
        while self._next < len(events) and events[self._next][0] <= to and time.monotonic() < deadline:
            self._step()
        if self._next < len(events) and events[self._next][0] <= to:
            self._position, self._goal = events[self._next][0], to
        else:
            self._position, self._goal = to, None
        self._changed()

    def jump_to_next_event(self) -> None:
        """To the next moment at which the timeline or the narration says something new."""

        def said() -> object:
            snapshot = self.snapshot
            return (
                snapshot.history.timeline[-1:],
                snapshot.scenario.guide,
                len(snapshot.traffic.tally.bursts) if snapshot.traffic.tally else 0,
            )

        before = said()
        while self._next < len(self.recording.events) and said() == before:
            self._step()
        self._position, self._goal = max(self._position, self.snapshot.at), None
        self._changed()

    def change_speed(self, steps: int) -> None:
        index = bisect_right(SPEEDS, self.speed) - 1 + steps
        self.speed = SPEEDS[min(max(index, 0), len(SPEEDS) - 1)]
        self._changed()

    def _step(self) -> None:
        if self._next == len(self._checkpoints) * _CHECKPOINT_EVENTS:
            self._checkpoints.append(self.fold.fork())
        self.fold.apply(*self.recording.events[self._next])
        self._next += 1
