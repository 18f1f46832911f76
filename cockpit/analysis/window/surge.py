"""Whether a workload can safely run one more replica for a moment."""

from enum import Enum, auto

from cockpit.kinds import kind_of
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.quantity import share
from cockpit.model.record import record
from cockpit.model.workload import Ref, Workload

_GITOPS_AGENTS = ("Argo CD", "Flux")


class NoSurge(Enum):
    NOT_A_DEPLOYMENT = auto()
    NEVER_SURGES = auto()
    SINGLE_WRITER = auto()
    IN_MID_ROLLOUT = auto()
    SCALED_BY_ANOTHER = auto()  # an operator, KEDA or two HPAs, which would take the replica away
    UNREAD = auto()
    NO_ROOM = auto()
    DOES_NOT_HELP = auto()


@record
class Surge:
    workload: Workload
    like: Pod
    autoscaler: Autoscaler | None = None

    @property
    def reverter(self) -> str:
        """This GitOps agent may take the replica away. Whether it does is set in objects of its own."""
        return next((tool for tool in self.workload.managers if tool in _GITOPS_AGENTS), "")


def surge_for(cluster: Cluster, ref: Ref, like: Pod) -> Surge | NoSurge:
    if not kind_of(ref).takes_extra_replica:
        return NoSurge.NOT_A_DEPLOYMENT
    workload = cluster.workload(ref)
    if workload is None or {"HorizontalPodAutoscaler", kind_of(ref).revision_kind} & cluster.unread.keys():
        return NoSurge.UNREAD
    if workload.strategy != "RollingUpdate" or not share(workload.max_surge or 0, workload.replicas):
        return NoSurge.NEVER_SURGES
    claims = [cluster.claims.get((ref.namespace, name)) for name in workload.template.spec.claims]
    if not all(claim and _takes_two_nodes(claim.access_modes) for claim in claims):
        return NoSurge.SINGLE_WRITER
    if sum(revision.replicas > 0 for revision in cluster.owned_by(workload)) > 1:
        return NoSurge.IN_MID_ROLLOUT
    autoscalers = cluster.autoscalers_of(ref)
    if workload.owner or len(autoscalers) > 1 or any(autoscaler.keda for autoscaler in autoscalers):
        return NoSurge.SCALED_BY_ANOTHER
    return Surge(workload, like, next(iter(autoscalers), None))


def _takes_two_nodes(modes: tuple[str, ...]) -> bool:
    return "ReadWriteMany" in modes or modes == ("ReadOnlyMany",)
