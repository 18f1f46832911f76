"""Projects the replica count into the future, on the assumption that the total load stays as it is.

New Pods are taken to share the load at once. Real ones take time to start and to be sampled, so only the
first move is exact.
"""

from cockpit.analysis.hpa.decision import seeded
from cockpit.analysis.hpa.forecast import Forecast
from cockpit.analysis.hpa.limits import limit, remember
from cockpit.analysis.hpa.pods import PodCategory
from cockpit.analysis.hpa.proposal import MetricProposal, Tolerance, direct
from cockpit.model.scaling import ChartPoint, HpaInputs, HpaMemory

_MOST_TICKS = 400


def projection(inputs: HpaInputs, memory: HpaMemory, made: Forecast, until: float) -> list[ChartPoint]:
    """Returns a point for each change of the count. New Pods are taken to share the load at once."""
    decision, autoscaler, settings = made.decision, inputs.autoscaler, inputs.settings
    if decision.replicas == decision.current and made.later is None:
        return []
    memory, replicas, points = seeded(memory, decision.current, made.due), decision.current, []
    wanted, coming, at = decision.recommendation, decision.replicas, made.due
    for _ in range(_MOST_TICKS):
        memory = remember(memory, autoscaler, settings, at, wanted, coming - replicas)
        if coming != replicas:
            replicas = coming
            values = [_shared(proposal, decision.current, replicas) for proposal in decision.proposals]
            points.append(ChartPoint(at, values[0] if values else None, replicas))
            if not (values and replicas) or None in values:
                break
            tolerance, metrics = Tolerance.of(inputs), (proposal.metric for proposal in decision.proposals)
            needs = zip(values, metrics, strict=True)
            wanted = max(
                direct(v or 0, metric, replicas, replicas, tolerance).replicas for v, metric in needs
            )
        at = memory.last_tick + settings.sync_period
        if wanted is None or at > until:
            break
        coming = limit(wanted, replicas, autoscaler, settings, memory, at).replicas
    return points


def _shared(proposal: MetricProposal, current: int, replicas: int) -> int | None:
    """Returns the value that the metric will have once `replicas` Pods share the load."""
    if proposal.value is None or proposal.metric.target_type == "Value" or not replicas:
        return proposal.value
    carrying = sum(row.group is PodCategory.READY for row in proposal.rows) or max(current, 1)
    return proposal.value * carrying // replicas
