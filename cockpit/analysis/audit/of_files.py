"""Fits an audit to files: it drops the rules that they cannot answer, and adds each finding's place."""

from collections.abc import Iterable
from dataclasses import replace

from cockpit.analysis.audit import NotChecked, autoscalers, scaling
from cockpit.analysis.audit.finding import Finding
from cockpit.kinds import KINDS
from cockpit.model.live_state import LiveState
from cockpit.model.saved import SavedCluster

_NEED_METRICS = ("hpa-metric-unknown", "hpa-at-max", "hpa-undoes-scale")
_NEED_PODS = (
    *("no-ready-pod", "rollout-stuck", "pod-not-ready", "pod-stuck-terminating", "budget-blocks-now"),
    *("single-node", "spread-skewed", "majority-on-one-node"),
)
_NEED_NODES = ("node-cordoned", "node-not-ready", "spread-taint-trap")
_NEED_BOTH = ("hpa-max-unschedulable", "rollout-deadlock", "majority-in-one-zone")


def skipped_rules(saved: SavedCluster) -> tuple[str, ...]:
    if saved.taking:
        return ()
    no_pods, no_nodes = (not saved.has_live_state or kind in saved.absent for kind in ("Pod", "Node"))
    return (
        *(_NEED_PODS if no_pods else ()),
        *(_NEED_NODES if no_nodes else ()),
        *(_NEED_BOTH if no_pods or no_nodes or saved.omissions else ()),
        *_NEED_METRICS,
    )


def as_when_saved(live: LiveState) -> LiveState:
    """Sets our clock to the cluster's, which for a snapshot is the time at which it was taken."""
    hpas = tuple(replace(inputs, clock_offset=0) for inputs in live.hpas)
    return replace(live, now=live.now + live.clock_offset, clock_offset=0, hpas=hpas)


def of_files(findings: Iterable[Finding], saved: SavedCluster) -> list[Finding]:
    skipped, kept = skipped_rules(saved), []
    for finding in findings:
        key = (finding.kind, finding.namespace, finding.name)
        if finding.rule in skipped or _is_about_skipped_rule(finding, skipped):
            continue
        if key in saved.unapplied and _is_about_running(finding):
            continue
        # A snapshot's lines are nobody's to edit.
        is_written = key in saved.changed or not saved.taking
        if is_written and isinstance(finding.evidence, scaling.TargetNotChecked | scaling.MetricNotChecked):
            finding = replace(finding, evidence=replace(finding.evidence, not_in_files=True))
        kept.append(replace(finding, place=saved.places.get(key)) if is_written else finding)
    return kept


def _is_about_skipped_rule(finding: Finding, skipped: tuple[str, ...]) -> bool:
    match finding.evidence:
        case scaling.MetricNotChecked():
            return "hpa-metric-unknown" in skipped
        case autoscalers.MaxNotChecked():
            return "hpa-max-unschedulable" in skipped
        case NotChecked(unread):
            return unread.not_in_files and finding.kind in ("Node", "Pod")
    return False


def _is_about_running(finding: Finding) -> bool:
    """No controller has seen a new object, and only some kinds have their Pods imagined."""
    if finding.kind == "HorizontalPodAutoscaler":
        return finding.rule in _NEED_METRICS
    return finding.kind in KINDS and KINDS[finding.kind].is_custom and finding.rule in _NEED_PODS
