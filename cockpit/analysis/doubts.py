"""Why the fate of a new Pod cannot be told."""

from enum import Enum, auto

from cockpit.analysis.volumes import bound_volumes, other_users
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import selects


class Cause(Enum):
    UNREAD = auto()
    UNKNOWN_OWNER = auto()
    FINALIZER = auto()
    EXIT_CODE = auto()
    FAILURES_OF_INDEX = auto()
    ADMISSION = auto()
    WEBHOOK_MAY_BE_SILENT = auto()
    SIBLING_NOT_READY = auto()
    OTHER_SCHEDULER = auto()
    RESOURCE_CLAIMS = auto()
    NEW_VOLUME = auto()
    UNMOUNTED_VOLUME = auto()
    SHARED_VOLUME = auto()
    NODE_IS_DOWN = auto()
    NEW_NODE = auto()
    CONTESTED = auto()
    CONTESTED_QUOTA = auto()
    PREEMPTION = auto()
    OTHER_CONTROLLER = auto()
    OTHER_NODES = auto()
    OLD_POD_STRANDED = auto()
    ALREADY_UNREADY = auto()
    UNSEEN_FLOOR = auto()
    TOO_SLOW = auto()
    READ_FAILED = auto()


@record
class Doubt:
    cause: Cause
    name: str = ""  # of the owner, finalizer, scheduler or other object that it is about
    unread: Unread | None = None


def unread_doubt(cluster: Cluster, *kinds: str) -> Doubt | None:
    return next((Doubt(Cause.UNREAD, unread=cluster.unread[k]) for k in kinds if k in cluster.unread), None)


def filters_in_doubt(cluster: Cluster, pod: Pod) -> Doubt | None:
    """Returns why our filters cannot judge the Pod, so that even a refusal by every node proves nothing."""
    if pod.spec.scheduler:
        return Doubt(Cause.OTHER_SCHEDULER, pod.spec.scheduler)
    if doubt := unread_doubt(cluster, "Node", "Pod"):
        return doubt
    if "Namespace" not in cluster.unread:
        return None
    theirs = (term for other in cluster.pods.that_may_repel(pod.labels) for term in other.spec.anti_affinity)
    terms = [
        *pod.spec.affinity,
        *pod.spec.anti_affinity,
        *(t for t in theirs if selects(t.selector, pod.labels)),
    ]
    return unread_doubt(cluster, "Namespace") if any(term.namespace_selector for term in terms) else None


def unjudged_need(cluster: Cluster, pod: Pod) -> Doubt | None:
    """Returns what the Pod needs beyond our filters, so that a node which passes them may still not do."""
    spec = pod.spec
    if spec.has_resource_claims or spec.device_resources:
        return Doubt(Cause.RESOURCE_CLAIMS)
    if spec.has_ephemeral_volume:
        return Doubt(Cause.NEW_VOLUME)
    if not spec.claims:
        return None
    if doubt := unread_doubt(cluster, "PersistentVolumeClaim", "PersistentVolume"):
        return doubt
    bound = bound_volumes(cluster, pod)
    if len(bound) < len(spec.claims):
        return Doubt(Cause.NEW_VOLUME)
    for claim, volume in bound:
        # The scheduler does not look at this; the Pod then hangs on its node with a Multi-Attach error.
        if volume.driver and claim.access_modes == ("ReadWriteOnce",) and other_users(cluster, pod, claim):
            return Doubt(Cause.SHARED_VOLUME, claim.name)
    return unread_doubt(cluster, "CSINode") if any(volume.driver for _, volume in bound) else None
