"""The replaying engine feeds the events of a recording to the same fold as the live engine uses."""

import asyncio
import math
import time
from bisect import bisect_right

from cockpit.engine.base import Engine
from cockpit.journal.fold import Fold
from cockpit.journal.recording import Recording

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
_CHECKPOINT_EVENTS = 500  # once the checkpoints reach that far, a seek never folds more than this
_FRAME = 0.1
_LONGEST_FOLD = 0.02  # long work goes in parts of this many seconds, so that the screen lives meanwhile
_BREATH = 0.005  # between two parts


class _Checkpoints:
    """Keeps a copy of the state every few hundred events, so that a seek need not start at the beginning."""

    def __init__(self, recording: Recording) -> None:
        self._events = recording.events
        self._fold, self._next = Fold(), 0
        self._kept = [Fold()]

    @property
    def complete(self) -> bool:
        return len(self._kept) * _CHECKPOINT_EVENTS >= len(self._events)

    def extend(self, to: float, deadline: float) -> None:
        while not self.complete and self._events[self._next][0] <= to and time.monotonic() < deadline:
            self._fold.apply(*self._events[self._next])
            self._next += 1
            if self._next % _CHECKPOINT_EVENTS == 0:
                self._kept.append(self._fold.fork())

    def before(self, at: float) -> tuple[Fold, int]:
        """Returns the last checkpoint before this time, and the number of the event that follows it."""
        numbers = range(len(self._kept))
        reached = bisect_right(numbers, at, key=lambda n: self._events[n * _CHECKPOINT_EVENTS][0])
        nearest = max(reached - 1, 0)
        return self._kept[nearest], nearest * _CHECKPOINT_EVENTS


class ReplayEngine(Engine):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording = recording
        self.start, self.end = recording.events[0][0], max(at for at, _ in recording.events)
        self.paused, self.speed = False, 1.0
        self._position, self._next = self.start, 0
        self._checkpoints = _Checkpoints(recording)
        self._goal: float | None = None  # of a seek that is under way
        self._jumping = False  # a jump to the next event is under way
        self.seek(self.start)

    def now(self) -> float:
        return self._position

    @property
    def seeking(self) -> bool:
        return self._goal is not None or self._jumping

    @property
    def prepared(self) -> bool:
        """Is true once every checkpoint has been made, so that a seek to anywhere is quick."""
        return self._checkpoints.complete

    async def play(self) -> None:
        """Plays the recording. It also finishes seeks, and makes the checkpoints in the time that is left."""
        played = time.monotonic()
        while True:
            await asyncio.sleep(_FRAME if self.prepared and not self.seeking else _BREATH)
            now = time.monotonic()
            if self._jumping:
                self.jump_to_next_event()
            elif self.seeking:
                self.skip(0)
            elif not self.prepared and now - played < _FRAME:
                self._checkpoints.extend(self.end, now + _LONGEST_FOLD)
                continue
            elif not self.paused and self._position < self.end:
                self.skip(min(now - played, 1) * self.speed)
            played = now

    def skip(self, seconds: float) -> None:
        """Seeks forwards or backwards. What cannot be folded at once is left to `play`."""
        origin = self._position if self._goal is None else self._goal
        self.seek(origin + seconds, time.monotonic() + _LONGEST_FOLD)

    def seek(self, to: float, deadline: float = math.inf) -> None:
        to, events = min(max(to, self.start), self.end), self.recording.events
        self._checkpoints.extend(to, deadline)
        checkpoint, following = self._checkpoints.before(to)
        if to < self._position or following > self._next:
            self.fold, self._next = checkpoint.fork(), following
        while self._next < len(events) and events[self._next][0] <= to and time.monotonic() < deadline:
            self._step()
        if self._next < len(events) and events[self._next][0] <= to:
            self._position, self._goal = events[self._next][0], to
        else:
            self._position, self._goal = to, None
        self._jumping = False
        self._changed()

    def jump_to_next_event(self) -> None:
        """Moves to the next moment at which the timeline or the narration says something new.

        What cannot be folded at once is left to `play`.
        """

        def said() -> object:
            snapshot, watch = self.snapshot, self.snapshot.watch
            return (
                watch and (watch.changes[-1:], watch.incidents, watch.blind_spells, watch.blocked_drains),
                snapshot.history.timeline[-1:],
                snapshot.scenario.guide,
                len(snapshot.traffic.tally.bursts) if snapshot.traffic.tally else 0,
            )

        before, deadline = said(), time.monotonic() + _LONGEST_FOLD
        self._jumping = False
        while self._next < len(self.recording.events) and said() == before:
            if time.monotonic() > deadline:
                self._jumping = True
                break
            self._step()
        self._position, self._goal = max(self._position, self.snapshot.at), None
        self._changed()

    def change_speed(self, steps: int) -> None:
        index = bisect_right(SPEEDS, self.speed) - 1 + steps
        self.speed = SPEEDS[min(max(index, 0), len(SPEEDS) - 1)]
        self._changed()

    def _step(self) -> None:
        self.fold.apply(*self.recording.events[self._next])
        self._next += 1
