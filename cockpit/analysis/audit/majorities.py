"""Finds the sets that would lose their majority with one node or one zone."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cockpit.analysis.audit.finding import Evidence, Finding
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.disruption.majority import (
    CONTROL_PLANE_ETCD,
    SMALLEST_SET,
    majority_of,
    quorum_of,
    runs_etcd,
    voting_group,
)
from cockpit.analysis.disruption.serving import members
from cockpit.model.cluster import Cluster
from cockpit.model.record import record


@record
class MajorityOnOneNode(Evidence):
    rule = "majority-on-one-node"
    node: str
    members: int
    size: int


@record
class MajorityInOneZone(Evidence):
    rule = "majority-in-one-zone"
    zone: str
    members: int
    size: int
    zones: int  # The cluster has this many.
    of_control_plane: bool = False


def check(subjects: AuditSubjects) -> Iterator[Finding]:
    cluster = subjects.cluster
    zones = len({node.zone for node in cluster.nodes if node.zone})
    one_of_each = {group: pod for pod in subjects.pods() if (group := voting_group(pod))}
    for group, pod in one_of_each.items():
        if (quorum := quorum_of(cluster, pod)) is None:
            continue
        hosts = [member.node for member in members(cluster, group) if member.active and member.node]
        spare = quorum.size - quorum.needed
        if len(hosts) > quorum.size:  # It is being scaled down, and nobody knows yet which members stay.
            continue
        node, on_node = _fullest(hosts)
        if on_node > spare and len(cluster.nodes) != 1:
            yield Finding.about(group, MajorityOnOneNode(node, on_node, quorum.size))
        zone, in_zone = _fullest(_zones_of(cluster, hosts))
        # A zone that holds no more than that one node does is not news.
        if zones > 1 and in_zone > max(spare, on_node):
            yield Finding.about(group, MajorityInOneZone(zone, in_zone, quorum.size, zones))
    if zones > 1 and subjects.target is None and subjects.namespace in (None, CONTROL_PLANE_ETCD.namespace):
        yield from _control_plane(cluster, zones)


def _control_plane(cluster: Cluster, zones: int) -> Iterator[Finding]:
    voters = [node.name for node in cluster.nodes if runs_etcd(cluster, node)]
    size, (zone, in_zone) = len(voters), _fullest(_zones_of(cluster, voters))
    if size >= SMALLEST_SET and size - in_zone < majority_of(size):
        evidence = MajorityInOneZone(zone, in_zone, size, zones, of_control_plane=True)
        yield Finding.about(CONTROL_PLANE_ETCD, evidence)


def _zones_of(cluster: Cluster, hosts: Sequence[str]) -> list[str]:
    return [node.zone for name in hosts if (node := cluster.node(name)) and node.zone]


def _fullest(places: Sequence[str]) -> tuple[str, int]:
    return Counter(sorted(places)).most_common(1)[0] if places else ("", 0)
