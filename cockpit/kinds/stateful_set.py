"""A StatefulSet replaces its Pods one by one, under the same names."""

from dataclasses import replace

from cockpit.kinds.base import KindWithControllerRevisions, WorkloadKind
from cockpit.model.makers import PodMaker
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.shape import CLAIM_SPEC, name, text
from cockpit.model.workload import Workload


class StatefulSet(KindWithControllerRevisions):
    name = "StatefulSet"
    plural = "statefulsets"
    replaces_pods = True
    keeps_pod_names = True

    def saved_fields(self) -> Json:
        claim = {"metadata!": {"name!": name}, "spec": CLAIM_SPEC}
        return {"spec": {"serviceName": text, "volumeClaimTemplates": [claim]}}

    def pod_maker(self, plain: PodMaker, raw: Json) -> PodMaker:
        spec = raw["spec"]
        partition = ((spec.get("updateStrategy") or {}).get("rollingUpdate") or {}).get("partition") or 0
        return replace(
            plain,
            claim_templates=claim_templates(raw),
            one_by_one=spec.get("podManagementPolicy") != "Parallel",
            first_updated=partition + ((spec.get("ordinals") or {}).get("start") or 0),
        )

    def is_available(self, workload: Workload) -> bool:
        to_update = workload.replicas - workload.partition
        return workload.ready >= workload.replicas and workload.updated >= to_update

    def waits_for(self, workload: Workload, pod: Pod) -> bool:
        if workload.strategy == "Recreate":  # It deletes every old Pod, Ready or not.
            return False
        if workload.parallel or pod.ready or not (pod.active and self.owns(workload, pod)):
            return False
        # One below the partition would only come back as it is.
        ordinal = pod.name.rpartition("-")[2]
        return ordinal.isdecimal() and int(ordinal) - workload.first_ordinal >= workload.partition


class KruiseStatefulSet(WorkloadKind):
    """OpenKruise's StatefulSet keeps its Pods' names too. Nothing else is assumed of it."""

    name = "StatefulSet"
    plural = "statefulsets"
    api_version = "apps.kruise.io/v1beta1"
    keeps_pod_names = True


def claim_templates(raw: Json) -> tuple[str, ...]:
    return tuple(claim["metadata"]["name"] for claim in raw["spec"].get("volumeClaimTemplates") or [])
