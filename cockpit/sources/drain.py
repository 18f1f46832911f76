"""Reads what a drain plan needs: the cluster, the owners of the Pods, and any node autoscaler."""

from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.disruption.harm import is_relied_on
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.kinds import KINDS, kind_of
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.cluster import HOOK_KINDS, KARPENTER_POOL, Cluster
from cockpit.model.errors import ApiError
from cockpit.model.pod import Pod
from cockpit.sources.makers import MakerReader
from cockpit.sources.needs import with_needs_checked
from cockpit.sources.reader import Selection, read_cluster

_NAMESPACE_DELAY = 5  # seconds for which its controller waits
SURROUNDINGS = (  # what decides whether a new Pod is admitted, and where its volumes let it go
    *("PersistentVolumeClaim", "PersistentVolume", "CSINode"),
    *("Namespace", "ResourceQuota", "LimitRange", "PriorityClass", *HOOK_KINDS, "Service"),
)
_READS = ("Node", "Pod", "PodDisruptionBudget", "HorizontalPodAutoscaler", *SURROUNDINGS)


async def read_for_drain(client: Client, node: str) -> Cluster:
    return await with_makers(client, await read_cluster(client, Selection((*_READS, "StatefulSet"))), [node])


async def read_for_nodes(
    client: Client, nodes: Sequence[str] | None, namespace: str | None = None
) -> Cluster:
    """Reads the workloads too. If `nodes` is None, the owners of every node's Pods are read.

    `namespace` is the one to fall back on for a kind that may not be read across the cluster.
    """
    cluster = await read_cluster(client, Selection((), namespace, (*_READS, *KINDS)))
    if nodes is None:
        nodes = [node.name for node in cluster.nodes]
    # A Pod that is Pending now may land on one of the nodes before its turn.
    return await with_makers(client, cluster, [*nodes, ""])


async def with_makers(client: Client, cluster: Cluster, nodes: Sequence[str]) -> Cluster:
    """Adds the owners of these nodes' Pods, except those that the cluster has already."""
    cluster = _with_deleted_namespaces_leaving(cluster)
    owners = {
        pod.owner: pod.namespace
        for node in nodes
        for pod in cluster.pods.on_node(node)
        if pod.active and pod.owner and _must_start_again(cluster, pod)
    }
    # An object that was missing may have been made since.
    known = {uid: maker for uid, maker in cluster.makers.items() if not any(n.missing for n in maker.needs)}
    reader = MakerReader(client, {owner: space for owner, space in owners.items() if owner.uid not in known})
    await reader.read()
    cluster = replace(
        cluster,
        makers=known | reader.makers,
        unread=cluster.unread | reader.unread,
        node_autoscaler=await node_autoscaler(client, cluster),
    )
    return await with_needs_checked(client, cluster, {owner.uid: space for owner, space in owners.items()})


def _must_start_again(cluster: Cluster, pod: Pod) -> bool:
    """A DaemonSet's Pod is not replaced, but it starts afresh when its node does."""
    if stays_on_node(pod):
        return is_relied_on(cluster, pod)
    return pod.owner is not None and kind_of(pod.owner).replaces_pods


def _with_deleted_namespaces_leaving(cluster: Cluster) -> Cluster:
    """Marks the Pods of a deleted namespace as terminating, which they become only some seconds later."""
    leaving = [
        replace(pod, deletion=space.deletion + _NAMESPACE_DELAY + pod.spec.grace)
        for space in cluster.namespaces.values()
        if space.deletion is not None
        for pod in cluster.pods.in_namespace(space.name)
        if pod.active
    ]
    return cluster.with_pods(added=leaving) if leaving else cluster


async def node_autoscaler(client: Client, cluster: Cluster) -> str:
    if any(KARPENTER_POOL in node.labels for node in cluster.nodes):
        return "Karpenter"
    images = {container.image for pod in cluster.pods if pod.ready for container in pod.spec.containers}
    if any(
        image.rpartition("/")[2].partition(":")[0].partition("@")[0] == "cluster-autoscaler"
        for image in images
    ):
        return "cluster-autoscaler"
    try:  # a managed one runs out of sight, but writes its status here
        status = await client.find(path("ConfigMap", "kube-system", "cluster-autoscaler-status"))
    except ApiError:
        return ""
    return "cluster-autoscaler" if status else ""
