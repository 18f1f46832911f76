"""Says how many Pods of one workload a window lets be unavailable at once.

- A StatefulSet or an operator's set loses one member at a time, whatever its budget allows.
- Any other workload goes as fast as its budget allows. With no budget, it keeps to its rolling update's
  maxUnavailable, or to one Pod if that is zero. The strategy Recreate sets no pace.
- Fewer Pods go at once if an HPA shows that those that are left would use more than they request.

A window does not wait for a replacement that needs the very node which is being emptied. Pinned Pods can
therefore exceed the pace.
"""

from enum import Enum, auto

from cockpit.analysis.disruption.serving import is_member_of_set, is_serving, ready_count, serving_workload
from cockpit.analysis.disruption.survivor_load import overload
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.quantity import share_rounded_down
from cockpit.model.record import record
from cockpit.model.workload import Ref, Workload


class PaceRule(Enum):
    ONE_MEMBER = auto()
    ROLLING_UPDATE = auto()
    NO_ROLLING_UPDATE = auto()  # Its owner has no rolling update that we can read.
    LOAD = auto()


@record
class PaceLimit:
    at_once: int
    rule: PaceRule


def pace_limit(cluster: Cluster, pod: Pod) -> PaceLimit | None:
    """Returns None where only the Pod's budget, or nothing, limits the pace."""
    ref = serving_workload(pod)
    if ref is None:
        return None
    if is_member_of_set(pod):
        return PaceLimit(1, PaceRule.ONE_MEMBER)
    own = None if cluster.budgets_of(pod) else _of_rolling_update(cluster.workload(ref))
    for_load = _for_load(cluster, ref)
    if for_load and (own is None or for_load.at_once < own.at_once):
        return for_load
    return own


def _of_rolling_update(workload: Workload | None) -> PaceLimit | None:
    if workload and workload.strategy == "Recreate":
        return None
    if workload is None or workload.max_unavailable is None:
        return PaceLimit(1, PaceRule.NO_ROLLING_UPDATE)
    # A rolling update that allows none adds a Pod first. An eviction cannot, so it takes one.
    allowed = share_rounded_down(workload.max_unavailable, workload.replicas)
    return PaceLimit(max(1, allowed), PaceRule.ROLLING_UPDATE)


def _for_load(cluster: Cluster, ref: Ref) -> PaceLimit | None:
    if not cluster.autoscalers_of(ref):
        return None
    ready = ready_count(cluster, ref)
    too_many = next((out for out in range(1, ready) if overload(cluster, ref, ready, ready - out)), None)
    return PaceLimit(max(1, too_many - 1), PaceRule.LOAD) if too_many else None


def min_ready_seconds(cluster: Cluster, pod: Pod) -> int:
    ref = workload_ref(pod)
    workload = cluster.workload(ref) if ref else None
    return workload.min_ready_seconds if workload else 0


def has_been_ready_long_enough(cluster: Cluster, pod: Pod, now: float) -> bool:
    """`now` is on the cluster's clock. The time at which the Pod got Ready is cut off to a whole second."""
    least = min_ready_seconds(cluster, pod)
    return not least or now >= pod.readiness_since + 1 + least


def is_available(cluster: Cluster, pod: Pod, now: float) -> bool:
    return is_serving(cluster, pod) and has_been_ready_long_enough(cluster, pod, now)
