"""Holds the result of one simulation, from which its text, its page and its JSON are made."""

from collections.abc import Sequence
from itertools import pairwise

from cockpit.analysis.simulation.figures import Figures, Point, between, figures, points
from cockpit.analysis.simulation.run import play
from cockpit.analysis.simulation.setup import Setup
from cockpit.analysis.simulation.tuning import Candidate, Tuning
from cockpit.model.record import record
from cockpit.model.trace import Trace


@record
class Slice:
    """The highest values of a stretch of time, and the share of it that was overloaded."""

    load: float
    capacity: float
    replicas: int
    overloaded: float


@record
class Simulation:
    trace: Trace
    points: Sequence[Point]
    today: Candidate
    tuning: Tuning | None = None
    kubectl_flags: tuple[str, ...] = ()  # that reach the HPA's cluster and namespace

    @classmethod
    def of(cls, trace: Trace, setup: Setup) -> "Simulation":
        every = points(trace, play(trace, setup))
        return cls(trace, every, Candidate.of(setup, every))

    @property
    def setup(self) -> Setup:
        return self.today.setup

    @property
    def figures(self) -> Figures:
        return self.today.whole

    def slices(self, number: int) -> list[Slice]:
        """Divides the trace into `number` equal stretches of time, one for each column of a chart."""
        length, slices = self.trace.seconds / number, []
        for start, end in pairwise(n * length for n in range(number + 1)):
            held = between(self.points, start, end)
            slices.append(
                Slice(
                    max(point.load for point in held),
                    max(point.ready for point in held) * self.setup.per_pod,
                    max(point.replicas for point in held),
                    figures(self.points, self.setup, start, end).overloaded_seconds / length,
                )
            )
        return slices
