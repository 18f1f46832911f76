"""Finds what is broken now, and set-ups that will surprise someone during a scale, a rollout or a drain."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.audit import autoscalers, budgets, health, majorities, workloads
from cockpit.analysis.audit.finding import Evidence, Finding, Severity
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.disruption.changes import without_terminating
from cockpit.analysis.disruption.serving import runs_once
from cockpit.kinds import kind_of, with_template
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.expiry import Expiry
from cockpit.model.live_state import LiveState
from cockpit.model.pod import Owner
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class NodeCordoned(Evidence):
    rule = "node-cordoned"
    node: str


@record
class NodeNotReady(Evidence):
    rule = "node-not-ready"
    node: str
    readiness: str


@record
class ChangedByWindow(Evidence):
    rule = "changed-by-window"
    note: str


@record
class TemporaryChange(Evidence):
    rule = "temporary-change"
    severity = Severity.INFO
    expiry: Expiry
    workload: Ref
    now: float


@record
class RestoreOverdue(Evidence):
    rule = "restore-overdue"
    expiry: Expiry
    workload: Ref
    now: float


@record
class NotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    unread: Unread


@record
class KindNotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    kind: str
    pods: int


@record
class OnlyScaleChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    workload: Ref


def audit(
    cluster: Cluster,
    settings: ControllerSettings,
    namespace: str | None = None,
    target: Ref | None = None,
    live: LiveState | None = None,
) -> list[Finding]:
    """Returns the findings for one workload, for one namespace or, with neither, for the cluster.

    Without `live`, only the set-up is judged.
    """
    whole = (with_template(workload, cluster.owned_by(workload)) for workload in cluster.workloads)
    cluster = replace(cluster, workloads=tuple(whole))
    subjects = AuditSubjects(without_terminating(cluster), namespace, target)
    findings = [
        *workloads.check(subjects),
        *autoscalers.check(subjects, settings, live),
        *budgets.check(subjects),
        *majorities.check(subjects),
        *(health.check(subjects, cluster, live) if live else ()),
        *_nodes(cluster),
        *_changed_by_window(subjects),
        *(_temporary(subjects, live.now) if live else ()),
        *_gaps(subjects, live),
    ]
    operators = {(w.kind_key, w.namespace, w.name): subjects.operator_name(w) for w in subjects.workloads}
    findings = [replace(f, operator=operators.get((f.kind, f.namespace, f.name), "")) for f in findings]
    return sorted(findings, key=_order)


def _order(found: Finding) -> tuple[object, ...]:
    worst_first = list(Severity).index(found.severity)
    return found.in_system_namespace, worst_first, found.is_gap, found.namespace, found.name, found.rule


def _nodes(cluster: Cluster) -> Iterator[Finding]:
    for node in cluster.nodes:
        if node.cordoned and not node.window_note:  # to uncordon that one would be bad advice
            yield Finding("", "Node", node.name, NodeCordoned(node.name))
        if not node.ready:
            yield Finding("", "Node", node.name, NodeNotReady(node.name, node.readiness))


def _changed_by_window(subjects: AuditSubjects) -> Iterator[Finding]:
    for node in subjects.cluster.nodes:
        if node.window_note:
            yield Finding("", "Node", node.name, ChangedByWindow(node.window_note))
    for workload in subjects.workloads:
        if workload.window_note:
            yield Finding.about(workload, ChangedByWindow(workload.window_note))
    for hpa in subjects.autoscalers:
        if hpa.window_note:
            yield Finding(
                hpa.target.namespace, "HorizontalPodAutoscaler", hpa.name, ChangedByWindow(hpa.window_note)
            )


def _temporary(subjects: AuditSubjects, now: float) -> Iterator[Finding]:
    holders = [(w.kind_key, w.name, w.ref, w.expiry) for w in subjects.workloads]
    holders += [("HorizontalPodAutoscaler", hpa.name, hpa.target, hpa.expiry) for hpa in subjects.autoscalers]
    for kind, name, workload, expiry in holders:
        if expiry:
            evidence = RestoreOverdue if expiry.is_due(now) else TemporaryChange
            yield Finding(workload.namespace, kind, name, evidence(expiry, workload, now))


def _gaps(subjects: AuditSubjects, live: LiveState | None) -> Iterator[Finding]:
    unread = subjects.cluster.unread | (live.unread if live else {})
    for kind, what in sorted(unread.items()):
        if kind not in autoscalers.FOR_PLACEMENT:
            yield Finding(subjects.namespace or "", kind, "", NotChecked(what))
    scale_only = subjects.among(live.scale_only) if live else []
    for workload in scale_only:
        yield Finding.about(workload, OnlyScaleChecked(workload.ref))
    if subjects.target is None:
        told = {workload.uid for workload in scale_only}
        serving = (pod for pod in subjects.unowned_pods if not runs_once(pod))
        owners = ((pod.namespace, subjects.top_owner(pod)) for pod in serving)
        others = Counter(
            (space, owner.kind)
            for space, owner in owners
            if owner and owner.uid not in told and _needs_a_word(owner, unread)
        )
        for (namespace, kind), pods in others.items():
            yield Finding(namespace, kind, "", KindNotChecked(kind, pods))


def _needs_a_word(owner: Owner, unread: dict[str, Unread]) -> bool:
    """No rule applies to a Job or to a node's static Pods, and an unread kind has a finding already."""
    kind = kind_of(owner)
    return not (
        kind.runs_to_completion or kind.key in unread or (owner.api_version, owner.kind) == ("v1", "Node")
    )
