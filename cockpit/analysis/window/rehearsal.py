"""What a window did on a copy of the cluster, beside what its plan said."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from cockpit.analysis.window.outcome import emptied_services, lost_majority, went_down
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
        gaps = (*lost_majority(self.window), *emptied_services(self.window))
        harmed = (each.behind or each.workload for each in gaps if not each.selects_role)
        return list(dict.fromkeys([*went_down(self.window), *harmed, *self.failed_jobs]))

    @property
    def lacks_software(self) -> bool:
        """True if the copy got stuck waiting for an operator, a failover or work, none of which it runs."""
        check = self.checks.get(self.stuck_at.node) if self.stuck_at else None
        if any(step.operators_unhealthy for step in self.plan.steps) and self.stuck_at and check is None:
            return True
        if check is None or not check.may_start:
            return False
        (step,) = check.steps
        return bool(step.role_gaps) or any(planned.waits_for_others for planned in step.pods)

    @property
    def unallowed(self) -> list[Ref]:
        allowed = {down.workload for step in self.plan.steps for down in step.down if down.allowed}
        return [ref for ref in self.down if not (ref in allowed or self.plan.rules.allows_outage(ref))]

    @cached_property
    def outcome(self) -> RehearsalOutcome:
        if not self.finished:
            return RehearsalOutcome.UNKNOWN if self.lacks_software else RehearsalOutcome.STUCK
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
