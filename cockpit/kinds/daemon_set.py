"""A DaemonSet runs one Pod on each node that suits it."""

from cockpit.kinds.base import KindWithControllerRevisions, ReplicaCounts
from cockpit.model.action import Verb
from cockpit.model.record import Json
from cockpit.model.workload import Workload


class DaemonSet(KindWithControllerRevisions):
    name = "DaemonSet"
    plural = "daemonsets"
    verbs = KindWithControllerRevisions.verbs - {Verb.SCALE}
    default_surge, default_unavailable = 0, 1
    one_pod_per_node = True

    def counts(self, spec: Json, status: Json) -> ReplicaCounts:
        return ReplicaCounts(
            status.get("desiredNumberScheduled", 0),
            status.get("currentNumberScheduled", 0),
            status.get("updatedNumberScheduled", 0),
            status.get("numberReady", 0),
            status.get("numberAvailable", 0),
        )

    def is_available(self, workload: Workload) -> bool:
        return min(workload.updated, workload.available) >= workload.replicas
