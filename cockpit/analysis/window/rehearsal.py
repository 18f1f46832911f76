"""What a window did on a copy of the cluster, beside what its plan said."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from cockpit.analysis.window.outcome import went_down
from cockpit.analysis.window.plan import WindowPlan
from cockpit.model.copy import Copy
from cockpit.model.record import record
from cockpit.model.window import Ending, NodeStep, Window
from cockpit.model.workload import Ref


class RehearsalOutcome(StrEnum):
    COMPLETES = "completes"
    STUCK = "stuck"
    OUTAGE = "outage"
    REFUSED = "refused"  # it finished on the copy, but the real window goes by its plan
    UNKNOWN = "unknown"


@record
class Pace:
    idle: float = 0  # seconds in which no Pod has changed, with none due to start or stop
    skips: tuple[tuple[float, float], ...] = ()  # when the copy skipped ahead, and by how many seconds

    def unshortened(self, since: float, until: float) -> float:
        return until - since + sum(seconds for at, seconds in self.skips if since <= at <= until)


@dataclass(frozen=True)
class Rehearsal:
    plan: WindowPlan
    window: Window
    checks: dict[str, WindowPlan]
    copy: Copy
    pace: Pace
    failed_jobs: tuple[Ref, ...]

    @property
    def finished(self) -> bool:
        return self.window.ending is Ending.DONE

    @property
    def stuck_at(self) -> NodeStep | None:
        return None if self.finished else next(iter(self.window.unfinished), None)

    @property
    def down(self) -> list[Ref]:
        return [*went_down(self.window), *self.failed_jobs]

    @property
    def unallowed(self) -> list[Ref]:
        return [ref for ref in self.down if not self.plan.rules.allows_outage(ref)]

    @cached_property
    def outcome(self) -> RehearsalOutcome:
        if not self.finished:
            return RehearsalOutcome.STUCK
        if self.unallowed:
            return RehearsalOutcome.OUTAGE
        if not self.plan.may_start:
            return RehearsalOutcome.REFUSED
        # One run settles no race, and the copy lacks most of what a plan is in doubt about.
        return (
            RehearsalOutcome.COMPLETES
            if self.plan.ok and not (self.copy.refused or self.copy.replaced)
            else RehearsalOutcome.UNKNOWN
        )

    @property
    def ok(self) -> bool:
        return self.outcome is RehearsalOutcome.COMPLETES

    def seconds_of(self, step: NodeStep) -> float | None:
        return self.pace.unshortened(step.began, step.ended) if step.began and step.ended else None

    @property
    def seconds(self) -> float | None:
        """This is how long the real window would take, less the work on the nodes."""
        ended = self.window.ended
        return self.pace.unshortened(self.window.began, ended) if self.finished and ended else None
