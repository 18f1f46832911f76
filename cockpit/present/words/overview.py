"""The overview."""

from collections.abc import Mapping, Sequence

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.harm import Answer, Down, Fall
from cockpit.analysis.disruption.services import RoleGap
from cockpit.analysis.overview import NodeSummary, Overview, Trouble, WorkloadSummary
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.image import repository, spellings
from cockpit.model.objects import Node
from cockpit.model.text import agreeing, count, listing, plural, span
from cockpit.present.layout import short
from cockpit.present.words.access import unread_text
from cockpit.present.words.budgets import rule_text
from cockpit.present.words.rollout import stuck_text
from cockpit.present.words.window import paths

_SAME_OUTAGE = 1  # Two harms whose lengths differ by less than this many seconds are told as one.


def trouble_text(summary: WorkloadSummary, trouble: Trouble) -> str:
    match trouble:
        case Trouble.NO_READY_POD:
            return "no Pod is Ready"
        case Trouble.POD_STUCK:
            assert summary.stuck
            return stuck_text(summary.stuck.cause)
        case Trouble.PAST_DEADLINE:
            return "its rollout is past its deadline"
        case Trouble.NEW_PODS_NOT_READY:
            assert summary.rollout
            return f"{count(summary.rollout.not_ready, 'new Pod is', 'new Pods are')} not Ready"
        case Trouble.CHANGE_NOT_SEEN:
            return "its controller has not seen its latest change"
        case Trouble.SHORT_OF_PODS:
            return f"{count(summary.workload.replicas - summary.ready, 'Pod is', 'Pods are')} not Ready"
        case Trouble.BUDGETS_OVERLAP:
            return "its budgets overlap, so no Pod can be evicted"
        case Trouble.BUDGET_CLOSED:
            return "its budget allows no eviction"
        case Trouble.SEVERAL_AUTOSCALERS:
            return f"{len(summary.autoscalers)} HPAs scale it"
        case Trouble.AUTOSCALER_INACTIVE:
            return "its HPA cannot scale it"
        case Trouble.AT_MAXIMUM:
            return "its HPA wants more than its maximum"
        case Trouble.PAUSED:
            return "its rollouts are paused"


def problems(summary: WorkloadSummary) -> list[str]:
    return [trouble_text(summary, trouble) for trouble in summary.troubles]


def remarks(summary: WorkloadSummary) -> list[str]:
    """Says what the workload has gone through since the overview opened, and what is wrong with it now."""
    own = [seen for seen in summary.harmed if not seen.is_service]
    downs = [seen for seen in own if seen.went_down]
    texts = [f"{'' if seen.is_down else 'was '}down for {_seconds(seen.down_seconds)}" for seen in downs]
    longest = max((seen.down_seconds for seen in downs), default=-_SAME_OUTAGE)
    for seen in summary.harmed:  # A workload that is down has no majority and no endpoint either.
        if seen.majority_lost and seen.minority_seconds >= longest + _SAME_OUTAGE:
            verb = "" if seen.ready < seen.majority else "had "
            texts.append(f"{verb}no majority for {_seconds(seen.minority_seconds)}")
        if seen.is_service and seen.down_seconds >= longest + _SAME_OUTAGE:
            verb = "has had" if seen.is_down else "had"
            texts.append(f"Service {seen.workload.name} {verb} no endpoint for {_seconds(seen.down_seconds)}")
    is_said = Trouble.NO_READY_POD if any(seen.is_down for seen in downs) else None
    return texts + [trouble_text(summary, trouble) for trouble in summary.troubles if trouble is not is_said]


def absence_text(summary: NodeSummary) -> str:
    if not summary.absences:
        return ""
    seconds = sum((each.ended or each.began) - each.began for each in summary.absences)
    return f"was out {_seconds(seconds)}"


def _seconds(seconds: float) -> str:
    return span(seconds) if seconds >= 1 else "<1 s"


def autoscaler_text(autoscaler: Autoscaler) -> str:
    text = f"{autoscaler.minimum:,} to {autoscaler.maximum:,}"
    values = autoscaler.status.values if autoscaler.status else ()
    for metric, value in list(zip(autoscaler.metrics, values, strict=False))[:1]:
        if value is not None:
            text += f", {metric.name} {metric.show(value)} of {metric.show(metric.target)}"
    return text


def budget_text(summary: WorkloadSummary) -> str:
    if not summary.budgets:
        return "none"
    if len(summary.budgets) > 1:
        return f"{len(summary.budgets)} overlap"
    if kind_of(
        summary.workload
    ).one_pod_per_node:  # No drain evicts its Pods, so no count of evictions applies.
        return rule_text(summary.budgets[0])
    return "stale" if summary.budgets[0].stale else f"{summary.budgets[0].allowed:,} may go"


def rollout_text(summary: WorkloadSummary) -> str:
    workload = summary.workload
    if summary.rollout:
        return f"{summary.rollout.ready:,} of {workload.replicas:,} new Ready"
    return "paused" if workload.paused else ""


def image_text(summary: WorkloadSummary, width: int) -> str:
    """Names the first container's image, or the one that a rollout changes, as fully as the width allows."""
    if not (containers := summary.workload.template.spec.apps):
        return ""
    old_images = summary.rollout.old_images if summary.rollout else {}
    shown = next((each for each in containers if each.name in old_images), containers[0])
    others = f" +{len(containers) - 1}" if len(containers) > 1 else ""
    texts, room = list(spellings(shown.image)), width - len(others)
    lead, version = "", texts[-1]
    if old := old_images.get(shown.name):
        is_new_tag = repository(old) == repository(shown.image) and spellings(old)[-1] != version
        pairs = zip(spellings(old), [version] * len(texts) if is_new_tag else texts, strict=True)
        lead, texts = "→ ", [f"{before} → {after}" for before, after in pairs if before != after]
    fitting = next((text for text in texts if len(text) <= room), None)
    return (fitting or lead + short(version, room - len(lead))) + others


def node_state(node: Node) -> str:
    return ("Ready" if node.ready else "NotReady") + (", cordoned" if node.cordoned else "")


def drain_answer(node: Node, plan: DrainPlan) -> Answer:
    """A node that a window holds may be half patched, so it is never ok, however empty it is."""
    return Answer.UNKNOWN if node.window_note and plan.answer is Answer.OK else plan.answer


def held_text(node: Node) -> str:
    return f"held by a window, and may be half patched ({node.window_note})"


def drain_text(plan: DrainPlan) -> str:
    """Says why the drain is not simply ok, in words that follow its verdict."""
    doubted = [planned for planned in plan.pods if planned.in_doubt and not planned.fits_if_needs_exist]
    match plan.answer:
        case Answer.BLOCKED:
            held = [p for p in plan.pods if p.cannot_leave]
            if all(planned.missing_flags for planned in held):
                return f"needs {listing(sorted({flag for p in held for flag in p.missing_flags}))}"
            names = (
                ref.path if (ref := workload_ref(p.pod)) else f"{p.pod.namespace}/{p.pod.name}" for p in held
            )
            return f"by {listing(dict.fromkeys(names), 2)}"
        case Answer.OUTAGE:
            return _outage_text(plan.down)
        case Answer.UNKNOWN if plan.blind_spots:
            return f"as {unread_text(plan.blind_spots[0])}"
        case Answer.UNKNOWN if plan.evictions_in_doubt:
            return "as a webhook may refuse evictions"
        case Answer.UNKNOWN if plan.unseen and plan.is_otherwise_ok and not doubted:
            return f"as the {listing(unread.resource for unread in plan.unseen)} cannot be seen"
        case Answer.UNKNOWN if any(gap.service for gap in plan.role_gaps):
            return _role_gap_text([gap for gap in plan.role_gaps if gap.service])
        case Answer.UNKNOWN if not doubted:
            return "as the Services could not be read"
        case Answer.UNKNOWN if all(p.waits_for_operator for p in doubted):
            return "as it waits for an operator"
        case Answer.UNKNOWN:
            return f"for {count(len(doubted), 'Pod')}"
        case Answer.OK:
            unfit = max(plan.fewest_unstarted, sum(planned.fits is False for planned in plan.pods))
            return f"but {count(unfit, 'replacement')} will not start" if unfit else ""


def _outage_text(downs: Sequence[Down]) -> str:
    minorities = [down.workload for down in downs if down.fall is Fall.MAJORITY]
    emptied = [
        f"{down.workload.namespace}/{down.service}" for down in downs if down.fall is Fall.LAST_ENDPOINT
    ]
    others = [down.workload for down in downs if down.fall not in (Fall.MAJORITY, Fall.LAST_ENDPOINT)]
    parts = [f"of {paths(others, 2)}"] if others else []
    if emptied:
        parts.append(f"of {plural(len(emptied), 'Service')} {listing(emptied, 2)}")
    if minorities:
        parts.append(
            f"as {paths(minorities, 2)} {plural(len(minorities), 'loses its', 'lose their')} majority"
        )
    return ", and ".join(parts)


def _role_gap_text(gaps: Sequence[RoleGap]) -> str:
    if failovers := [gap.workload for gap in gaps if gap.is_failover]:
        return f"as {paths(failovers, 2)} must fail over"
    return f"as a Service of {paths((gap.workload for gap in gaps), 2)} loses its last replica"


def nodes_answer(found: Overview, drains: Mapping[str, DrainPlan]) -> str:
    if unread := found.unread.get("Node"):
        return f"Unknown: {unread_text(unread)}."
    nodes = [each.node for each in found.nodes]
    ready, cordoned = sum(node.ready for node in nodes), sum(node.cordoned for node in nodes)
    text = f"{ready:,} of {count(len(nodes), 'node')} {agreeing(ready, len(nodes), 'is', 'are')} Ready"
    text += f", and {count(cordoned, 'is', 'are')} cordoned." if cordoned else "."
    if held := [node.name for node in nodes if node.window_note]:
        text += f" A window holds {listing(held, 1)}."
    if unchecked := sum(node.name not in drains for node in nodes):
        return f"{text} {count(unchecked, 'drain is', 'drains are')} still being checked."
    free = sum(drain_answer(node, drains[node.name]) is Answer.OK for node in nodes)
    return f"{text} {free:,} could be drained now."


def workloads_answer(found: Overview, namespace: str | None) -> str:
    text = _present_answer(found, namespace)
    if harmed := sum(bool(each.harmed) for each in found.workloads):
        return f"{text} {harmed:,} {plural(harmed, 'has', 'have')} had an outage."
    return text


def _present_answer(found: Overview, namespace: str | None) -> str:
    total, troubled = len(found.workloads), sum(bool(each.troubles) for each in found.workloads)
    where = f" in namespace {namespace}" if namespace else ""
    if not total:
        return f"No workload was found{where}."
    workloads = f"{count(total, 'workload')}{where}"
    if troubled:
        return f"{troubled:,} of {workloads} {plural(troubled, 'needs', 'need')} attention."
    if rolling := sum(each.rollout is not None for each in found.workloads):
        return f"{rolling:,} of {workloads} {plural(rolling, 'has', 'have')} not finished rolling out."
    return f"{workloads} {plural(total, 'has all its', 'have all their')} Pods Ready."


def gaps(found: Overview) -> list[str]:
    """Says which of the rows' sources could not be read. A drain plan names its own gaps."""
    shown = (
        "Pod",
        "Deployment",
        "StatefulSet",
        "DaemonSet",
        "PodDisruptionBudget",
        "HorizontalPodAutoscaler",
    )
    by_place: dict[str, list[str]] = {}
    unreads = [found.unread[kind] for kind in shown if kind in found.unread]
    for unread in (each for each in unreads if not each.not_in_files):
        place = f"in namespace {unread.namespace}" if unread.namespace else "across the cluster"
        by_place.setdefault(place, []).append(unread.resource)
    return [
        *(f"You may not list {listing(resources, None)} {place}." for place, resources in by_place.items()),
        *(f"{unread_text(unread).capitalize()}." for unread in unreads if unread.not_in_files),
    ]
