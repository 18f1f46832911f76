"""One adapter for each kind of workload. No other code asks which kind a workload is."""

from collections.abc import Iterable
from dataclasses import replace

from cockpit.kinds.argo_rollout import ArgoRollout
from cockpit.kinds.base import WorkloadKind
from cockpit.kinds.daemon_set import DaemonSet
from cockpit.kinds.deployment import Deployment
from cockpit.kinds.job import Job
from cockpit.kinds.replica_set import ReplicaSet
from cockpit.kinds.stateful_set import OperatorsStatefulSet, StatefulSet
from cockpit.model.pod import Owner, Pod
from cockpit.model.workload import Ref, Workload, group_of

OWNERS: dict[tuple[str, str], WorkloadKind] = {
    (group_of(kind.api_version), kind.name): kind
    for kind in (Deployment(), StatefulSet(), DaemonSet(), ReplicaSet(), ArgoRollout(), Job())
}
# A bare name is looked for in this order.
KINDS = {kind.name: kind for kind in OWNERS.values() if kind.has_template}
_NAMED_IN_REPLICA_SETS = [kind for kind in OWNERS.values() if kind.hash_label]
_UNKNOWN = WorkloadKind()
_OPERATORS_STATEFUL_SET = OperatorsStatefulSet()


def kind_of(thing: Ref | Workload | Owner) -> WorkloadKind:
    """Returns the registered kind with this API group and name, or one that stands for any other kind."""
    if kind := OWNERS.get((group_of(thing.api_version), thing.kind)):
        return kind
    return _OPERATORS_STATEFUL_SET if thing.kind == StatefulSet.name else _UNKNOWN


def kind_named(name: str) -> WorkloadKind:
    return KINDS.get(name, _UNKNOWN)


def is_revision(workload: Workload) -> bool:
    """Whether it stands for its owner, as a Deployment's ReplicaSet does."""
    return workload.owner is not None and any(k.revision_kind == workload.kind for k in KINDS.values())


def with_template(workload: Workload, revisions: Iterable[Workload]) -> Workload:
    """One that takes its Pod template from another workload has a copy in its current revision."""
    if workload.template_from is None:
        return workload
    current = next((r for r in revisions if kind_of(workload).is_current(workload, r)), None)
    return replace(workload, template=current.template) if current else workload


def workload_ref(pod: Pod) -> Ref | None:
    """The workload that a Pod belongs to, told from the Pod alone."""
    if pod.owner is None:
        return None
    for kind in _NAMED_IN_REPLICA_SETS:
        if name := kind.owner_name(pod):
            return Ref(kind.name, pod.namespace, name, kind.api_version)
    return Ref(pod.owner.kind, pod.namespace, pod.owner.name, pod.owner.api_version)
