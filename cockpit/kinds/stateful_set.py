"""A StatefulSet replaces its Pods one by one, under the same names."""

from cockpit.kinds.base import KindWithControllerRevisions, WorkloadKind
from cockpit.model.pod import Pod
from cockpit.model.workload import Workload


class StatefulSet(KindWithControllerRevisions):
    name = "StatefulSet"
    plural = "statefulsets"
    keeps_pod_names = True

    def is_available(self, workload: Workload) -> bool:
        to_update = workload.replicas - workload.partition
        return workload.ready >= workload.replicas and workload.updated >= to_update

    def waits_for(self, workload: Workload, pod: Pod) -> bool:
        if workload.parallel or pod.ready or not (pod.active and self.owns(workload, pod)):
            return False
        # One below the partition would only come back as it is.
        ordinal = pod.name.rpartition("-")[2]
        return ordinal.isdecimal() and int(ordinal) - workload.first_ordinal >= workload.partition


class OperatorsStatefulSet(WorkloadKind):
    """A kind named StatefulSet in another API group, such as OpenKruise's, waits as the built-in one does."""

    keeps_pod_names = True
