"""Finds a rolling update whose old and new Pods need the same single-writer volume."""

from collections.abc import Iterator

from cockpit.analysis.audit.finding import Evidence, Severity
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.rollout_forecast.controllers import surge_and_unavailable
from cockpit.analysis.topology import suits, term_matches
from cockpit.analysis.volumes import bound_volumes, reaches
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import HOSTNAME
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.storage import Claim
from cockpit.model.workload import Workload

ONE_POD, ONE_NODE = "ReadWriteOncePod", "ReadWriteOnce"


@record
class VolumeNeededTwice(Evidence):
    rule = "rollout-needs-volume-twice"
    claim: str
    mode: str


@record
class VolumeSharedOnNode(Evidence):
    """Both Pods must run on one node, where both can mount the volume."""

    rule = "rollout-needs-volume-twice"
    severity = Severity.INFO
    claim: str


@record
class VolumeNotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    unread: Unread


def single_writer_claims(cluster: Cluster, workload: Workload) -> list[Claim]:
    """Returns the claims that all its Pods share, and that only one node may use. The strictest is first."""
    claims = (cluster.claims.get((workload.namespace, name)) for name in workload.template.spec.claims)
    found = [c for c in claims if c and c.access_modes and set(c.access_modes) <= {ONE_POD, ONE_NODE}]
    return sorted(found, key=lambda claim: ONE_POD not in claim.access_modes)


def check(subjects: AuditSubjects, workload: Workload) -> Iterator[Evidence]:
    cluster, names = subjects.cluster, workload.template.spec.claims
    if not (names and _runs_old_and_new_together(workload)):
        return
    claims = single_writer_claims(cluster, workload)
    if not claims:
        unread = cluster.unread.get("PersistentVolumeClaim")
        if unread and any((workload.namespace, name) not in cluster.claims for name in names):
            yield VolumeNotChecked(unread)
    elif ONE_POD in claims[0].access_modes:
        yield VolumeNeededTwice(claims[0].name, ONE_POD)
    elif _stays_on_one_node(cluster, subjects.next_pod(workload)):
        yield VolumeSharedOnNode(claims[0].name)
    else:
        yield VolumeNeededTwice(claims[0].name, ONE_NODE)


def _runs_old_and_new_together(workload: Workload) -> bool:
    kind = kind_of(workload)
    if kind.default_surge is None or kind.one_pod_per_node or workload.strategy != "RollingUpdate":
        return False
    return surge_and_unavailable(workload)[1] < workload.replicas


def _stays_on_one_node(cluster: Cluster, pod: Pod) -> bool:
    spec, volumes = pod.spec, [volume for _, volume in bound_volumes(cluster, pod)]
    follows_itself = any(t.key == HOSTNAME and term_matches(cluster, t, pod, pod) for t in spec.affinity)
    if follows_itself or HOSTNAME in spec.node_selector:
        return True
    if not (spec.node_affinity or any(volume.node_affinity for volume in volumes)):
        return False
    return sum(suits(spec, n) and all(reaches(v, n) for v in volumes) for n in cluster.nodes) == 1
