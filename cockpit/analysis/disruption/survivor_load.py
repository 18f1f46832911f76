"""Says from an HPA's metrics whether the Pods that are left would bear today's load."""

from cockpit.model.autoscaler import Metric
from cockpit.model.cluster import Cluster
from cockpit.model.record import record
from cockpit.model.workload import Ref

_FULL_REQUEST = 100  # percent


@record
class SurvivorLoad:
    """One of an HPA's metrics, were today's load shared among the Pods that are left."""

    metric: Metric
    now: int
    after: int

    @property
    def is_share_of_request(self) -> bool:
        return self.metric.target_type == "Utilization"

    @property
    def fits(self) -> bool:
        """Above its target a Pod is merely busy. Above its request, the node does not owe it the rest."""
        return self.after <= max(self.metric.target, _FULL_REQUEST if self.is_share_of_request else 0)


def survivor_load(cluster: Cluster, ref: Ref, before: int, left: int) -> SurvivorLoad | None:
    """Returns the metric that ends furthest above its target."""
    loads = _loads(cluster, ref, before, left)
    return max(loads, key=lambda load: (not load.fits, load.after / (load.metric.target or 1)), default=None)


def overload(cluster: Cluster, ref: Ref, before: int, left: int) -> SurvivorLoad | None:
    """Returns a metric that would exceed the Pods' requests. No other metric tells what a Pod can bear."""
    loads = _loads(cluster, ref, before, left)
    return next((load for load in loads if load.is_share_of_request and not load.fits), None)


def _loads(cluster: Cluster, ref: Ref, before: int, left: int) -> list[SurvivorLoad]:
    """Memory is left out, because it does not move with the requests."""
    return [
        SurvivorLoad(metric, value, round(value * before / left))
        for autoscaler in cluster.autoscalers_of(ref)
        if left and autoscaler.status and autoscaler.status.holds("ScalingActive")
        for metric, value in zip(autoscaler.metrics, autoscaler.status.values, strict=False)
        if value is not None and metric.target_type != "Value" and metric.name != "memory"
    ]
