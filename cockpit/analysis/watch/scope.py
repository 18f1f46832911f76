"""Says which workloads and Services a watch is about."""

from cockpit.analysis.disruption.serving import members
from cockpit.model.availability import Availability
from cockpit.model.cluster import Cluster
from cockpit.model.watch import WatchScope
from cockpit.model.workload import Ref, Workload


def covers_workload(scope: WatchScope, workload: Workload) -> bool:
    """A selector matches a workload by its own labels, or by those that it gives its Pods."""
    if scope.namespace not in (None, workload.namespace):
        return False
    if scope.selector:
        return scope.selector.matches(workload.labels) or scope.selector.matches(workload.template.labels)
    return not scope.targets or workload.ref in scope.targets


def covers(scope: WatchScope, cluster: Cluster, seen: Availability) -> bool:
    """A Service is covered if its workload is, and an operator's set if one of its workloads is."""
    if scope.namespace not in (None, seen.workload.namespace):
        return False
    if not (scope.targets or scope.selector):
        return True
    return any(_covers_ref(scope, cluster, ref) for ref in (seen.behind or seen.workload, *seen.parts))


def _covers_ref(scope: WatchScope, cluster: Cluster, ref: Ref) -> bool:
    if workload := cluster.workload(ref):
        return covers_workload(scope, workload)
    if scope.selector:
        return any(scope.selector.matches(pod.labels) for pod in members(cluster, ref))
    return ref in scope.targets
