"""Says whether a workload's own rules keep its Pods from all being on one node."""

from collections.abc import Sequence
from enum import Enum, auto

from cockpit.analysis.topology import term_matches
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.selector import selects


class Apart(Enum):
    ANTI_AFFINITY = auto()
    HOST_PORT = auto()
    SPREAD = auto()  # Unlike the others, this still lets a node hold several of the Pods.


def kept_apart(cluster: Cluster, new: Pod, replicas: int, running: Sequence[Pod]) -> Apart | None:
    """`new` is the Pod that the workload would create now. No rule moves the `running` Pods apart."""
    hosts = [pod.node for pod in running if pod.active and pod.node]
    if len(hosts) > 1 and len(set(hosts)) == 1:
        return None
    if len(set(hosts)) == len(hosts):
        if any(term_matches(cluster, term, new, new) for term in new.spec.anti_affinity):
            return Apart.ANTI_AFFINITY
        if new.spec.host_ports:
            return Apart.HOST_PORT
    for rule in new.spec.spread:
        if rule.hard and replicas > rule.max_skew and selects(rule.selector, new.labels):
            return Apart.SPREAD
    return None
