"""A drain's plan and its end."""

from collections import Counter
from collections.abc import Sequence

from cockpit.analysis.disruption import Landing
from cockpit.analysis.drain import DrainFlag, DrainPlan, DrainWarning, Harm, PodPlan, Verdict
from cockpit.analysis.eviction import Basis
from cockpit.model.history import Eviction, EvictionState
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
from cockpit.present.words.placement import obstacles_text

_FLAG_REASONS = {
    DrainFlag.DELETE_EMPTYDIR_DATA: "its emptyDir data would be lost",
    DrainFlag.FORCE: "it has no controller, so nothing would replace it",
}


def verdict_counts(plan: DrainPlan) -> str:
    tally = Counter(planned.verdict for planned in plan.pods)
    return ", ".join(f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict]) or "no Pods"


def reason_text(planned: PodPlan) -> str:
    parts, outlook = [_basis_text(planned)], planned.outlook
    if outlook and outlook.opens and not outlook.stale:
        parts.append("waiting helps, as other Pods become Ready")
    elif outlook and not outlook.opens and outlook.unreplaced:
        parts.append(f"waiting will not help: no Ready Pod will replace {listing(outlook.unreplaced)}")
    elif outlook and not outlook.opens:
        parts.append("waiting will not help: the budget will not open by itself")
    if planned.stays_terminating:
        parts.append("it stays Terminating while its node is down")
    if planned.server_refusal:
        parts.append(f"but the server's dry run refuses: {planned.server_refusal}")
    return "; ".join(parts)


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
            return f"budget {budgets[0].name} failed to sync ({budgets[0].failure}); waiting will not help"
        case Basis.BUDGET_STALE:
            return (
                f"budget {budgets[0].name} ({rule_text(budgets[0])}) has a stale status until its next sync"
            )
        case Basis.BUDGET_ALLOWS | Basis.BUDGET_SPENT:
            return f"{sums[0]}, {planned.taken} taken by this drain" if planned.taken else sums[0]


def fix_text(planned: PodPlan) -> str:
    if planned.missing_flags:
        return f"add {' and '.join(planned.missing_flags)}"
    if planned.basis is Basis.BUDGETS_OVERLAP:
        return "delete or narrow all but one of them"
    if planned.basis is Basis.BUDGET_FAILED:
        return f"use {SYNC_ADVICE}"
    if planned.outlook is None or planned.outlook.opens:
        return ""
    if planned.outlook.loosening:
        return loosening_text(planned.outlook.loosening)
    return f"let unready Pods go: {allow_unhealthy(planned.budgets[0])}"


def fit_text(planned: PodPlan) -> str:
    if (new := planned.replacement) is None:
        return ""
    match new.landing:
        case Landing.PLACED:
            return f"replacement fits on {new.node}"
        case Landing.PENDING:
            return f"replacement stays Pending ({obstacles_text(new.obstacles)})"
        case Landing.NO_OWNER:
            return "nothing will replace it"
        case Landing.AWAITS_NODE:
            return "no replacement until its node is back or deleted"


def warning_texts(plan: DrainPlan) -> tuple[str, ...]:
    gaps = (
        f"Partial sight: {unread_text(what)}, so this plan may miss Pods or budgets" for what in plan.unread
    )
    return (*gaps, *map(_warning_text, plan.warnings))


def _warning_text(warning: DrainWarning) -> str:
    name = warning.workload.full_name
    match warning.harm:
        case Harm.NO_READY_POD:
            return f"{name} loses all its Ready Pods ({warning.pods}) until replacements start"
        case Harm.REPLACEMENTS_PENDING:
            return f"{name} is left with {count(warning.pods, 'replacement')} Pending"
        case Harm.ALL_ON_ONE_NODE:
            return f"{name} ends with all {warning.pods} Pods on one node, {warning.node}"


def not_checked(plan: DrainPlan) -> list[str]:
    gaps = ["the server's dry run (you may not create pods/eviction)"] if plan.dry_run_forbidden else []
    features = {
        name for planned in plan.pods if planned.fits is not None for name in planned.pod.spec.unmodelled
    }
    always = ("preemption", "node autoscaling", "the scheduler's scoring")
    return [*gaps, *map(unread_text, plan.unread), *sorted(features), *always]


def drained_text(node: str, pods: int) -> str:
    return f"{node} drained of {count(pods, 'Pod')}; it stays cordoned"


def not_drained_text(node: str, left: Sequence[Eviction]) -> str:
    first = min(left, key=lambda eviction: (eviction.state is not EvictionState.FAILED, not eviction.detail))
    text = (
        f"{count(len(left), 'Pod')} did not leave, and {node} stays cordoned. {first.pod} is {first.state}."
    )
    return f"{text} {first.detail}".strip()
