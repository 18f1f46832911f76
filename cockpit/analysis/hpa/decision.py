"""Reproduces one reconcile of the HPA controller, which is also called a tick."""

from dataclasses import replace

from cockpit.analysis.hpa.limits import limit, minimum_step
from cockpit.analysis.hpa.proposal import MetricProposal, propose
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs, HpaMemory, TimedCount
from cockpit.model.text import listing
from cockpit.model.workload import Workload


@record
class Decision:
    current: int
    replicas: int
    code: str  # the controller's own word for the outcome, where it has one
    reason: str
    proposals: tuple[MetricProposal, ...] = ()
    winner: MetricProposal | None = None
    recommendation: int | None = None  # raw; None when the tick records nothing
    limit_steps: tuple[str, ...] = ()

    @property
    def steps(self) -> tuple[str, ...]:
        several = len(self.proposals) > 1
        lines = [
            f"[{p.metric.label}] {step}" if several else step for p in self.proposals for step in p.steps
        ]
        if self.winner is None:
            return (*lines, f"Decision: {self._move}, as {self.reason}")
        if several:
            lines.append(f"Largest need: {self.winner.metric.label} wins, with {self.recommendation}")
        return (*lines, *self.limit_steps, f"Decision: {self._move}")

    @property
    def deciding_steps(self) -> tuple[str, ...]:
        if self.winner is None:
            return ()
        return (*self.winner.steps[-self.winner.deciding :], *self.limit_steps)

    @property
    def _move(self) -> str:
        if self.replicas == self.current:
            return f"stay at {self.current}"
        return f"scale from {self.current} to {self.replicas}"


def seeded(memory: HpaMemory, current: int, now: float) -> HpaMemory:
    """Returns the memory with the present count in it, if the controller has not met this HPA before."""
    return (
        memory if memory.seeded else replace(memory, seeded=True, recommendations=(TimedCount(now, current),))
    )


def decide(inputs: HpaInputs, memory: HpaMemory, now: float) -> Decision:
    autoscaler, workload = inputs.autoscaler, inputs.workload
    if workload is None:
        last = autoscaler.status.current if autoscaler.status else 0
        return Decision(
            last,
            last,
            "FailedGetScale",
            f"the target {autoscaler.target} is missing, or has no replica count",
        )
    current = workload.replicas
    if short_cut := _short_cut(inputs, workload):
        return Decision(current, *short_cut)
    proposals = tuple(propose(metric, inputs, workload, now) for metric in autoscaler.metrics)
    failed = [proposal for proposal in proposals if proposal.replicas is None]
    valid = [proposal for proposal in proposals if proposal.replicas is not None]
    winner = max(valid, key=lambda proposal: proposal.replicas or 0, default=None)
    wanted = (winner.replicas or 0) if winner else 0
    if winner is None or (failed and wanted < current):
        if not failed:
            return Decision(current, current, "InvalidMetricSourceType", "the HPA has no metrics")
        reason = f"{failed[0].metric.label} is <unknown>: {failed[0].failure}"
        reason += "; the other metrics may not scale down without it" if winner else ""
        return Decision(current, current, f"FailedGet{failed[0].metric.source}Metric", reason, proposals)
    limited = limit(wanted, current, autoscaler, inputs.settings, seeded(memory, current, now), now)
    code = limited.reason
    if code == "DesiredWithinRange" and limited.stabilized != wanted:
        code = "ScaleDownStabilized" if limited.stabilized > wanted else "ScaleUpStabilized"
    replicas, steps = limited.replicas, limited.steps
    if current == 0 and replicas < autoscaler.minimum:  # waking is not held below the minimum
        replicas, steps = autoscaler.minimum, (*steps, minimum_step(autoscaler.minimum))
    reason = ". ".join([*winner.steps[-winner.deciding :], *steps])
    return Decision(current, replicas, code, reason, proposals, winner, wanted, steps)


def _short_cut(inputs: HpaInputs, workload: Workload) -> tuple[int, str, str] | None:
    autoscaler, current = inputs.autoscaler, workload.replicas
    if current == 0 and _switched_off(inputs):
        return 0, "ScalingDisabled", "the target has 0 replicas, which switches the HPA off"
    if current > autoscaler.maximum:
        return autoscaler.maximum, "AboveMaximum", f"{current} is above maxReplicas {autoscaler.maximum}"
    if 0 < current < autoscaler.minimum:  # from zero, it takes a working metric to wake
        return autoscaler.minimum, "BelowMinimum", f"{current} is below minReplicas {autoscaler.minimum}"
    if workload.selector is None:
        return current, "InvalidSelector", "the target's scale subresource gives no usable selector"
    if inputs.rivals:
        reason = f"HPA {listing(inputs.rivals)} selects the same Pods, so neither scales"
        return current, "AmbiguousSelector", reason
    return None


def _switched_off(inputs: HpaInputs) -> bool:
    autoscaler = inputs.autoscaler
    if inputs.settings.minor <= 35:
        return autoscaler.minimum != 0
    can_wake = autoscaler.minimum > 0 or not all(metric.per_pod for metric in autoscaler.metrics)
    return not (autoscaler.status and autoscaler.status.holds("ScaledToZero") and can_wake)
