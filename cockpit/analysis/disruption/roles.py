"""Says which member of a set is the primary, and plays the failover that follows when it leaves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cockpit.analysis.disruption.operators import operator_of, operators_set
from cockpit.analysis.disruption.services import (
    client_services,
    is_followers_role,
    names_one_pod,
    primary_services,
    role_labels,
)
from cockpit.analysis.disruption.serving import is_member_of_set, serving_siblings, stays_on_node
from cockpit.analysis.eviction import STARTUP_SECONDS
from cockpit.analysis.owners import NewPod
from cockpit.analysis.strategy import Chance
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.selector import Labels, selects


def is_primary(cluster: Cluster, pod: Pod) -> bool:
    operator = operator_of(pod)
    if operator and selects(operator.primary, pod.labels):
        return True
    return bool(primary_services(cluster, pod))


def replicas_go_first(cluster: Cluster, pod: Pod, peers_to_go: Iterable[Pod]) -> bool:
    """True if the Pod is a primary, and one of those peers is not. Primaries never wait for each other."""
    return is_primary(cluster, pod) and not all(is_primary(cluster, peer) for peer in peers_to_go)


def sibling_without_role(cluster: Cluster, pod: Pod, now: float) -> Pod | None:
    """Returns a member that is Ready again, but that the Service of the replicas does not select yet.

    `now` is on the cluster's clock. A member that stays without a role for long is not waited for.
    """
    siblings = serving_siblings(cluster, pod) if is_member_of_set(pod) else ()
    for sibling in (each for each in siblings if now - each.readiness_since < STARTUP_SECONDS):
        for service in cluster.services:
            if service.namespace != pod.namespace or service.selector is None:
                continue
            lacking = {
                key: value for key, value in service.selector.exact_labels if key not in sibling.labels
            }
            is_of_this_set = lacking.keys() <= pod.labels.keys() and service.selector.matches(
                sibling.labels | lacking
            )
            if is_of_this_set and is_followers_role(lacking):
                return sibling
    return None


def turns_of_primaries(cluster: Cluster, nodes: Sequence[str]) -> dict[str, int]:
    """Numbers the nodes that have a primary from 1, in an order in which few primaries move twice.

    A primary moves again if the member that is promoted is on a node whose turn is still to come. So the
    next node is always the one that risks this least, and whose turn frees the other nodes most.
    """
    primaries = [
        pod
        for node in nodes
        for pod in cluster.pods.on_node(node)
        if not stays_on_node(pod) and is_primary(cluster, pod)
    ]
    left = dict.fromkeys(pod.node for pod in primaries)
    # These are the primaries that are expected to go from one node to another, less those that come back.
    flow: dict[str, dict[str, float]] = {node: defaultdict(float) for node in left}
    for pod in primaries:
        heirs = Counter(
            sibling.node for sibling in serving_siblings(cluster, pod) if sibling.node != pod.node
        )
        for node in heirs.keys() & left.keys():
            flow[pod.node][node] += heirs[node] / heirs.total()
            flow[node][pod.node] -= heirs[node] / heirs.total()
    turns: dict[str, int] = {}
    while left:
        node = min(left, key=lambda name: sum(flow[name].values()))
        turns[node] = len(turns) + 1
        del left[node]
        for other in flow[node]:
            del flow[other][node]
    return turns


def with_roles_handed_over(
    before: Cluster, after: Cluster, created: Sequence[NewPod], chance: Chance
) -> Cluster:
    """Some sibling takes an evicted primary's role. Any other replacement takes the role of its old Pod."""
    leaving = {new.like.uid for new in created}
    for new in created:
        old = new.like
        if not ((is_member_of_set(old) or is_primary(before, old)) and (role := _role(before, old))):
            continue
        siblings = serving_siblings(after, old, leaving)
        heirs = [pod for pod in siblings if pod.owner == old.owner or operators_set(pod)]
        heir = chance.order(heirs, lambda pod: pod.uid)[0] if heirs and is_primary(before, old) else None
        if heir:
            after = after.with_pods(added=[_in_role_of(heir, old, role)])
        if new.made and (made := after.pods.named(new.made.namespace, new.made.name)):
            after = after.with_pods(added=[_in_role_of(made, heir or old, role)])
    return after


def _role(cluster: Cluster, pod: Pod) -> set[str]:
    """Returns the keys of the labels that hold the Pod's role."""
    roles = (role_labels(cluster, service, pod) for service in client_services(cluster, pod))
    keys = {key for role in roles for key, value in role.items() if not names_one_pod(key, value, pod)}
    if (operator := operator_of(pod)) and operator.primary:
        keys |= {requirement.key for requirement in operator.primary.requirements}
    return keys


def _in_role_of(pod: Pod, holder: Pod, role: set[str]) -> Pod:
    labels: Labels = {key: value for key, value in pod.labels.items() if key not in role}
    return replace(pod, labels=labels | {key: value for key, value in holder.labels.items() if key in role})
