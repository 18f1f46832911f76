"""Says what the rest of the code may ask about a kind that owns Pods."""

from functools import cached_property

from cockpit.model.action import Verb
from cockpit.model.makers import PodMaker
from cockpit.model.pod import Owner, Pod
from cockpit.model.record import Json, record
from cockpit.model.selector import Labels
from cockpit.model.workload import Promotion, Workload, group_of, is_operators_group, kind_key

TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"


@record
class ReplicaCounts:
    wanted: int = 0
    existing: int = 0
    updated: int = 0
    ready: int = 0
    available: int = 0


class WorkloadKind:
    """The defaults suit a kind of which only the /scale subresource is known."""

    name = ""
    plural = ""
    api_version = ""

    # The panes, the audit and the commands ask these.
    has_template = False  # The objects are listed and decoded whole. Otherwise only their /scale is read.
    verbs: frozenset[Verb] = frozenset({Verb.SCALE})
    revision_kind = ""  # Objects of this kind hold its earlier templates. With none, it has no rollouts.
    hash_label = ""  # Its Pods carry this label, and its ReplicaSets' names end in the label's value.
    revision_annotation = ""  # This annotation numbers its ReplicaSets.
    default_strategy = ""
    default_surge: int | str | None = None  # It is None if a rolling update never adds a Pod first.
    default_unavailable: int | str | None = None
    marks_its_pods = False  # Its own Pods have its name as their generateName, and adopted Pods do not.
    undo_patch_style = "strategic"

    # The planner asks these.
    replaces_pods = False  # It owns its Pods directly, and replaces an evicted one from spec.template.
    one_pod_per_node = False
    keeps_pod_names = False  # A Pod must be gone before its replacement is made.
    runs_to_completion = False  # Its Pods serve nobody, and it has only to survive an eviction.
    takes_extra_replica = False  # A maintenance window may add a replica before it evicts one.

    @cached_property
    def key(self) -> str:
        return kind_key(self.name, self.api_version)

    @property
    def is_custom(self) -> bool:
        """True for an operator's kind, which a cluster may lack, and which takes no strategic merge patch."""
        return is_operators_group(group_of(self.api_version))

    @property
    def rolls(self) -> bool:
        return bool(self.revision_kind)

    def saved_fields(self) -> Json:
        """Returns the shape of the fields that its own methods read, which a snapshot must therefore keep."""
        return {}

    def pod_maker(self, plain: PodMaker, raw: Json) -> PodMaker | None:
        """Adds the kind's own rules for replacing a Pod. It returns None if they cannot be known."""
        return plain

    def counts(self, spec: Json, status: Json) -> ReplicaCounts:
        return ReplicaCounts(
            1 if spec.get("replicas") is None else spec["replicas"],
            status.get("replicas", 0),
            status.get("updatedReplicas", 0),
            status.get("readyReplicas", 0),
            status.get("availableReplicas", 0),
        )

    def is_available(self, workload: Workload) -> bool:
        """True once `kubectl rollout status` would stop waiting."""
        return workload.existing == workload.replicas <= workload.ready

    def is_observed(self, generation: int, status: Json) -> bool:
        return bool(status.get("observedGeneration", 0) >= generation)

    def promotion(self, spec: Json, status: Json) -> Promotion | None:
        return None

    def is_current(self, workload: Workload, revision: Workload) -> bool:
        return revision.template.digest == workload.template.digest

    def waits_for(self, workload: Workload, pod: Pod) -> bool:
        """True if its controller would replace no Pod until this one is Ready or deleted."""
        return False

    def owner_name(self, pod: Pod) -> str | None:
        """Returns the name of the workload of this kind that owns the Pod's ReplicaSet, if there is one."""
        revision = pod.labels.get(self.hash_label)
        if not (revision and pod.owner and self.holds_revision(pod.owner)):
            return None
        name = pod.owner.name.removesuffix(f"-{revision}")
        return name if name != pod.owner.name else None

    def holds_revision(self, owner: Owner) -> bool:
        return kind_key(owner.kind, owner.api_version) == self.revision_kind

    def owns(self, workload: Workload, pod: Pod) -> bool:
        """Says whether a Pod that the workload selects is its own, where no revision is there to tell."""
        if not self.has_template:
            return True
        return pod.owner is not None and pod.owner.uid == workload.uid

    def revision_key(self, revision: Workload) -> str:
        """Returns the value that `pod_revision_key` gives for the Pods of this revision."""
        return revision.uid

    def pod_revision_key(self, workload: Workload, pod: Pod) -> str | None:
        return pod.owner.uid if pod.owner else None

    def pods_wanted(self, revision: Workload, active: int) -> int:
        return revision.replicas

    def next_pod_labels(self, revision: Workload) -> Labels:
        """Returns the labels of a Pod that is made from this revision, or from the workload itself."""
        return dict(revision.template.labels)

    def undo_patch(self, workload: Json, revision: Json) -> Json | list[Json]:
        raise NotImplementedError


class KindWithControllerRevisions(WorkloadKind):
    """Such a kind owns its Pods directly, and a label on each Pod names its revision."""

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
    """Returns the Pod template of a workload or revision, without what differs between equal revisions."""
    # Operators keep ControllerRevisions too, with data of their own shape.
    template = ((raw.get("data") or raw).get("spec") or {}).get("template") or {}
    metadata = {key: value for key, value in (template.get("metadata") or {}).items() if value is not None}
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key != TEMPLATE_HASH}
    return {
        "metadata": {**metadata, "labels": labels},
        "spec": {"containers": [], **(template.get("spec") or {})},
    }
