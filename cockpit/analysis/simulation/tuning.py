"""Searches for a better HPA. It chooses on the first part of the trace, and checks on the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.simulation.figures import Figures, Point, figures, points
from cockpit.analysis.simulation.run import play
from cockpit.analysis.simulation.setup import Setup
from cockpit.model.autoscaler import Behavior
from cockpit.model.record import record
from cockpit.model.trace import Trace

TUNED_SHARE = 0.7
MOST_RUNS = 14  # beside today's
_LOWEST, _HIGHEST = 10, 90  # percent; above this a target leaves no room for what a trace does not show
_TARGETS = (30, 50, 70, _HIGHEST)
_DOWN_WINDOWS = (60, 1800)
_STEPS_ON_THE_BEST = 4


@record
class Candidate:
    setup: Setup
    tuned: Figures  # on the first part
    checked: Figures  # on the rest
    whole: Figures

    @classmethod
    def of(cls, setup: Setup, every: Sequence[Point]) -> "Candidate":
        end = every[-1].time
        tuned, checked = (
            figures(every, setup, 0, end * TUNED_SHARE),
            figures(every, setup, end * TUNED_SHARE, end),
        )
        sums = (getattr(tuned, name) + getattr(checked, name) for name in Figures.__match_args__)
        return cls(setup, tuned, checked, Figures(*sums))


@record
class Tuning:
    candidates: tuple[Candidate, ...]  # today's is the first
    allowed_share: float | None  # of the time overloaded; with None, as much as today

    @property
    def today(self) -> Candidate:
        return self.candidates[0]

    def seconds_over_goal(self, found: Figures, today: Figures) -> float:
        share = self.allowed_share
        allowed = today.overloaded_seconds if share is None else share * found.seconds
        return max(0, found.overloaded_seconds - allowed)

    def is_enough(self, candidate: Candidate) -> bool:
        return not self.seconds_over_goal(candidate.tuned, self.today.tuned)

    @property
    def pick(self) -> Candidate:
        """The cheapest candidate that meets the goal. If none does, it is the least overloaded one."""
        if enough := list(filter(self.is_enough, self.candidates)):
            return min(enough, key=lambda c: (c.tuned.replica_hours, c.tuned.overloaded_seconds))
        return min(self.candidates, key=lambda c: (c.tuned.overloaded_seconds, c.tuned.replica_hours))

    @property
    def pick_holds(self) -> bool:
        """True if the pick meets the goal where it was chosen, and also on the rest of the trace."""
        pick, today = self.pick.checked, self.today.checked
        as_cheap = self.allowed_share is not None or pick.replica_hours <= today.replica_hours
        return self.is_enough(self.pick) and as_cheap and not self.seconds_over_goal(pick, today)


def tune(trace: Trace, today: Candidate, allowed_share: float | None) -> Iterator[Tuning]:
    """Yields the candidates that have been tried so far, after each further run."""
    found = [today]
    for setup in islice(_next_to_try(trace, found, allowed_share), MOST_RUNS):
        found.append(Candidate.of(setup, points(trace, play(trace, setup))))
        yield Tuning(tuple(found), allowed_share)


def _next_to_try(trace: Trace, found: list[Candidate], allowed_share: float | None) -> Iterator[Setup]:
    """Tries other targets, then other minimums and behaviors, and then refines the best one's target."""
    today = found[0].setup
    yield from (today.with_target_percent(t) for t in _TARGETS if abs(t - today.target_percent) > 5)
    curve = [candidate.tuned for candidate in found]
    yield from _variations(trace, today)
    shapes = [found[0], *found[len(curve) :]]
    shapes.sort(key=lambda c: c.tuned.replica_hours / _cost_on(curve, c.tuned.overloaded_seconds))
    for shape in shapes:
        yield from islice(_halving(shape.setup, found, allowed_share), _STEPS_ON_THE_BEST)


def _variations(trace: Trace, today: Setup) -> list[Setup]:
    autoscaler, behavior = today.autoscaler, today.autoscaler.behavior or Behavior()
    loads = sorted(
        load for at, load in zip(trace.times, trace.loads, strict=True) if at <= trace.seconds * TUNED_SHARE
    )
    usual = (today.needs(loads[int(len(loads) * share)]) for share in (0.5, 0.9))
    # One replica is cheap, but no drain or crash leaves it serving, and a trace shows neither.
    minimums = {min(autoscaler.minimum, 2), *usual} - {autoscaler.minimum}
    behaviors = [
        replace(behavior, down=replace(behavior.down, window=window))
        for window in _DOWN_WINDOWS
        if window != windows(autoscaler, today.settings)[1]
    ]
    if behavior.up != Behavior().up:
        behaviors.append(replace(behavior, up=Behavior().up))
    return [
        *(today.with_spec(minimum=minimum) for minimum in sorted(minimums)),
        *(today.with_spec(behavior=other) for other in behaviors),
    ]


def _cost_on(curve: list[Figures], overloaded: float) -> float:
    """Estimates the replica-hours needed to get down to this overload by changing only the target."""
    costs = [found.replica_hours for found in curve if found.overloaded_seconds <= overloaded]
    for a, b in pairwise(sorted(curve, key=lambda found: found.overloaded_seconds)):
        if a.overloaded_seconds < overloaded < b.overloaded_seconds:
            share = (overloaded - a.overloaded_seconds) / (b.overloaded_seconds - a.overloaded_seconds)
            costs.append(a.replica_hours + share * (b.replica_hours - a.replica_hours))
    return min(costs, default=max(found.replica_hours for found in curve))


def _halving(shape: Setup, found: list[Candidate], allowed_share: float | None) -> Iterator[Setup]:
    """Closes in on the highest target that is enough with this minimum and behavior."""
    while True:
        tuning = Tuning(tuple(found), allowed_share)
        alike = [c for c in found if c.setup.with_spec(metrics=shape.autoscaler.metrics) == shape]
        low = max((c.setup.target_percent for c in alike if tuning.is_enough(c)), default=_LOWEST - 1)
        high = min((t for c in alike if (t := c.setup.target_percent) > low), default=_HIGHEST + 1)
        # A lower target costs more, so once one that is too high costs more than the pick, none can win.
        cheapest = min((c.tuned.replica_hours for c in alike if c.setup.target_percent == high), default=0)
        at_minimum = shape.autoscaler.minimum * tuning.today.tuned.seconds / 3600
        if tuning.is_enough(tuning.pick) and max(cheapest, at_minimum) >= tuning.pick.tuned.replica_hours:
            return
        middle = shape.with_target_percent(min(_HIGHEST, round((low + high) / 2)))
        if high - low < 2 or low >= _HIGHEST or any(c.setup == middle for c in alike):
            return
        yield middle
