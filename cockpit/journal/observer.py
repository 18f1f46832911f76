"""Records what each workload goes through over time: its fewest Ready Pods, and how long it was down."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from cockpit.analysis.disruption.harm import is_serving, members, serving_workload
from cockpit.kinds import kind_of
from cockpit.model.availability import Availability
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref

# Pods and workloads come by separate watches, so the news of a scale to zero can follow that of its last Pod.
_WATCH_LAG_SECONDS = 1
_ENDING_BY_ITSELF = ("Completed", "NotReady")  # kubectl shows these once a container has ended with success.


class Observer:
    """Call `see_cluster` for each burst of changes, and `see_pod` for each change of a Pod in between.

    A workload is followed from the first time that it has a Ready Pod, so one that was down from the start
    is not held against anyone.
    """

    def __init__(self, tell: Callable[[Availability], None], earlier: Iterable[Availability] = ()) -> None:
        """`tell` is given each record that changes. `earlier` are the records of a run to go on from."""
        self._tell = tell
        self._records = {each.workload: each for each in earlier}
        self._cluster: Cluster | None = None
        self._serving: dict[Ref, set[str]] = {}  # These are the UIDs of each workload's Ready Pods.
        self._down_since: dict[Ref, float] = {}  # The time before this is in `down_seconds` already.
        self._switched_off: set[Ref] = set()  # These were deleted or scaled to zero.

    def see_pod(self, pod: Pod, deleted: bool, now: float) -> None:
        """Catches an outage that is over before the next look at the whole cluster."""
        workload = serving_workload(pod)
        if self._cluster is None or workload is None or workload not in self._records:
            return
        serving = self._serving.setdefault(workload, set())
        if not deleted and is_serving(self._cluster, pod):
            serving.add(pod.uid)
        else:
            serving.discard(pod.uid)
        self._count(workload, now)

    def see_cluster(self, cluster: Cluster, now: float, is_last: bool = False) -> None:
        self._cluster, self._serving = cluster, defaultdict(set)
        for pod in cluster.pods:
            if is_serving(cluster, pod) and (workload := serving_workload(pod)):
                self._serving[workload].add(pod.uid)
        for workload in dict.fromkeys([*self._records, *self._serving]):
            self._count(workload, now)
        for workload, since in list(self._down_since.items()):
            if not _should_serve(cluster, workload):
                del self._down_since[workload]
                self._switched_off.add(workload)
                self._keep(replace(self._records[workload], is_down=False))
            elif is_last or now - since >= _WATCH_LAG_SECONDS:
                self._add_down_time(workload, now - since)
                self._down_since[workload] = now

    def _count(self, workload: Ref, now: float) -> None:
        ready = len(self._serving.get(workload, ()))
        if ready == 0:
            if workload not in self._switched_off:
                self._down_since.setdefault(workload, now)
            self._keep(replace(self._records[workload], ready=0))
            return
        self._switched_off.discard(workload)
        if workload in self._down_since:
            self._add_down_time(workload, now - self._down_since.pop(workload))
        known = self._records.get(workload)
        if known is None:
            self._keep(Availability(workload, ready, ready, ready))
        elif known.ready != ready:
            self._keep(
                replace(known, ready=ready, is_down=False, fewest_ready=min(known.fewest_ready, ready))
            )

    def _add_down_time(self, workload: Ref, seconds: float) -> None:
        known = self._records[workload]
        self._keep(replace(known, fewest_ready=0, is_down=True, down_seconds=known.down_seconds + seconds))

    def _keep(self, changed: Availability) -> None:
        if self._records.get(changed.workload) != changed:
            self._records[changed.workload] = changed
            self._tell(changed)


def _should_serve(cluster: Cluster, ref: Ref) -> bool:
    """False if the workload has been deleted or scaled to zero, or its Pods have done their work."""
    namespace = cluster.namespaces.get(ref.namespace)
    if namespace and namespace.deletion:
        return False
    if workload := cluster.workload(ref):
        return workload.replicas > 0
    if kind_of(ref).has_template and ref.kind_key not in cluster.unread:
        return False
    return any(not pod.finished and pod.status not in _ENDING_BY_ITSELF for pod in members(cluster, ref))
