"""This is the registry of the kinds that own Pods. Other code asks a kind for its traits, not its name.

To add an owner, write a subclass of `WorkloadKind` in this package and register it below. Decoding,
snapshots, watches, target names, the audit and the planner all follow from that.
"""

from collections.abc import Iterable
from dataclasses import replace

from cockpit.kinds.argo_rollout import ArgoRollout
from cockpit.kinds.base import WorkloadKind
from cockpit.kinds.daemon_set import DaemonSet
from cockpit.kinds.deployment import Deployment
from cockpit.kinds.job import Job
from cockpit.kinds.replica_set import ReplicaSet
from cockpit.kinds.stateful_set import KruiseStatefulSet, StatefulSet
from cockpit.model.pod import Owner, Pod
from cockpit.model.workload import Ref, Workload, group_of

OWNERS: dict[tuple[str, str], WorkloadKind] = {}  # The key is the API group and the kind.
# These owners are read whole, and are shown as workloads. The key is the kind's `key`.
KINDS: dict[str, WorkloadKind] = {}
# These owners are read from the cluster, for the panes or for the planner, and snapshots hold them.
READ_OWNERS: list[WorkloadKind] = []
POD_MAKERS: list[str] = []  # These are the keys of the owners that replace their Pods themselves.
POD_STARTERS: list[str] = []  # These are the same, and those whose Pods start afresh with their node.
# These owners make their Pods through ReplicaSets.
KINDS_WITH_REPLICA_SETS: list[WorkloadKind] = []
_UNKNOWN = WorkloadKind()


def register(kind: WorkloadKind) -> None:
    """Adds an owner. Other modules build their tables from the registry when they are imported."""
    OWNERS[group_of(kind.api_version), kind.name] = kind
    if kind.has_template:
        KINDS[kind.key] = kind
    if kind.has_template or kind.replaces_pods:
        READ_OWNERS.append(kind)
    if kind.replaces_pods:
        POD_MAKERS.append(kind.key)
    if kind.replaces_pods or kind.one_pod_per_node:
        POD_STARTERS.append(kind.key)
    if kind.hash_label:
        KINDS_WITH_REPLICA_SETS.append(kind)


# A target that is given without its kind is looked for in this order.
register(Deployment())
register(StatefulSet())
register(DaemonSet())
register(ReplicaSet())
register(ArgoRollout())
register(Job())
register(KruiseStatefulSet())


def kind_of(thing: Ref | Workload | Owner) -> WorkloadKind:
    """Returns the registered kind with this API group and name, or one that stands for any other kind."""
    return OWNERS.get((group_of(thing.api_version), thing.kind), _UNKNOWN)


def is_revision(workload: Workload) -> bool:
    """True if the workload only holds a revision of its owner, as a Deployment's ReplicaSet does."""
    key = workload.kind_key
    return workload.owner is not None and any(kind.revision_kind == key for kind in KINDS.values())


def with_template(workload: Workload, revisions: Iterable[Workload]) -> Workload:
    """If the workload borrows its Pod template from another, this fills it in from the current revision."""
    if workload.template_from is None:
        return workload
    current = next((r for r in revisions if kind_of(workload).is_current(workload, r)), None)
    return replace(workload, template=current.template) if current else workload


def workload_ref(pod: Pod) -> Ref | None:
    """Returns the workload that a Pod belongs to. It needs no other object than the Pod."""
    if pod.owner is None:
        return None
    for kind in KINDS_WITH_REPLICA_SETS:
        if name := kind.owner_name(pod):
            return Ref(kind.name, pod.namespace, name, kind.api_version)
    return Ref(pod.owner.kind, pod.namespace, pod.owner.name, pod.owner.api_version)
