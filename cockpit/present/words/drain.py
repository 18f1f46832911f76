"""A drain's plan and its end."""

from collections import Counter
from collections.abc import Sequence

from cockpit.analysis.cures import Cure
from cockpit.analysis.drain import Answer, DrainPlan
from cockpit.analysis.drain_run import DrainFlag, PodPlan, Verdict
from cockpit.analysis.eviction import Basis, Outlook
from cockpit.analysis.harms import DrainWarning, Harm
from cockpit.analysis.owners import Landing, NewPod
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.pod import Pod
from cockpit.model.text import count, listing
from cockpit.present.words.access import unread_text
from cockpit.present.words.budgets import (
    SYNC_ADVICE,
    allow_unhealthy,
    derivation,
    loosening_text,
    rule_text,
    the_sum,
)
from cockpit.present.words.replacements import refusal_text

_JOB_FINALIZER = "batch.kubernetes.io/job-tracking"  # every Job's Pod has it, and loses it at once

_FLAG_REASONS = {
    DrainFlag.DELETE_EMPTYDIR_DATA: "its emptyDir data would be lost",
    DrainFlag.FORCE: "it has no controller, so nothing would replace it",
}


def verdict_counts(plan: DrainPlan) -> str:
    tally = Counter(planned.verdict for planned in plan.pods)
    return ", ".join(f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict]) or "no Pods"


def headline(plan: DrainPlan) -> str:
    return " ".join(filter(None, [_answer_text(plan), *_replacement_sentences(plan)]))


def _answer_text(plan: DrainPlan) -> str:
    match plan.answer:
        case Answer.BLOCKED:
            staying = sum(p.verdict is Verdict.BLOCKED or p.stays_terminating for p in plan.pods)
            return f"Blocked: {count(staying, 'Pod')} cannot leave {plan.node}."
        case Answer.OUTAGE:
            harmed = [w.workload for w in plan.warnings if w.harm in (Harm.NO_READY_POD, Harm.JOB_FAILS)]
            return (
                f"Outage: this drain takes down {listing(f'{ref.namespace}/{ref.name}' for ref in harmed)}."
            )
        case Answer.UNKNOWN if plan.blind_spots:
            return f"Unknown: {unread_text(plan.blind_spots[0])}."
        case Answer.UNKNOWN if plan.evictions_in_doubt:
            return "Unknown: admission may refuse an eviction, and you may not send a dry run of one."
        case Answer.UNKNOWN:
            doubtful = listing(planned.pod.name for planned in plan.pods if planned.in_doubt)
            return f"Unknown: the plan cannot tell how it ends for {doubtful}."
        case Answer.OK:
            return f"{plan.node} can be drained."


def _replacement_sentences(plan: DrainPlan) -> list[str]:
    fits = [planned.fits for planned in plan.pods if planned.is_replaced]
    unreplaced = sum(planned.replacement is not None and not planned.is_replaced for planned in plan.pods)
    victims = {victim.uid for planned in plan.pods for victim in planned.victims}
    sentences = []
    if plan.fewest_unstarted > fits.count(False):
        sentences.append(
            f"At least {count(plan.fewest_unstarted, 'replacement')} of {len(fits)} will not start;"
            " which depends on the order in which they are scheduled."
        )
    elif False in fits:
        sentences.append(f"{count(fits.count(False), 'replacement')} of {len(fits)} will not start.")
    if None in fits and plan.fewest_unstarted <= fits.count(False):
        sentences.append(f"For {count(fits.count(None), 'replacement')} of {len(fits)}, the fit is unknown.")
    if fits and plan.fits and not plan.blocked:
        sentences.append("Every replacement fits.")
    if any(planned.victims_vary for planned in plan.pods):
        sentences.append("Other Pods may be preempted to make room; which ones is not certain.")
    elif victims:
        sentences.append(f"{count(len(victims), 'other Pod')} will be preempted to make room.")
    if unreplaced:
        sentences.append(f"{count(unreplaced, 'Pod')} will not be replaced.")
    return sentences


def _outlook_text(outlook: Outlook) -> str:
    if outlook.job_must_end:
        return "it can leave once its Job has finished with it; how long that takes is unknown"
    if outlook.contested:
        return "whether waiting helps is unknown: the replacements compete for room"
    if outlook.depends_on:
        return f"waiting helps only if {listing(new.like.name for new in outlook.depends_on)} is replaced"
    if outlook.opens:
        return "" if outlook.stale else "waiting helps, as other Pods become Ready"
    if outlook.unreplaced:
        names = listing(new.like.name for new in outlook.unreplaced)
        return f"waiting will not help: no Ready Pod will replace {names}"
    return "waiting will not help: the budget will not open by itself"


def finalizer_text(pod: Pod) -> str:
    names = [name for name in pod.finalizers if name != _JOB_FINALIZER]
    return f"its record stays until the finalizer {listing(names)} is removed" if names else ""


def reason_text(planned: PodPlan) -> str:
    parts, pod = [_basis_text(planned)], planned.pod
    if planned.outlook:
        parts.append(_outlook_text(planned.outlook))
    if planned.verdict is not Verdict.SKIP:
        parts.append(finalizer_text(pod))
    if pod.keep_mark and planned.verdict is not Verdict.SKIP:
        parts.append(f"it is marked {pod.keep_mark}, which a node autoscaler honours and a drain does not")
    if planned.stays_terminating:
        parts.append("it stays Terminating while its node is down")
    if planned.server_refusal:
        parts.append(f"but the server's dry run refuses: {planned.server_refusal}")
    return "; ".join(filter(None, parts))


def _basis_text(planned: PodPlan) -> str:
    pod, budgets = planned.pod, planned.budgets
    sums = [f"budget {budget.name} ({derivation(budget)}): {the_sum(budget)}" for budget in budgets]
    match planned.basis:
        case Basis.DAEMON_SET:
            assert pod.owner
            return f"DaemonSet {pod.owner.name} would put it straight back"
        case Basis.MIRROR:
            return "a mirror Pod: the kubelet runs it from a file"
        case Basis.NEEDS_FLAG:
            return "; ".join([*(f"{_FLAG_REASONS[flag]} ({flag})" for flag in planned.missing_flags), *sums])
        case Basis.HELD_BY_FINALIZER:
            return "it was deleted, and is still there long after its grace period"
        case Basis.NOT_RUNNING:
            text = f"{'already terminating' if pod.terminating else pod.phase}, so no budget applies"
            return f"{text} ({listing(budget.name for budget in budgets)})" if budgets else text
        case Basis.NO_BUDGET:
            return "no budget covers it"
        case Basis.BUDGETS_UNREAD:
            return "its budgets could not be read"
        case Basis.BUDGETS_OVERLAP:
            names = " and ".join(f"{budget.name} ({rule_text(budget)})" for budget in budgets)
            return f"budgets {names} overlap: the server answers 500, and waiting cannot help"
        case Basis.ALWAYS_ALLOW:
            return f"not Ready, and the policy is AlwaysAllow; {sums[0]}"
        case Basis.MET_WITHOUT_IT:
            return f"not Ready, and its budget is met without it; {sums[0]}"
        case Basis.BUDGET_FAILED:
            text = f"budget {budgets[0].name} failed to sync ({budgets[0].failure})"
            return text if planned.outlook else f"{text}; waiting will not help"
        case Basis.BUDGET_STALE:
            return (
                f"budget {budgets[0].name} ({rule_text(budgets[0])}) has a stale status until its next sync"
            )
        case Basis.BUDGET_ALLOWS | Basis.BUDGET_SPENT:
            return f"{sums[0]}, {planned.taken} taken by this drain" if planned.taken else sums[0]


def fix_text(plan: DrainPlan, planned: PodPlan) -> str:
    if planned.missing_flags:
        return f"add {' and '.join(planned.missing_flags)}"
    if planned.basis is Basis.BUDGETS_OVERLAP:
        return "delete or narrow all but one of them"
    if planned.basis is Basis.BUDGET_FAILED:
        return f"use {SYNC_ADVICE}"
    if planned.basis is Basis.HELD_BY_FINALIZER:
        return f"find out why the controller behind {listing(planned.pod.finalizers)} does not let it go"
    cure = plan.cure(planned)
    return _cure_text(planned, cure) if cure else ""


def _cure_text(planned: PodPlan, cure: Cure) -> str:
    if cure.uncordon:
        return f"uncordon {' and '.join(cure.uncordon)}, which makes room"
    if cure.loosening is None:
        return f"let unready Pods go: {allow_unhealthy(planned.budgets[0])}"
    last = loosening_text(cure.loosening, cure.under_hpa)
    first = _lack_text(cure.lacking) if cure.lacking and cure.loosening.replicas is None else ""
    return f"{first}; {last}" if first else last


def _lack_text(new: NewPod) -> str:
    if new.refusal:
        return f"first let new Pods be created ({refusal_text(new.refusal)})"
    if new.landing in (Landing.PENDING, Landing.AWAITS_SIBLING):
        return f"first make room for the replacement of {new.like.name}, on a new node or by freeing another"
    return ""


def warning_texts(plan: DrainPlan) -> tuple[str, ...]:
    gaps = [
        f"Partial sight: {unread_text(w)}, so this plan may miss Pods or budgets" for w in plan.blind_spots
    ]
    texts = [*gaps, *map(_warning_text, plan.warnings)]
    if plan.node_autoscaler and plan.node_keep_mark:
        texts.append(
            f"{plan.node} is marked {plan.node_keep_mark}, which asks {plan.node_autoscaler} to keep it"
        )
    elif plan.node_autoscaler:
        texts.append(f"{plan.node_autoscaler} may remove {plan.node} once it is cordoned or empty")
    return tuple(texts)


def _warning_text(warning: DrainWarning) -> str:
    name = warning.workload.full_name
    match warning.harm:
        case Harm.JOB_FAILS:
            return f"{name} fails for good, and its other Pods are stopped"
        case Harm.NO_READY_POD:
            end = ", and no replacement can start" if warning.for_good else " until replacements start"
            return f"{name} loses all its Ready Pods ({warning.pods}){end}"
        case Harm.REPLACEMENTS_PENDING:
            return f"{name} is left with {count(warning.pods, 'replacement')} Pending"
        case Harm.REPLACEMENTS_NOT_CREATED:
            return f"{name} is left {count(warning.pods, 'Pod')} short, as no replacement is created"
        case Harm.ALL_ON_ONE_NODE:
            text = f"{name} ends with all {warning.pods} Pods on one node"
            return f"{text}, {warning.node}" if warning.node else text


def not_checked(plan: DrainPlan) -> list[str]:
    gaps = ["the server's dry run (you may not create pods/eviction)"] if plan.dry_run_forbidden else []
    if plan.unasked_templates:
        gaps.append("the server's dry run of each new Pod")
    return [*gaps, *map(unread_text, plan.unread), "whether a replacement that is placed becomes Ready"]


def drained_text(node: str, evictions: Sequence[Eviction]) -> str:
    text = f"{node} drained of {count(len(evictions), 'Pod')}; it stays cordoned"
    held = [eviction for eviction in evictions if eviction.detail]
    return f"{text}. {listing(e.pod for e in held)}: {held[0].detail}" if held else text


def came_back_text(node: str, pods: Sequence[Pod]) -> str:
    names = listing(f"{pod.namespace}/{pod.name}" for pod in pods)
    return f"{node} is not empty: {names} landed on it in spite of the cordon. It stays cordoned."


def not_drained_text(node: str, left: Sequence[Eviction]) -> str:
    first = min(left, key=lambda eviction: (eviction.state is not EvictionState.FAILED, not eviction.detail))
    text = (
        f"{count(len(left), 'Pod')} did not leave, and {node} stays cordoned. {first.pod} is {first.state}."
    )
    return f"{text} {first.detail}".strip()
