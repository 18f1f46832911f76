"""Checks a workload's selector, shutdown and layout."""

from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.admission import Rule, refusal
from cockpit.analysis.audit import volumes
from cockpit.analysis.audit.finding import Evidence, Finding
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.disruption.serving import serving_siblings
from cockpit.analysis.doubts import filters_in_doubt
from cockpit.analysis.owners import Landing, NewPod
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.preemption import preempt
from cockpit.analysis.rollout_forecast.controllers import surge_and_unavailable
from cockpit.analysis.spread import TaintTrap, taint_traps
from cockpit.kinds import kind_of
from cockpit.model.objects import Service
from cockpit.model.pod import NEW_POD_SUFFIX, Pod
from cockpit.model.record import record
from cockpit.model.selector import Selector
from cockpit.model.workload import Ref, Workload


@record
class SelectorOverlap(Evidence):
    rule = "selector-overlap"
    selector: Selector | None
    others: tuple[Ref, ...]


@record
class NoPreStop(Evidence):
    rule = "no-prestop"
    service: str


@record
class NoReadinessProbe(Evidence):
    rule = "no-readiness-probe"
    service: str


@record
class PreStopExceedsGrace(Evidence):
    rule = "prestop-exceeds-grace"
    container: str
    seconds: float
    grace: int


@record
class SpreadTaintTrap(Evidence):
    rule = "spread-taint-trap"
    trap: TaintTrap


@record
class SingleNode(Evidence):
    rule = "single-node"
    workload: Ref
    pods: int
    node: str
    can_restart: bool


@record
class SingleReplica(Evidence):
    rule = "single-replica"
    workload: Ref
    service: str
    under_hpa: bool
    claim: str = ""  # Only one node may use this claim, which a second replica would share.


@record
class RolloutDeadlock(Evidence):
    rule = "rollout-deadlock"
    workload: Workload
    blocked: NewPod


def check(subjects: AuditSubjects) -> Iterator[Finding]:
    for workload in subjects.workloads:
        for rule in (_selector, _shutdown, _redundancy, _layout, _surge, volumes.check):
            for evidence in rule(subjects, workload):
                yield Finding.about(workload, evidence)


def _selector(subjects: AuditSubjects, workload: Workload) -> Iterator[Evidence]:
    matched = subjects.with_template_matching(workload.selector, workload.namespace)
    # One that takes its template from another is meant to share that one's labels.
    apart = (w for w in matched if workload.template_from != w.ref and w.template_from != workload.ref)
    if others := tuple(other.ref for other in apart if other is not workload):
        yield SelectorOverlap(workload.selector, others)


def _services(subjects: AuditSubjects, workload: Workload) -> list[Service]:
    selecting = subjects.cluster.services_selecting
    bearers = subjects.label_bearers(workload)
    found = {s.name: s for pod in bearers for s in selecting(pod.namespace, pod.labels)}
    return [service for service in found.values() if not service.metrics_only]


def _shutdown(subjects: AuditSubjects, workload: Workload) -> Iterator[Evidence]:
    # A DaemonSet's manifest has no count of replicas, so it is taken to have some.
    has_replicas = workload.replicas > 0 or kind_of(workload).one_pod_per_node
    if not has_replicas or subjects.known_operator(workload):  # These operators stop their Pods themselves.
        return
    spec = workload.template.spec
    # A headless Service routes nothing: its clients pick a Pod by name or address themselves.
    services = {service.name for service in _services(subjects, workload) if not service.headless}
    if services and not any(container.has_pre_stop for container in spec.apps):
        yield NoPreStop(min(services))
    if services and not any(container.has_readiness for container in spec.containers):
        yield NoReadinessProbe(min(services))
    for container in spec.containers:
        if (sleep := container.pre_stop_seconds) and sleep >= spec.grace:
            yield PreStopExceedsGrace(container.name, sleep, spec.grace)


def _redundancy(subjects: AuditSubjects, workload: Workload) -> Iterator[Evidence]:
    if workload.replicas != 1 or kind_of(workload).one_pod_per_node:
        return
    cluster, pods = subjects.cluster, subjects.pods_of(workload)
    if operator := subjects.known_operator(workload):
        has_peers = operator.set_label and any(any(serving_siblings(cluster, pod)) for pod in pods)
        if has_peers or operator.serves_own_node_only:
            return
    own = {pod.uid for pod in pods}
    for service in sorted(_services(subjects, workload), key=lambda each: (each.headless, each.name)):
        # A canary is one replica, but not the only one behind its Service.
        behind = cluster.pods.matching(service.selector, service.namespace)
        if not any(pod.healthy and pod.uid not in own for pod in behind):
            claim = next((each.name for each in volumes.single_writer_claims(cluster, workload)), "")
            yield SingleReplica(workload.ref, service.name, bool(cluster.autoscalers_of(workload.ref)), claim)
            return


def _layout(subjects: AuditSubjects, workload: Workload) -> Iterator[Evidence]:
    kind, cluster = kind_of(workload), subjects.cluster
    if kind.one_pod_per_node:
        return
    pod = subjects.next_pod(workload)
    yield from map(SpreadTaintTrap, taint_traps(pod, subjects.skews_of(workload), cluster.nodes))
    hosts = [pod.node for pod in subjects.pods_of(workload) if pod.node]
    if workload.replicas > 1 and len(hosts) > 1 and len(set(hosts)) == 1:
        yield SingleNode(workload.ref, len(hosts), hosts[0], kind.rolls)


def _surge(subjects: AuditSubjects, workload: Workload) -> Iterator[Evidence]:
    """Finds a rollout that must add a Pod before it takes one away, and has no place for the new Pod."""
    cluster, pods = subjects.cluster, subjects.pods_of(workload)
    if kind_of(workload).default_surge is None or workload.strategy != "RollingUpdate":
        return
    if surge_and_unavailable(workload)[1] or not pods or not all(pod.ready for pod in pods):
        return
    if any(
        volumes.ONE_POD in claim.access_modes for claim in volumes.single_writer_claims(cluster, workload)
    ):
        return  # More room would not help, and the rule about volumes says what would.
    old, template = pods[0], workload.template.spec
    # A real Pod also has what admission adds, but its selectors are tied to its own revision.
    spec = replace(
        old.spec, spread=template.spread, affinity=template.affinity, anti_affinity=template.anti_affinity
    )
    labels = kind_of(workload).next_pod_labels(workload)
    pod = Pod(NEW_POD_SUFFIX, workload.namespace, NEW_POD_SUFFIX, labels, spec=spec)
    if filters_in_doubt(cluster, pod):
        return
    if (refused := refusal(cluster, pod)) and refused.rule is Rule.QUOTA_EXCEEDED:
        yield RolloutDeadlock(workload, NewPod(pod, Landing.REFUSED, refusal=refused))
        return
    judge = NodeFilter(cluster, pod)
    if all(map(judge.obstacle, cluster.nodes)) and preempt(cluster, pod, list(cluster.nodes)) is None:
        yield RolloutDeadlock(workload, NewPod(pod, Landing.PENDING, obstacles=judge.obstacles()))
