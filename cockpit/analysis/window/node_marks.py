"""Says which labels and annotations a window puts on a node for the length of its turn."""

from collections.abc import Collection, Iterable

from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.window import NodeMark


def marks_by_node(cluster: Cluster, groups: Iterable[Collection[str]]) -> dict[str, tuple[NodeMark, ...]]:
    """A cordon keeps neither a node autoscaler nor a cloud's load balancer away from a node."""
    has_balancers = any(service.load_balancer for service in cluster.services)
    found = {}
    for group in groups:
        for node in filter(None, map(cluster.node, group)):
            found[node.name] = _for_autoscaler(cluster, node)
            if has_balancers and _may_leave_balancers(cluster, node, group):
                found[node.name] += (NodeMark.OUT_OF_BALANCERS,)
    return found


def _for_autoscaler(cluster: Cluster, node: Node) -> tuple[NodeMark, ...]:
    if "karpenter.sh/nodepool" in node.labels:
        mark = NodeMark.KEPT_FROM_KARPENTER
    elif cluster.node_autoscaler == "cluster-autoscaler":
        mark = NodeMark.KEPT_FROM_CLUSTER_AUTOSCALER
    else:
        return ()
    return () if node.keep_mark == f"{mark}=true" else (mark,)


def _may_leave_balancers(cluster: Cluster, node: Node, group: Collection[str]) -> bool:
    """A balancer with no node at all would fail even while the work leaves this one running."""
    others = (other for other in cluster.nodes if other.ready and other.name not in group)
    return _is_in_balancers(node) and any(map(_is_in_balancers, others))


def _is_in_balancers(node: Node) -> bool:
    return node.labels.get(NodeMark.OUT_OF_BALANCERS, "false") == "false"
