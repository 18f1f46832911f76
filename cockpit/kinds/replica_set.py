"""A ReplicaSet of its own keeps a count of Pods. It has no revisions, and replaces no Pod that runs."""

from cockpit.kinds.base import WorkloadKind
from cockpit.model.action import Verb
from cockpit.model.workload import Workload


class ReplicaSet(WorkloadKind):
    name = "ReplicaSet"
    plural = "replicasets"
    api_version = "apps/v1"
    verbs = frozenset({Verb.SCALE, Verb.SET_IMAGE})
    has_template = True
    replaces_pods = True
    marks_its_pods = True

    def is_available(self, workload: Workload) -> bool:
        return workload.available >= workload.replicas
