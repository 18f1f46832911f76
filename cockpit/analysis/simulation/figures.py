"""Adds up what a simulated run cost, and for how long it was overloaded."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from cockpit.analysis.simulation.run import SimulatedRun, Steps
from cockpit.analysis.simulation.setup import Setup
from cockpit.model.record import record
from cockpit.model.trace import Trace

_ROUNDING = 1 + 1e-9
_TIME = attrgetter("time")


class Point(NamedTuple):
    """The load and the Pod counts from this time until the next point."""

    time: float
    load: float
    replicas: int
    ready: int

    def overloaded(self, per_pod: float) -> bool:
        return self.load > self.ready * per_pod * _ROUNDING


@record
class Figures:
    seconds: float
    replica_hours: float
    overloaded_seconds: float
    rescales: int
    seconds_at_max: float
    overloaded_at_max: float  # seconds in which every Pod that the HPA may have was Ready, and too few


def points(trace: Trace, run: SimulatedRun) -> list[Point]:
    """Gives a point for each row of the trace, and for each change in the Pod counts."""

    def count(steps: Steps, at: float) -> int:
        return steps.counts[bisect_right(steps.times, at) - 1]

    return [
        Point(
            at, trace.loads[bisect_right(trace.times, at) - 1], count(run.replicas, at), count(run.ready, at)
        )
        for at in sorted({*trace.times, *run.replicas.times, *run.ready.times})
    ]


def between(every: Sequence[Point], start: float, end: float) -> Sequence[Point]:
    """Gives the points that hold at some time from `start` to just before `end`."""
    return every[bisect_right(every, start, key=_TIME) - 1 : bisect_left(every, end, key=_TIME)]


def figures(every: Sequence[Point], setup: Setup, start: float, end: float) -> Figures:
    first = max(0, bisect_left(every, start, key=_TIME) - 1)
    held = every[first : bisect_left(every, end, key=_TIME)]
    replica_seconds = overloaded = at_max = overloaded_at_max = 0.0
    rescales, replicas, most = 0, every[first].replicas, setup.autoscaler.maximum
    for point, until in zip(held, [*(later.time for later in held[1:]), end], strict=False):
        seconds = until - max(point.time, start)
        replica_seconds += point.replicas * seconds
        if point.replicas != replicas:
            rescales, replicas = rescales + 1, point.replicas
        if point.replicas == most:
            at_max += seconds
        if point.overloaded(setup.per_pod):
            overloaded += seconds
            if point.ready == most:
                overloaded_at_max += seconds
    return Figures(end - start, replica_seconds / 3600, overloaded, rescales, at_max, overloaded_at_max)
