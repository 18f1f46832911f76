"""The Pods that workloads are still to get, because a replica count or an HPA's minimum was raised earlier.

They do not exist yet, so no reading of the nodes shows the room that they will take.

Each such Pod is taken to be like its workload's newest Pod, or like the template if there is none. An HPA
whose target has 0 replicas is off, and brings no Pods. The Pods of a bare ReplicaSet or a custom resource
that has no HPA may be missed, and a ScaledObject's minimum is seen only once KEDA has copied it to the HPA.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from cockpit.analysis.admission import copies_admitted, with_defaults
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.rollout_forecast.result import PodsAhead
from cockpit.kinds import is_revision, kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import NEW_POD_SUFFIX, Owner, Pod
from cockpit.model.workload import Ref, Workload

FLOOR_KINDS = ("HorizontalPodAutoscaler", "Deployment", "StatefulSet")


def floor_of(cluster: Cluster, workload: Workload, replicas: int) -> int:
    """Returns the count that the workload's HPAs raise `replicas` to. Zero switches an HPA off."""
    if replicas == 0:
        return 0
    return max([replicas, *(autoscaler.minimum for autoscaler in cluster.autoscalers_of(workload.ref))])


def pod_slots(cluster: Cluster) -> int:
    """Returns how many Pods all the nodes together could hold. No forecast needs to imagine more."""
    return sum(node.allocatable.get("pods", 0) for node in cluster.nodes) // 1000


def with_floors(cluster: Cluster, own: Mapping[Ref, int]) -> tuple[Cluster, Doubt | None]:
    """Adds the missing Pods as Pending ones. The doubt says why there may be more than those.

    `own` holds the workloads that the forecast is about, each with the number of Pods to add for it.
    """
    doubt = unread_doubt(cluster, *FLOOR_KINDS)
    for target in sorted(cluster.unread_targets, key=lambda ref: ref.full_name):
        doubt = doubt or Doubt(Cause.UNSEEN_FLOOR, target.full_name)
    for workload in cluster.workloads:
        if not _keeps_a_count(cluster, workload):
            continue
        pods = _pods_of(cluster, workload)
        existing = len(pods) if workload.selector else workload.existing
        missing = own.get(workload.ref, floor_of(cluster, workload, workload.replicas) - existing)
        if missing <= 0:
            continue
        if like := _next_pod(cluster, workload, pods):
            admitted, _ = copies_admitted(cluster, like, min(missing, pod_slots(cluster)))
            names = (f"{like.name}{number}" for number in range(admitted))
            cluster = cluster.with_pods(added=[replace(like, name=name, uid=name) for name in names])
        else:
            doubt = doubt or Doubt(Cause.UNSEEN_FLOOR, workload.ref.full_name)
    return cluster, doubt


def by_workload(pods: Iterable[Pod]) -> tuple[PodsAhead, ...]:
    """Counts the Pods of each workload, the most first. A Pod with no owner stands for itself."""
    counts = Counter(workload_ref(pod) or Ref("Pod", pod.namespace, pod.name, "v1") for pod in pods)
    return tuple(PodsAhead(ref, number) for ref, number in counts.most_common())


def _keeps_a_count(cluster: Cluster, workload: Workload) -> bool:
    namespace = cluster.namespaces.get(workload.namespace)
    if namespace and namespace.deletion is not None:
        return False
    holds_a_revision = is_revision(workload) or workload.kind == "ControllerRevision"
    return not (holds_a_revision or kind_of(workload).one_pod_per_node)


def _pods_of(cluster: Cluster, workload: Workload) -> list[Pod]:
    """A selector may also match another workload's Pods, such as those of a canary."""
    kind = kind_of(workload)
    return [
        pod
        for pod in cluster.pods.matching(workload.selector, workload.namespace)
        if pod.active
        and not pod.imagined
        and kind.owns(workload, pod)
        and kind.owner_name(pod) in (None, workload.name)
    ]


def _next_pod(cluster: Cluster, workload: Workload, pods: list[Pod]) -> Pod | None:
    """The newest Pod is the best model, as it also has what admission adds, such as a sidecar."""
    if pods:
        newest = max(pods, key=lambda pod: pod.created)
        labels, spec = newest.labels, newest.spec
    elif workload.template.spec.containers:
        labels = workload.template.labels
        spec = with_defaults(cluster, workload.namespace, workload.template.spec)
    else:
        return None
    if kind_of(workload).keeps_pod_names:  # Each replica gets volumes of its own.
        spec = replace(spec, claims=())
    return Pod(
        f"{workload.name}{NEW_POD_SUFFIX}{workload.uid}-",
        workload.namespace,
        labels=labels,
        owner=Owner(workload.kind, workload.name, workload.uid + NEW_POD_SUFFIX, workload.api_version),
        spec=spec,
        phase="Pending",
        status="Pending",
        imagined=True,
    )
