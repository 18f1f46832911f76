"""What the sudden loss of nodes would do, as sentences, lines and JSON."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.disruption.harm import Fall
from cockpit.analysis.disruption.majority import CONTROL_PLANE_ETCD
from cockpit.analysis.disruption.outage import Casualty, OutageCase
from cockpit.analysis.owners import Landing
from cockpit.model.text import count, listing, plural, span
from cockpit.present.documents import Document
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, line, notes, wrapped
from cockpit.present.words.access import unread_text
from cockpit.present.words.doubts import doubt_text
from cockpit.present.words.placement import obstacles_text
from cockpit.present.words.replacements import refusal_text
from cockpit.present.words.sudden_harm import CONTROL_PLANE_STOPS, gap_text, harm_clause, stand_in_clause
from cockpit.present.words.window import paths

_JOB_FALLS: dict[Fall | None, str] = {
    Fall.WORK_IS_LOST: "loses its work",
    Fall.JOB_FAILS: "fails for good",
    Fall.JOB_MAY_FAIL: "may fail for good",
}


def _lost_text(case: OutageCase) -> str:
    return f"{case.label} ({count(len(case.lost), 'node')})" if case.label else listing(case.lost)


def case_text(case: OutageCase) -> str:
    losing = f"Losing {_lost_text(case)}"
    harms = _harm_clauses(case)
    if harms:
        return f"{losing} {', and '.join(harms)}."
    if case.unread:
        return f"It is unknown what losing {_lost_text(case)} takes down: {unread_text(case.unread)}."
    if unsure := [each.workload for each in case.casualties if each.harm.role_gaps]:
        question = f"whether losing {_lost_text(case)} leaves a Service of {paths(unsure)} empty"
        return f"It is unknown {question}, as the Services could not be read."
    if below := [each.workload for each in case.casualties if _breaks_budget(each)]:
        return f"{losing} takes no workload down, but breaks the budget of {paths(below)}."
    return f"{losing} takes no workload down."


def _breaks_budget(each: Casualty) -> bool:
    """The budget of a Pod that serves only its own node goes with that node, and is no news."""
    return bool(each.harm.below_budget) and not each.harm.serves_own_node_only


def _harm_clauses(case: OutageCase) -> list[str]:
    up = [each for each in case.casualties if not each.down]
    minorities = [each.harm.minority.group for each in up if each.harm.minority]
    gaps = [gap for each in up if not each.harm.minority for gap in each.harm.role_gaps if gap.service]
    failovers = [gap.workload for gap in gaps if gap.is_failover]
    emptied = [f"{gap.workload.namespace}/{gap.service}" for gap in gaps if not gap.is_failover]
    clauses = [f"takes down {paths(each.workload for each in case.down)}"] if case.down else []
    if minorities:
        clauses.append(f"leaves {paths(minorities)} without a majority")
    if failovers:
        clauses.append(f"forces a failover of {paths(failovers)}")
    if emptied:
        clauses.append(f"leaves {plural(len(emptied), 'Service')} {listing(emptied)} with no replica")
    return clauses


def _left_text(each: Casualty) -> str:
    harm = each.harm
    if harm.runs_once or each.fall in _JOB_FALLS:
        return _JOB_FALLS.get(each.fall, f"loses the work of {count(each.lost, 'Pod')}")
    if each.preempted:
        pods = f"{each.preempted:,} of the {count(each.ready, 'Ready Pod')} that it has left"
        risk = "can go down" if each.down else "can lose its majority" if each.majority_lost else "is at risk"
        return f"{risk}: other replacements may preempt {pods}"
    if harm.no_ready_pod:
        return "goes down: no Ready Pod is left"
    if clause := harm_clause(harm):
        return clause
    if not each.ready and (clause := stand_in_clause(harm)):
        return clause
    return f"keeps {each.ready:,} of {count(each.ready + each.ready_lost, 'Ready Pod')}"


def _load_text(each: Casualty) -> str:
    if not (each.has_autoscaler and each.ready and each.ready_lost):
        return ""
    if (load := each.load) is None:
        return (
            "It is unknown whether its load fits on them, as its HPA has no reading that can be shared out."
        )
    metric = load.metric
    figures = f"{metric.label} goes from {metric.show(load.now)} to about {metric.show(load.after)}"
    figures += " of the request" if metric.target_type == "Utilization" else " a Pod"
    verdict = "fits" if load.fits else "does not fit"
    return f"Its load {verdict} on them: {figures}, and the target is {metric.show(metric.target)}."


def _place_text(each: Casualty) -> str:
    new, why = each.homeless, ""
    if new and new.refusal:
        why = refusal_text(new.refusal)
    elif new and new.landing is Landing.PENDING:
        why = obstacles_text(new.obstacles)
    texts = []
    if each.pending:
        pods = count(each.pending, "Pod finds", "Pods find")
        texts.append(f"{'Up to ' if each.doubt else ''}{pods} no new place" + (f" ({why})." if why else "."))
    if each.doubt:
        texts.append(f"It is unknown whether all are replaced: {doubt_text(each.doubt, each.lost)}.")
    return " ".join(texts)


def _recovery_text(each: Casualty, grace: float) -> str:
    if each.workload == CONTROL_PLANE_ETCD:
        return CONTROL_PLANE_STOPS
    if each.awaits_control_plane:
        return "Nothing is replaced until the control plane is back."
    if each.never_evicted:
        return f"Its lost {plural(each.lost, 'Pod comes', 'Pods come')} back only with the node."
    if each.awaits_deletion:
        return "Nothing is replaced until the node is back, or you delete the node or force-delete the Pod."
    if each.unready_lost and not (each.harm.runs_once or each.pending):
        return "A lost Pod is not Ready even now, so its replacement may not become Ready either."
    seconds = each.recovery(grace)
    if seconds is None:
        return ""
    who = plural(each.lost, "Its replacement is", "The replacements are")
    return f"{who} Ready after about {span(seconds)}."


def casualty_text(each: Casualty, grace: float) -> str:
    parts = [
        f"{_left_text(each)}.",
        *map(gap_text, each.harm.role_gaps),
        "It is then below its budget." if _breaks_budget(each) and not each.down else "",
        _load_text(each),
        _place_text(each),
        _recovery_text(each, grace),
    ]
    return " ".join(filter(None, parts))


def _is_unscathed(each: Casualty) -> bool:
    overloaded = each.has_autoscaler and not (each.load and each.load.fits)
    if each.harm.minority or _breaks_budget(each) or each.harm.role_gaps:
        return False
    return not (
        each.down or each.pending or each.preempted or each.doubt or each.awaits_deletion or overloaded
    )


def _case_lines(case: OutageCase, grace: float, width: int, brief: bool) -> list[Text]:
    troubled = case.unread or not all(map(_is_unscathed, case.casualties))
    mark, tone = ("✗", BAD) if case.is_harmful else ("!", WARN) if troubled else ("✓", GOOD)
    lines = wrapped(case_text(case), width, f"bold {tone}", f"{mark} ")
    shown = [each for each in case.casualties if not (brief and _is_unscathed(each))]
    for each in shown:
        sign, style = ("✗", BAD) if each.is_harmed else ("·", "") if _is_unscathed(each) else ("!", WARN)
        text = line((each.workload.full_name, f"bold {style}"), f" {casualty_text(each, grace)}")
        lines += wrapped(text, width, "", f"  {sign} ")
    others = []
    if spared := len(case.casualties) - len(shown):
        others.append(f"{count(spared, 'workload')} {plural(spared, 'loses', 'lose')} Pods, but not all.")
    if case.unowned:
        names = listing(f"{pod.namespace}/{pod.name}" for pod in case.unowned)
        others.append(f"No controller will replace {names}.")
    if case.preempted:
        others.append(
            f"Replacements may preempt {listing(f'{p.namespace}/{p.name}' for p in case.preempted)}."
        )
    return lines + notes(others, width, "", "  · ")


def _method_text(grace: float) -> str:
    return (
        "No budget helps, as nothing is evicted. Requests still go to the lost Pods for about "
        f"{span(grace)}, until Kubernetes notices that the node is gone. Recovery takes that long, plus "
        "the Pods' toleration (usually 5 min), plus the time that they took to become Ready. "
        "Not checked: the control plane beyond etcd's majority, the network, "
        "and how long a volume takes to detach."
    )


def outage_lines(cases: Sequence[OutageCase], grace: float, width: int) -> list[Text]:
    ordered = sorted(cases, key=lambda case: not case.is_harmful)
    lines = [row for case in ordered for row in (*_case_lines(case, grace, width, len(cases) > 5), Text())]
    return lines + wrapped(_method_text(grace), width, FAINT)


def _casualty_document(each: Casualty, grace: float) -> Document:
    return {
        "namespace": each.workload.namespace,
        "kind": each.workload.kind,
        "name": each.workload.name,
        "lost": each.lost,
        "ready": each.ready,
        "pending": each.pending,
        "preempted": each.preempted,
        "down": each.down,
        "majority_lost": each.majority_lost,
        "below_budget": each.harm.below_budget,
        "failover": any(gap.service and gap.is_failover for gap in each.harm.role_gaps),
        "unknown": each.doubt and doubt_text(each.doubt, each.lost),
        "load_fits": each.load and each.load.fits,
        "awaits_deletion": each.awaits_deletion,
        "recovery_seconds": each.recovery(grace),
        "text": f"{each.workload.full_name} {casualty_text(each, grace)}",
    }


def outage_document(cases: Sequence[OutageCase], grace: float) -> Document:
    return {
        "cases": [
            {
                "lost": case.lost,
                "label": case.label,
                "headline": case_text(case),
                "complete": case.unread is None,
                "workloads": [_casualty_document(each, grace) for each in case.casualties],
                "unowned": [f"{pod.namespace}/{pod.name}" for pod in case.unowned],
                "preempted": [f"{pod.namespace}/{pod.name}" for pod in case.preempted],
            }
            for case in cases
        ],
        "method": _method_text(grace),
    }
