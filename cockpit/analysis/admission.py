"""What the API server's own admission makes of a new Pod: defaults, LimitRanges and quotas."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import cache

from cockpit.model.admission import Limit, Quota
from cockpit.model.cluster import Cluster
from cockpit.model.indexes import Measure, by_namespace
from cockpit.model.pod import Amounts, Container, Pod, PodSpec
from cockpit.model.record import record
from cockpit.model.selector import Selector

_MUST_BE_SET = ("cpu", "memory")  # on every container, once a quota counts them


class Rule(Enum):
    DRY_RUN = auto()
    NO_PRIORITY_CLASS = auto()
    LIMIT_RANGE = auto()
    QUOTA_NEEDS_VALUE = auto()
    QUOTA_EXCEEDED = auto()
    MISSING_OBJECT = auto()  # The Refusal's resource is the kind of the object.
    WEBHOOK_IS_SILENT = auto()  # The Refusal's resource is the webhook's Service, as are the next one's.
    NEEDS_ITS_OWN_WEBHOOK = auto()


@record
class Refusal:
    rule: Rule
    name: str  # of the object that refuses; for a dry run, the server's answer
    resource: str = ""
    total: int = 0
    allowed: int = 0


def with_defaults(cluster: Cluster, namespace: str, spec: PodSpec) -> PodSpec:
    limits = [limit for _, limit in _limits(cluster, namespace)]

    def defaulted(container: Container) -> Container:
        for limit in limits:
            container = replace(
                container,
                requests=limit.default_requests | container.requests,
                limits=limit.default_limits | container.limits,
            )
        return container

    spec = replace(spec, containers=tuple(map(defaulted, spec.containers)))
    defaults = sorted((c for c in cluster.priority_classes.values() if c.is_default), key=lambda c: c.value)
    chosen = cluster.priority_classes.get(spec.priority_class) or next(iter(defaults), None)
    if chosen and spec.priority_class in ("", chosen.name):
        return replace(spec, priority_class=chosen.name, priority=chosen.value, preempts=chosen.preempts)
    return spec


def refusal(cluster: Cluster, pod: Pod) -> Refusal | None:
    """Returns why the API server refuses a new Pod, which must have its defaults already."""
    for name, limit in _limits(cluster, pod.namespace):
        if resource := _outside(limit, pod.spec):
            return Refusal(Rule.LIMIT_RANGE, name, resource)
    for quota in cluster.quotas_in(pod.namespace):
        if _covers(quota.scopes, pod) and (refused := _quota_refusal(cluster, quota, pod)):
            return refused
    return None


def copies_admitted(cluster: Cluster, pod: Pod, wanted: int) -> tuple[int, Refusal | None]:
    """Returns how many copies of an admitted Pod the quotas allow, and what refuses the next."""
    quotas = [quota for quota in cluster.quotas_in(pod.namespace) if _covers(quota.scopes, pod)]

    def refused(copies: int) -> Refusal | None:
        return next(filter(None, (_quota_refusal(cluster, quota, pod, copies) for quota in quotas)), None)

    admitted = bisect_left(range(1, wanted + 1), True, key=lambda copies: refused(copies) is not None)
    return admitted, refused(admitted + 1) if admitted < wanted else None


def _limits(cluster: Cluster, namespace: str) -> Iterator[tuple[str, Limit]]:
    for limit_range in cluster.limit_ranges_in(namespace):
        yield from ((limit_range.name, limit) for limit in limit_range.limits)


def _total_limits(spec: PodSpec) -> Amounts:
    containers = tuple(Container(each.name, requests=each.limits, role=each.role) for each in spec.containers)
    total = PodSpec(containers, pod_requests=spec.pod_limits).demand()
    return {resource: amount + spec.overhead.get(resource, 0) for resource, amount in total.items()}


def _outside(limit: Limit, spec: PodSpec) -> str:
    """Returns the first resource in which the Pod breaks the limit, if any."""
    judged = [(container.requests, container.limits) for container in spec.containers]
    if limit.of_whole_pod:
        judged = [(spec.demand(), _total_limits(spec))]
    for requests, limits in judged:
        for resource in limit.default_limits:
            if requests.get(resource, 0) > limits.get(resource, 0):
                return resource
        for resource, least in limit.least.items():
            if requests.get(resource, -1) < least or limits.get(resource, least) < least:
                return resource
        for resource, most in limit.most.items():
            if resource not in limits or max(limits[resource], requests.get(resource, 0)) > most:
                return resource
        for resource, ratio in limit.most_ratio.items():
            request, ceiling = requests.get(resource, 0), limits.get(resource, 0)
            if not (request and ceiling) or ceiling * 1000 > request * ratio:
                return resource
    return ""


def _covers(wanted: Selector, pod: Pod) -> bool:
    if not wanted.requirements:
        return True
    spec = pod.spec
    amounts = (spec.pod_requests, spec.pod_limits, *(container.requests for container in spec.containers))
    sized = any(requests.get(resource) for requests in amounts for resource in _MUST_BE_SET)
    scopes = {
        "Terminating" if spec.has_deadline else "NotTerminating": "",
        "NotBestEffort" if sized else "BestEffort": "",
    }
    if spec.priority_class:
        scopes["PriorityClass"] = spec.priority_class
    if any(
        t.namespaces or t.any_namespace or t.namespace_selector for t in spec.affinity + spec.anti_affinity
    ):
        scopes["CrossNamespacePodAffinity"] = ""
    return wanted.matches(scopes)


def _usage(pod: Pod) -> Amounts:
    """Returns what the Pod uses, under each name that a quota may give to it."""
    spec, usage = pod.spec, {"count/pods": 1000}
    for resource, amount in pod.room_held().items():
        usage[resource] = usage[f"requests.{resource}"] = amount
    return usage | {f"limits.{resource}": amount for resource, amount in _total_limits(spec).items()}


def _quota_refusal(cluster: Cluster, quota: Quota, pod: Pod, copies: int = 1) -> Refusal | None:
    for counted in quota.hard:
        side, _, resource = counted.rpartition(".")
        given = [c.limits if side == "limits" else c.requests for c in pod.spec.containers]
        whole = pod.spec.pod_requests or pod.spec.pod_limits
        if resource in _MUST_BE_SET and not whole and any(resource not in amounts for amounts in given):
            return Refusal(Rule.QUOTA_NEEDS_VALUE, quota.name, counted)
    used = cluster.pods.group(by_namespace, pod.namespace).total(_usage_within(quota.scopes))
    for counted, each in _usage(pod).items():
        total = used.get(counted, 0) + each * copies
        if each * copies and counted in quota.hard and total > quota.hard[counted]:
            return Refusal(Rule.QUOTA_EXCEEDED, quota.name, counted, total, quota.hard[counted])
    return None


@cache
def _usage_within(scopes: Selector) -> Measure:
    def usage(pod: Pod) -> Amounts:
        if not _covers(scopes, pod):
            return {}
        return {"count/pods": 1000} if pod.finished else _usage(pod)

    return usage
