"""What the rest of the code asks of a kind of workload. As it stands, it fits any kind with a /scale."""

from cockpit.model.action import Verb
from cockpit.model.pod import Pod
from cockpit.model.record import Json, record
from cockpit.model.selector import Labels
from cockpit.model.workload import Promotion, Workload

TEMPLATE_HASH = "pod-template-hash"
ARGO_HASH = "rollouts-pod-template-hash"
REVISION_HASH = "controller-revision-hash"


@record
class ReplicaCounts:
    wanted: int = 0
    existing: int = 0
    updated: int = 0
    ready: int = 0
    available: int = 0


class WorkloadKind:
    name = ""
    plural = ""
    api_version = ""
    verbs: frozenset[Verb] = frozenset({Verb.SCALE})  # what can be done to it
    revision_kind = ""  # of the objects that hold its earlier templates; without any, it does not roll
    default_strategy = ""
    default_surge: int | str | None = None  # of a rolling update
    default_unavailable: int | str | None = None
    has_template = False  # otherwise only its /scale is read
    one_pod_per_node = False
    keeps_pod_names = False  # so a Pod must be gone before its replacement is made
    runs_to_completion = False  # its Pods serve nobody, and it has only to survive an eviction
    takes_extra_replica = False  # a maintenance window may add a replica before it evicts one
    marks_its_pods = False  # by their generateName, so that one it has adopted can be told apart
    is_custom = False  # its operator may not be installed, and it takes no strategic merge patch
    hash_label = ""  # on its Pods; its ReplicaSets are named after itself and this label's value
    undo_patch_style = "strategic"

    @property
    def rolls(self) -> bool:
        return bool(self.revision_kind)

    def counts(self, spec: Json, status: Json) -> ReplicaCounts:
        return ReplicaCounts(
            1 if spec.get("replicas") is None else spec["replicas"],
            status.get("replicas", 0),
            status.get("updatedReplicas", 0),
            status.get("readyReplicas", 0),
            status.get("availableReplicas", 0),
        )

    def is_available(self, workload: Workload) -> bool:
        """What `kubectl rollout status` waits for."""
        return workload.existing == workload.replicas <= workload.ready

    def is_observed(self, generation: int, status: Json) -> bool:
        return bool(status.get("observedGeneration", 0) >= generation)

    def promotion(self, spec: Json, status: Json) -> Promotion | None:
        return None

    def is_current(self, workload: Workload, revision: Workload) -> bool:
        return revision.template.digest == workload.template.digest

    def waits_for(self, workload: Workload, pod: Pod) -> bool:
        """Whether its controller would replace no Pod until this one is Ready or deleted."""
        return False

    def owner_name(self, pod: Pod) -> str | None:
        """The name of the workload of this kind that a Pod's ReplicaSet belongs to, told from the Pod."""
        revision = pod.labels.get(self.hash_label)
        if revision and pod.owner and pod.owner.name.endswith(f"-{revision}"):
            return pod.owner.name.removesuffix(f"-{revision}")
        return None

    def owns(self, workload: Workload, pod: Pod) -> bool:
        """For a Pod that the workload selects, where there are no revisions to tell by."""
        if not self.has_template:
            return True
        return pod.owner is not None and pod.owner.uid == workload.uid

    def revision_key(self, revision: Workload) -> str:
        """Equal to the `pod_revision_key` of that revision's Pods."""
        return revision.uid

    def pod_revision_key(self, workload: Workload, pod: Pod) -> str | None:
        return pod.owner.uid if pod.owner else None

    def pods_wanted(self, revision: Workload, active: int) -> int:
        return revision.replicas

    def next_pod_labels(self, revision: Workload) -> Labels:
        """Of the Pod that its controller would make from this revision, or from the workload itself."""
        return dict(revision.template.labels)

    def undo_patch(self, workload: Json, revision: Json) -> Json | list[Json]:
        raise NotImplementedError


class KindWithControllerRevisions(WorkloadKind):
    """It owns its Pods directly, and a label says which revision each is of."""

    verbs = frozenset({Verb.SCALE, Verb.SET_IMAGE, Verb.UNDO, Verb.RESTART})
    api_version = "apps/v1"
    revision_kind = "ControllerRevision"
    default_strategy = "RollingUpdate"
    has_template = True

    def revision_key(self, revision: Workload) -> str:
        return revision.revision_hash

    def pod_revision_key(self, workload: Workload, pod: Pod) -> str | None:
        return pod.labels.get(REVISION_HASH, "") if self.owns(workload, pod) else None

    def pods_wanted(self, revision: Workload, active: int) -> int:
        return active if revision.kind == self.revision_kind else revision.replicas

    def next_pod_labels(self, revision: Workload) -> Labels:
        return {**revision.template.labels, REVISION_HASH: revision.revision_hash}

    def undo_patch(self, workload: Json, revision: Json) -> Json | list[Json]:
        return dict(revision["data"])


def pod_template(raw: Json) -> Json:
    """The Pod template of a workload or a revision, less what differs between equal revisions."""
    # Operators keep ControllerRevisions too, with data of their own shape.
    template = ((raw.get("data") or raw).get("spec") or {}).get("template") or {}
    metadata = {key: value for key, value in (template.get("metadata") or {}).items() if value is not None}
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key != TEMPLATE_HASH}
    return {
        "metadata": {**metadata, "labels": labels},
        "spec": {"containers": [], **(template.get("spec") or {})},
    }
