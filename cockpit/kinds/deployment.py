"""A Deployment keeps a ReplicaSet for each revision, and those own the Pods."""

from cockpit.kinds.base import TEMPLATE_HASH, WorkloadKind, pod_template
from cockpit.model.action import Verb
from cockpit.model.expiry import EXPIRY_NOTE
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.selector import Labels
from cockpit.model.workload import LAST_APPLIED, Workload

REVISION = "deployment.kubernetes.io/revision"
# An undo keeps these of the Deployment's own annotations and takes all others from the revision.
_OWN_ANNOTATIONS = (
    LAST_APPLIED,
    EXPIRY_NOTE,
    "deprecated.deployment.rollback.to",
    *(
        f"deployment.kubernetes.io/{key}"
        for key in ("revision", "revision-history", "desired-replicas", "max-replicas")
    ),
)


class Deployment(WorkloadKind):
    name = "Deployment"
    plural = "deployments"
    api_version = "apps/v1"
    verbs = frozenset({Verb.SCALE, Verb.SET_IMAGE, Verb.UNDO, Verb.RESTART, Verb.PAUSE, Verb.RESUME})
    revision_kind = "ReplicaSet"
    default_strategy = "RollingUpdate"
    default_surge = default_unavailable = "25%"
    has_template = True
    takes_extra_replica = True
    hash_label = TEMPLATE_HASH
    revision_annotation = REVISION
    undo_patch_style = "json"

    def is_available(self, workload: Workload) -> bool:
        return workload.replicas <= workload.updated == workload.existing <= workload.available

    def owns(self, workload: Workload, pod: Pod) -> bool:
        return super().owns(workload, pod) or (pod.owner is not None and self.holds_revision(pod.owner))

    def next_pod_labels(self, revision: Workload) -> Labels:
        return {TEMPLATE_HASH: "next", **revision.template.labels}

    def undo_patch(self, workload: Json, revision: Json) -> Json | list[Json]:
        own, theirs = (raw["metadata"].get("annotations") or {} for raw in (workload, revision))
        annotations = {key: value for key, value in own.items() if key in _OWN_ANNOTATIONS}
        annotations |= {key: value for key, value in theirs.items() if key not in _OWN_ANNOTATIONS}
        return [
            {"op": "replace", "path": "/spec/template", "value": pod_template(revision)},
            {"op": "add", "path": "/metadata/annotations", "value": annotations},
        ]
