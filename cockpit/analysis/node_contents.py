"""Counts the Pods on a node by their state and their workload, for the pictures of the nodes."""

from collections import defaultdict
from collections.abc import Iterable

from cockpit.analysis.disruption.serving import is_serving, stays_on_node
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.window_picture import NamedTally, NodeContents, PodTally

_MOST_WORKLOADS = 24


def pod_tally(cluster: Cluster, pods: Iterable[Pod]) -> PodTally:
    ready = unready = terminating = resident = 0
    for pod in pods:
        if pod.finished:
            continue
        if pod.terminating:
            terminating += 1
        elif not is_serving(cluster, pod):
            unready += 1
        elif stays_on_node(pod):
            resident += 1
        else:
            ready += 1
    return PodTally(ready, unready, terminating, resident)


def node_contents(cluster: Cluster, node: Node, names_workloads: bool) -> NodeContents:
    pods = cluster.pods.on_node(node.name)
    by_workload: dict[str, list[Pod]] = defaultdict(list)
    for pod in pods if names_workloads else ():
        ref = None if pod.mirror else workload_ref(pod)
        by_workload[ref.path if ref else f"{pod.namespace}/{pod.name}"].append(pod)
    tallies = (NamedTally(name, pod_tally(cluster, own)) for name, own in by_workload.items())
    workloads = sorted((each for each in tallies if each.pods.total), key=_rank)[:_MOST_WORKLOADS]
    return NodeContents(node.name, pod_tally(cluster, pods), tuple(workloads), node.ready, node.cordoned)


def _rank(each: NamedTally) -> tuple[bool, bool, str]:
    """The workloads that are changing come first, and those that never move come last."""
    return not (each.pods.unready or each.pods.terminating), not each.pods.ready, each.name
