"""An Argo Rollout keeps ReplicaSets as a Deployment does, but moves between them in steps."""

from cockpit.kinds.base import WorkloadKind
from cockpit.model.action import Verb
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.selector import Labels
from cockpit.model.shape import flag, text, whole
from cockpit.model.text import clean
from cockpit.model.workload import Promotion, Workload

ARGO_HASH = "rollouts-pod-template-hash"


class ArgoRollout(WorkloadKind):
    name = "Rollout"
    plural = "rollouts"
    api_version = "argoproj.io/v1alpha1"
    verbs = frozenset({Verb.SCALE, Verb.SET_IMAGE})
    revision_kind = "ReplicaSet"
    has_template = True
    hash_label = ARGO_HASH
    revision_annotation = "rollout.argoproj.io/revision"

    def saved_fields(self) -> Json:
        strategy = {
            "canary": {"steps": [{"pause": {"duration": lambda time: text(str(time))}}]},
            "blueGreen": {"autoPromotionSeconds": whole, "autoPromotionEnabled": flag},
        }
        return {
            "spec": {"strategy": strategy},
            "status": {
                "currentStepIndex": whole,
                "pauseConditions": [{"reason": text}],
                "phase": text,
                "abort": flag,
            },
        }

    def is_observed(self, generation: int, status: Json) -> bool:
        return str(status.get("observedGeneration")) == str(generation)  # Argo writes it as a string

    def promotion(self, spec: Json, status: Json) -> Promotion:
        steps = ((spec.get("strategy") or {}).get("canary") or {}).get("steps") or []
        index = status.get("currentStepIndex")
        step = steps[index] if index is not None and 0 <= index < len(steps) else None
        pauses = [clean(pause.get("reason")) for pause in status.get("pauseConditions") or []]
        timed = (
            pauses == ["CanaryPauseStep"] and ((step or {}).get("pause") or {}).get("duration") is not None
        )
        blue_green = (spec.get("strategy") or {}).get("blueGreen") or {}
        timed |= (
            pauses == ["BlueGreenPause"]
            and bool(blue_green.get("autoPromotionSeconds"))
            and blue_green.get("autoPromotionEnabled") is not False
        )
        failed = status.get("phase") == "Degraded" or status.get("abort")
        return Promotion(
            step=0 if index is None or step is None else index + 1,
            steps=len(steps),
            pause=", ".join(pauses),
            resumes=timed,
            failure=clean(status.get("message") or "It was aborted.") if failed else "",
            done=status.get("phase") == "Healthy",
        )

    def is_available(self, workload: Workload) -> bool:
        if workload.promotion is None:  # a recording that holds only its /scale
            return workload.existing == workload.replicas
        return workload.promotion.done and min(workload.updated, workload.available) >= workload.replicas

    def owns(self, workload: Workload, pod: Pod) -> bool:
        return self.owner_name(pod) == workload.name

    def is_current(self, workload: Workload, revision: Workload) -> bool:
        # The server fills in defaults in a ReplicaSet's template but not in a Rollout's, so they differ.
        return revision.revision_hash == workload.revision_hash

    def next_pod_labels(self, revision: Workload) -> Labels:
        return {ARGO_HASH: revision.revision_hash or "next", **revision.template.labels}
