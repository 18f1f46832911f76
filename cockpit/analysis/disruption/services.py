"""Says which Services a Pod serves clients through, and which of them select a role such as the primary."""

import re
from collections.abc import Collection, Sequence

from cockpit.analysis.disruption.operators import operator_of, operators_set
from cockpit.analysis.disruption.serving import is_serving, serving_siblings, serving_workload
from cockpit.kinds.base import REVISION_HASH, TEMPLATE_HASH
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Service
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import Labels, selects
from cockpit.model.workload import Ref

_POD_INDEX = "apps.kubernetes.io/pod-index"
_NUMBERED = re.compile(r"\d(-|$)")
_FOLLOWER_ROLES = frozenset({"replica", "standby", "slave", "secondary", "follower", "reader", "false"})


@record
class RoleGap:
    """A Service selects a role, and has no endpoint until something gives that role to a Pod again."""

    workload: Ref
    service: str  # This is empty if the Services could not be read, and one of them may select the role.
    is_failover: bool  # The role is the primary's, and not that of its last replica.


def client_services(cluster: Cluster, pod: Pod) -> list[Service]:
    """Returns the Services that select the Pod, except its own peer Service and those only for metrics."""
    if not cluster.services:
        return []
    selecting = cluster.services_selecting(pod.namespace, pod.labels)
    return [service for service in selecting if not (service.metrics_only or _is_peer_service(service, pod))]


def _is_peer_service(service: Service, pod: Pod) -> bool:
    labels = service.selector.exact_labels if service.selector else ()
    if any(names_one_pod(key, value, pod) for key, value in labels):
        # Some operators point a Service such as db-primary at one Pod by name. A member's own is numbered.
        own_part = service.name.removeprefix(pod.owner.name) if pod.owner else service.name
        return service.headless or pod.real_name in service.name or bool(_NUMBERED.search(own_part))
    # Where a set has several workloads, each has a Service of its own name or a headless one for its peers.
    own = serving_workload(pod) if operators_set(pod) else None
    return own is not None and (service.headless or own.name == service.name)


def names_one_pod(key: str, value: str, pod: Pod) -> bool:
    return key == _POD_INDEX or value == pod.real_name


def endpoints(cluster: Cluster, service: Service) -> list[Pod]:
    selected = cluster.pods.matching(service.selector, service.namespace)
    return [pod for pod in selected if is_serving(cluster, pod)]


def spare_endpoint(cluster: Cluster, service: Service, pod: Pod, leaving: Collection[str] = ()) -> Pod | None:
    """Returns another Pod that serves the Service, and whose uid is not in `leaving`."""
    for sibling in serving_siblings(cluster, pod, leaving):  # This is much quicker than the search below.
        if selects(service.selector, sibling.labels):
            return sibling
    staying = (other for other in endpoints(cluster, service) if other.uid not in leaving)
    return next((other for other in staying if other.uid != pod.uid), None)


def services_left_empty(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> list[Service]:
    """Returns the Services that have no endpoint once this Pod and those in `leaving` have stopped."""
    if not is_serving(cluster, pod):
        return []
    return [each for each in client_services(cluster, pod) if not spare_endpoint(cluster, each, pod, leaving)]


def role_labels(cluster: Cluster, service: Service, pod: Pod) -> Labels:
    """Returns the labels by which the Service tells the Pod from other Pods of the very same owner.

    An owner gives all its Pods the same labels, so something sets these while the Pods run.
    """
    if pod.owner is None or service.selector is None:
        return {}
    others, operator = cluster.pods.owned_by(pod.owner.uid), operator_of(pod)
    role_keys = [each.key for each in operator.primary.requirements] if operator and operator.primary else []
    return {
        key: value
        for key, value in service.selector.exact_labels
        if key in role_keys
        or (key != REVISION_HASH and any(other.labels.get(key) != value for other in others))
    }


def is_followers_role(role: Labels) -> bool:
    return not _FOLLOWER_ROLES.isdisjoint(value.lower() for value in role.values())


def selects_primary(cluster: Cluster, service: Service, pod: Pod) -> bool:
    role = role_labels(cluster, service, pod)
    return bool(role) and not is_followers_role(role)


def primary_services(cluster: Cluster, pod: Pod) -> list[Service]:
    """Returns the Services that reach this Pod alone, because it is the primary."""
    return [each for each in services_left_empty(cluster, pod) if selects_primary(cluster, each, pod)]


def role_gaps(cluster: Cluster, pods: Sequence[Pod]) -> list[RoleGap]:
    """Returns the gaps that open if these Pods stop together, though their workloads stay up."""
    leaving = {pod.uid for pod in pods}
    return list(dict.fromkeys(gap for pod in pods for gap in role_gaps_of(cluster, pod, leaving)))


def role_gaps_of(cluster: Cluster, pod: Pod, leaving: Collection[str]) -> list[RoleGap]:
    """Returns the gaps that open if this Pod stops as well as those whose uid is in `leaving`."""
    emptied, is_blind = services_left_empty(cluster, pod, leaving), "Service" in cluster.unread
    workload = serving_workload(pod) if emptied or is_blind else None
    if not (workload and is_serving(cluster, pod) and any(serving_siblings(cluster, pod, leaving))):
        return []
    if is_blind and _has_a_label_of_its_own(cluster, pod, leaving):
        return [RoleGap(workload, "", is_failover=True)]
    found = [
        RoleGap(workload, service.name, selects_primary(cluster, service, pod))
        for service in emptied
        if role_labels(cluster, service, pod)
    ]
    if any(gap.is_failover for gap in found):  # The promoted member leaves the Services of the replicas.
        found += [
            RoleGap(workload, service.name, is_failover=False)
            for heir in serving_siblings(cluster, pod, leaving)
            for service in services_left_empty(cluster, heir, {pod.uid, *leaving})
            if is_followers_role(role_labels(cluster, service, heir))
        ]
    return found


def _has_a_label_of_its_own(cluster: Cluster, pod: Pod, leaving: Collection[str]) -> bool:
    """True if a Service could select this Pod and none of the siblings that stay."""
    unshared = {
        (key, value)
        for key, value in pod.labels.items()
        if key not in (TEMPLATE_HASH, REVISION_HASH) and not names_one_pod(key, value, pod)
    }
    for sibling in serving_siblings(cluster, pod, leaving):
        unshared -= sibling.labels.items()
        if not unshared:
            return False
    return True
