"""The nodes to which a Pod's bound volumes tie it."""

from cockpit.analysis.topology import matches_terms
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.storage import BETA_TOPOLOGY, TOPOLOGY, ZONE_LABELS, Claim, Volume


def bound_volumes(cluster: Cluster, pod: Pod) -> list[tuple[Claim, Volume]]:
    claims = (cluster.claims.get((pod.namespace, name)) for name in pod.spec.claims)
    return [(c, cluster.volumes[c.volume]) for c in claims if c and c.volume in cluster.volumes]


def reaches(volume: Volume, node: Node) -> bool:
    if not matches_terms(volume.node_affinity, node):
        return False
    if node.labels.keys().isdisjoint(ZONE_LABELS):  # the scheduler takes it for a cluster of one zone
        return True
    return all(
        node.labels.get(key, node.labels.get(key.replace(BETA_TOPOLOGY, TOPOLOGY))) in zones
        for key, zones in volume.zones.items()
    )


def other_users(cluster: Cluster, pod: Pod, claim: Claim) -> list[Pod]:
    return [
        other
        for other in cluster.pods.with_claims(pod.namespace)
        if claim.name in other.spec.claims and other.node and not other.finished and other.uid != pod.uid
    ]


def attached(cluster: Cluster, node: Node, driver: str) -> set[str]:
    pods = (pod for pod in cluster.pods.on_node(node.name) if pod.spec.claims and not pod.finished)
    return {v.name for pod in pods for _, v in bound_volumes(cluster, pod) if v.driver == driver}
