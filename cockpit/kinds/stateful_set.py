"""A StatefulSet replaces its Pods one by one, under the same names."""

from cockpit.kinds.base import KindWithControllerRevisions
from cockpit.model.workload import Workload


class StatefulSet(KindWithControllerRevisions):
    name = "StatefulSet"
    plural = "statefulsets"
    keeps_pod_names = True

    def is_available(self, workload: Workload) -> bool:
        to_update = workload.replicas - workload.partition
        return workload.ready >= workload.replicas and workload.updated >= to_update
