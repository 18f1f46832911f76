"""Says whether a node autoscaler could add a node that takes a Pod.

Karpenter is known by its label on a node. cluster-autoscaler is known by its image, or by its status
ConfigMap in kube-system. If a Pod finds no room but could use a new node, its fate is unknown. It must pass
every hard rule on that node, so a pin to a hostname or to a local volume rules it out.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.analysis.placement import NodeFilter
from cockpit.model.cluster import KARPENTER_POOL, Cluster
from cockpit.model.objects import HOSTNAME, Node
from cockpit.model.pod import Pod

_NEW_NODE = "a new node"
# These taints tell of one node's present state, so a new node of its group does not have them.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
)


def could_use_a_new_node(cluster: Cluster, pod: Pod) -> bool:
    """A new node is taken to be like one that the autoscaler has now, with only its DaemonSets' Pods."""
    if not cluster.node_autoscaler:
        return False
    return any(NodeFilter(cluster, pod).open_nodes(_new_nodes(cluster)))


def _new_nodes(cluster: Cluster) -> Iterator[Node]:
    """Karpenter labels its nodes. The groups of cluster-autoscaler cannot be seen, so any worker counts."""
    pooled = [node for node in cluster.nodes if KARPENTER_POOL in node.labels]
    return (_fresh_twin(cluster, node) for node in pooled or cluster.nodes if not node.control_plane)


def _fresh_twin(cluster: Cluster, like: Node) -> Node:
    own_names = (like.name, like.labels.get(HOSTNAME))
    labels = {key: _NEW_NODE if value in own_names else value for key, value in like.labels.items()}
    room = Counter(like.allocatable)
    for pod in filter(stays_on_node, cluster.pods.on_node(like.name)):
        room.subtract(pod.room_held())
    return replace(
        like,
        name=_NEW_NODE,
        labels=labels | {HOSTNAME: _NEW_NODE},
        cordoned=False,
        taints=tuple(taint for taint in like.taints if not taint.key.startswith(_PASSING_TAINTS)),
        allocatable=dict(room),
    )
