"""Says which member of a set is the primary, and plays the failover that follows when it leaves."""

from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.disruption.operators import operator_of
from cockpit.analysis.disruption.services import client_services, primary_services, role_labels
from cockpit.analysis.disruption.serving import is_member_of_set, serving_siblings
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


def with_roles_handed_over(
    before: Cluster, after: Cluster, created: Sequence[NewPod], chance: Chance
) -> Cluster:
    """Some sibling takes an evicted primary's role. Any other replacement takes the role of its old Pod."""
    leaving = {new.like.uid for new in created}
    for new in created:
        old = new.like
        if not (is_member_of_set(old) or is_primary(before, old)) or not (role := _role(before, old)):
            continue
        heirs = [pod for pod in serving_siblings(after, old, leaving) if pod.owner == old.owner]
        heir = chance.order(heirs, lambda pod: pod.uid)[0] if heirs and is_primary(before, old) else None
        if heir:
            after = after.with_pods(added=[_in_role_of(heir, old, role)])
        if new.made and (made := after.pods.named(new.made.namespace, new.made.name)):
            after = after.with_pods(added=[_in_role_of(made, heir or old, role)])
    return after


def _role(cluster: Cluster, pod: Pod) -> set[str]:
    """Returns the keys of the labels that hold the Pod's role."""
    keys = {key for service in client_services(cluster, pod) for key in role_labels(cluster, service, pod)}
    if (operator := operator_of(pod)) and operator.primary:
        keys |= {requirement.key for requirement in operator.primary.requirements}
    return keys


def _in_role_of(pod: Pod, holder: Pod, role: set[str]) -> Pod:
    labels: Labels = {key: value for key, value in pod.labels.items() if key not in role}
    return replace(pod, labels=labels | {key: value for key, value in holder.labels.items() if key in role})
