"""What would change an HPA's answer, and why it is not doing what one might expect."""

import sys
from bisect import bisect_left
from itertools import pairwise

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.pods import Lack
from cockpit.analysis.hpa.proposal import Tolerance
from cockpit.model.history import HPA_MANAGER
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.text import count, span

_FLAP_SECONDS = 600
_FIXES = {
    Lack.API: "Install metrics-server, or the adapter that serves this metric.",
    Lack.REQUEST: "Utilization is a share of the request: set one on every container.",
    Lack.SAMPLE: "New Pods need two scrapes before they have a sample.",
}
_KIND_FIX = (
    "Check its Pod. On kind, metrics-server rejects the kubelets' self-signed certificates until it is "
    "given --kubelet-insecure-tls; that is for labs only."
)


def thresholds(inputs: HpaInputs, decision: Decision) -> list[str]:
    """The values of the deciding metric at which the recommendation changes."""
    winner, autoscaler, current = decision.winner, inputs.autoscaler, decision.current
    if winner is None or winner.at_value is None:
        return []
    metric, tolerance, ask = winner.metric, Tolerance.of(inputs), winner.at_value
    values = range(min(metric.target * 100, sys.maxsize // 2))

    def covered(value: int) -> bool:
        return tolerance.covers(value / metric.target)

    low = bisect_left(values, True, key=lambda value: value >= metric.target or covered(value))
    high = bisect_left(values, True, key=lambda value: value > metric.target and not covered(value)) - 1
    lines = [f"holds from {metric.show(low)} to {metric.show(high)}"]
    # Outside the tolerance the count rises with the value, so each side can be searched.
    fewer = bisect_left(values, current, hi=low, key=ask) - 1
    more = bisect_left(values, current + 1, lo=high + 1, key=ask)
    for value, bound, possible in (
        (fewer, "less", current > autoscaler.minimum and fewer >= 0),
        (more, "more", current < autoscaler.maximum and more < len(values)),
    ):
        if possible:
            replicas = min(max(ask(value), autoscaler.minimum), autoscaler.maximum)
            verb = "needs" if replicas == 1 else "need"
            lines.append(f"{count(replicas, 'replica')} {verb} {metric.show(value)} or {bound}")
    return lines


def diagnose(inputs: HpaInputs, memory: HpaMemory, decision: Decision, now: float) -> list[str]:
    autoscaler, workload, status = inputs.autoscaler, inputs.workload, inputs.autoscaler.status
    notes = []
    for proposal in decision.proposals:
        if proposal.lack:
            kubelets = proposal.lack is Lack.ANSWER and proposal.metric.from_resource
            fix = _KIND_FIX if kubelets else _FIXES.get(proposal.lack, "")
            notes.append(f"{proposal.metric.label} is <unknown>: {proposal.failure}. {fix}".strip())
    if decision.current == autoscaler.maximum < (decision.recommendation or 0):
        notes.append(f"Pinned at max: the load asks for {decision.recommendation} replicas.")
    if stuck := [pod for pod in inputs.pods if pod.active and not pod.node and pod.message]:
        notes.append(f"{count(len(stuck), 'new Pod')} Pending: more replicas add nothing until they fit.")
    moves = [v for v in memory.score.notable if v.actual != v.current and now - v.at < _FLAP_SECONDS]
    turns = sum((a.actual > a.current) != (b.actual > b.current) for a, b in pairwise(moves))
    if turns >= 3:
        notes.append(
            f"Flapping: {turns} changes of direction in {span(now - moves[0].at)}. "
            "Lengthen the scale-down window."
        )
    by_hand = workload is not None and workload.scaled_by != HPA_MANAGER
    if by_hand and status and status.desired != decision.current != decision.replicas:
        notes.append(f"The manual scale to {decision.current} is about to be undone: the HPA owns replicas.")
    if workload and workload.applied_replicas:
        notes.append(
            f"A manifest fights the HPA: {workload.applied_replicas}, so each apply resets the count."
        )
    if autoscaler.keda:
        notes.append(
            f"Made by KEDA: edit ScaledObject {autoscaler.keda}, not the HPA. KEDA itself scales 0 ↔ 1."
        )
    return notes
