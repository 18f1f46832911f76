"""A drain's plan. Reasons are clauses: JSON joins them, and the screen makes a sentence of each."""

from collections.abc import Iterable, Sequence

from cockpit.analysis.disruption.cures import Cure
from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.drain_warnings import DrainWarning, Harm
from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import DrainFlag, PodPlan, Verdict
from cockpit.analysis.disruption.services import RoleGap
from cockpit.analysis.eviction import HELD_BY_WINDOW, Basis, Outlook
from cockpit.analysis.owners import Landing, NewPod
from cockpit.kinds import workload_ref
from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.text import count, listing, plural, span
from cockpit.present.words import operators
from cockpit.present.words.access import if_they_exist_text, unread_text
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


def headline(plan: DrainPlan) -> str:
    return f"{answer_text(plan)} {consequences_text(plan)}".strip()


def answer_text(plan: DrainPlan) -> str:
    match plan.answer:
        case Answer.BLOCKED:
            staying = sum(p.cannot_leave for p in plan.pods)
            return f"Blocked: {count(staying, 'Pod')} cannot leave {plan.node}."
        case Answer.OUTAGE:
            return f"Outage: this drain takes down {listing(down.workload.path for down in plan.down)}."
        case Answer.UNKNOWN if plan.blind_spots:
            return f"Unknown: {unread_text(plan.blind_spots[0])}."
        case Answer.UNKNOWN if plan.evictions_in_doubt:
            return "Unknown: an admission rule may refuse an eviction, and none could be tried as a dry run."
        case Answer.UNKNOWN if plan.is_otherwise_ok:
            return f"Unknown: {plan.node} can be drained {if_they_exist_text(plan.unseen)}."
        case Answer.UNKNOWN if plan.role_gaps and all(p.fits_if_needs_exist for p in plan.pods if p.in_doubt):
            return f"Unknown: {role_gap_headline(plan.role_gaps)}."
        case Answer.UNKNOWN:
            doubtful = count(sum(planned.in_doubt for planned in plan.pods), "Pod")
            return f"Unknown: the plan cannot tell how the drain ends for {doubtful}."
        case Answer.OK:
            return f"{plan.node} can be drained."


def consequences_text(plan: DrainPlan) -> str:
    flags = sorted({flag for planned in plan.pods for flag in planned.missing_flags})
    sentences = [f"Without {listing(flags)} the drain does not start."] if flags else []
    sentences += _fit_sentences(plan)
    if plan.first:
        sentences.append(
            f"This plan does not hold for kubectl drain, as it needs an order: {order_text(plan.first)}."
        )
    if any(planned.victims_vary for planned in plan.pods):
        sentences.append("Other Pods may be preempted to make room; which ones is not certain.")
    elif victims := {victim.uid for planned in plan.pods for victim in planned.victims}:
        sentences.append(f"{count(len(victims), 'other Pod')} will be preempted to make room.")
    if plan.bystanders:
        names = listing(f"{pod.namespace}/{pod.name}" for pod in plan.bystanders)
        sentences.append(f"Another Pod that waits for a node may preempt {names}.")
    if unreplaced := sum(p.replacement is not None and not p.is_replaced for p in plan.pods):
        sentences.append(f"{count(unreplaced, 'Pod')} will not be replaced.")
    return " ".join(sentences)


def order_text(first: Sequence[Pod]) -> str:
    names = listing((f"{pod.namespace}/{pod.name}" for pod in first), None)
    return f"{names} {plural(len(first), 'is evicted first', 'are evicted first, one by one')}"


def _fit_sentences(plan: DrainPlan) -> list[str]:
    fits = [planned.fits for planned in plan.pods if planned.is_replaced]
    unfit, unsure = fits.count(False), fits.count(None)

    def share(number: int) -> str:
        if number < len(fits):
            return f"{number:,} of {len(fits):,} replacements"
        return plural(number, "the replacement", f"the {number:,} replacements")

    if plan.fewest_unstarted > unfit:
        return [
            f"At least {share(plan.fewest_unstarted)} will not start;"
            " the order in which they are scheduled decides which."
        ]
    sentences = [f"{share(unfit).capitalize()} will not start."] if unfit else []
    if unsure:
        sentences.append(f"It is unknown whether {share(unsure)} will start.")
    if fits and plan.fits and not plan.blocked:
        sentences.append("Every replacement fits.")
    return sentences


def reason_text(planned: PodPlan) -> str:
    return "; ".join([*reason_clauses(planned), *working_texts(planned)])


def reason_clauses(planned: PodPlan, pods: int = 1) -> list[str]:
    """Speaks of that many Pods that fare alike. The clauses name no budget, so workloads can share them."""
    clauses, pod = _basis_clauses(planned, pods), planned.pod
    if planned.outlook and not _says_it_all(planned.basis, planned.outlook):
        clauses.append(_outlook_text(planned.outlook))
    if planned.verdict is not Verdict.SKIP:
        clauses.append(finalizer_text(pod))
    if pod.keep_mark and planned.verdict is not Verdict.SKIP:
        clauses.append(f"a drain ignores the mark {pod.keep_mark}, which only a node autoscaler honours")
    if planned.stays_terminating:
        clauses.append(f"the node is down, so {plural(pods, 'it stays', 'they stay')} Terminating")
    if planned.mover:
        clauses.append(operators.mover_text(planned.mover))
    elif planned.server_refusal:
        clauses.append(f"but the API server refuses a dry run of the eviction: {planned.server_refusal}")
    return list(filter(None, clauses))


def _says_it_all(basis: Basis, outlook: Outlook) -> bool:
    return basis is Basis.RUNS_ONCE or (basis in HELD_BY_WINDOW and outlook.certain)


def _basis_clauses(planned: PodPlan, pods: int) -> list[str]:
    it, its, it_is = (
        plural(pods, "it", "them"),
        plural(pods, "its", "their"),
        plural(pods, "it is", "they are"),
    )
    match planned.basis:
        case Basis.DAEMON_SET:
            return [f"a drain leaves {it} running, as a DaemonSet would put {it} straight back"]
        case Basis.MIRROR:
            return [f"a drain leaves {it} running, as the kubelet runs {it} from a file (a mirror Pod)"]
        case Basis.NEEDS_FLAG:
            losses = {
                DrainFlag.DELETE_EMPTYDIR_DATA: f"{its} emptyDir data would be lost",
                DrainFlag.FORCE: f"no controller would replace {it}",
            }
            return [f"{losses[flag]}, so the drain needs {flag}" for flag in planned.missing_flags]
        case Basis.HELD_BY_FINALIZER:
            return [f"{it_is} still Terminating, long after the grace period"]
        case Basis.NOT_RUNNING:
            state = "Terminating already" if planned.pod.terminating else f"in phase {planned.pod.phase}"
            return [f"{it_is} {state}, so no budget applies"]
        case Basis.NO_BUDGET:
            return [f"no budget covers {it}"]
        case Basis.BUDGETS_UNREAD:
            return [f"it is unknown whether a budget covers {it}, as the budgets could not be read"]
        case Basis.BUDGETS_OVERLAP:
            return [
                f"{its} budgets overlap, and the API server evicts no Pod that has more than one (error 500)",
                "waiting will not help",
            ]
        case Basis.ALWAYS_ALLOW:
            return [f"{it_is} not Ready, and {its} budget always lets such Pods go (AlwaysAllow)"]
        case Basis.MET_WITHOUT_IT:
            return [f"{it_is} not Ready, and {its} budget is met without {it}"]
        case Basis.BUDGET_FAILED:
            failed = f"{its} budget failed to sync, so it allows no eviction ({planned.budgets[0].failure})"
            return [failed] if planned.outlook else [failed, "waiting will not help"]
        case Basis.BUDGET_STALE:
            return [f"{its} budget has just changed, and allows no eviction while its status is stale"]
        case Basis.BUDGET_ALLOWS:
            return [f"{its} budget lets {it} go"]
        case Basis.BUDGET_SPENT if planned.taken:
            return [f"{its} budget lets {count(planned.taken, 'other Pod')} go first, and no more for now"]
        case Basis.BUDGET_SPENT:
            return [f"{its} budget allows no eviction now"]
        case Basis.LAST_READY_POD:
            return [f"{it_is} the last Ready Pod of {its} workload, and waits until another is Ready"]
        case Basis.NEEDED_FOR_MAJORITY:
            return [f"{its} workload needs {it} for a majority until another member is Ready again"]
        case Basis.LAST_ENDPOINT:
            return [f"a Service has no endpoint without {it} until another Pod is Ready"]
        case Basis.PRIMARY_GOES_LAST:
            return [f"{it_is} the primary, so the replicas move first"]
        case Basis.PACE:
            return [f"{its} workload may lose only so many Pods at a time, so other Pods go first"]
        case Basis.RUNS_ONCE:
            return [
                f"an eviction could lose {its} work, so the window waits for {it} to finish",
                "nobody knows how long that takes",
            ]


def _outlook_text(outlook: Outlook) -> str:
    if outlook.webhook:
        return (
            f"the webhook {outlook.webhook} must admit the eviction, "
            "which fails if that webhook's last Ready Pod has left first"
        )
    if outlook.keeper:
        return (operators.keeper_text if outlook.opens else operators.no_successor_text)(outlook.keeper)
    if outlook.job_must_end:
        return "a Pod can leave once its Job has finished with it, and nobody knows how long that takes"
    if outlook.awaits_start:
        return "waiting helps only if a Pod that is still starting becomes Ready"
    if outlook.contested:
        return "it is unknown whether waiting helps, as the replacements compete for room"
    if outlook.depends_on:
        return f"waiting helps only if {_old_names(outlook.depends_on)} can be replaced"
    if outlook.opens:
        return "" if outlook.stale else "waiting helps: the budget opens as other Pods become Ready"
    if outlook.unreplaced:
        return f"waiting will not help: no Ready Pod will replace {_old_names(outlook.unreplaced)}"
    if outlook.settled and outlook.settled.healthy < outlook.settled.expected:
        return "waiting will not help: too few of the budget's Pods will become Ready"
    return "waiting will not help: the budget allows none even with every Pod Ready"


def _old_names(replacements: Sequence[NewPod]) -> str:
    return listing(new.like.name for new in replacements)


def finalizer_text(pod: Pod) -> str:
    names = [name for name in pod.finalizers if name != _JOB_FINALIZER]
    if not names:
        return ""
    return (
        f"the Pod object stays until the {plural(len(names), 'finalizer')} {listing(names)} "
        f"{plural(len(names), 'is', 'are')} removed"
    )


def working_texts(planned: PodPlan) -> list[str]:
    """Gives the arithmetic of each of the Pod's budgets."""
    return list(map(_working_text, planned.budgets))


def _working_text(budget: Budget) -> str:
    if budget.stale or budget.failure:  # its status holds no numbers to go by
        return f"budget {budget.name}: {rule_text(budget)}"
    return f"budget {budget.name}: {the_sum(budget)} ({derivation(budget)})"


def fix_text(plan: DrainPlan, planned: PodPlan) -> str:
    if planned.missing_flags:
        return f"add {listing(planned.missing_flags)}"
    if planned.basis is Basis.BUDGETS_OVERLAP:
        return overlap_fix(planned.budgets)
    if planned.basis is Basis.BUDGET_FAILED:
        return f"use {SYNC_ADVICE}"
    if planned.basis is Basis.HELD_BY_FINALIZER:
        return f"find out why the controller behind {listing(planned.pod.finalizers)} does not let it go"
    if planned.outlook and planned.outlook.keeper and not planned.outlook.opens:
        return operators.successor_advice(planned.outlook.keeper)
    if planned.stays_terminating:
        return "bring the node back, or delete the Node object if the machine is gone for good"
    if plan.order_on_offer and planned.is_contested:
        return f"add {DrainFlag.ORDERED}, so that {order_text(plan.order_on_offer)}"
    cure = plan.cure(planned)
    return _cure_text(planned, cure, plan.flags) if cure else ""


def overlap_fix(budgets: Sequence[Budget]) -> str:
    return f"delete or narrow all but one of the budgets {listing((b.name for b in budgets), None)}"


def _cure_text(planned: PodPlan, cure: Cure, flags: Sequence[str]) -> str:
    if cure.uncordon:
        return f"uncordon {listing(cure.uncordon, None)}, which makes room"
    if cure.guards_majority:
        return (
            "first give the set a Ready member on another node. Do not loosen the budget, "
            "as it keeps the set from losing its majority"
        )
    if cure.loosening is None:
        return f"let Pods that are not Ready go: {allow_unhealthy(planned.budgets[0], flags)}"
    last = loosening_text(cure.loosening, flags, cure.under_hpa)
    first = _lack_text(cure.lacking) if cure.lacking and cure.loosening.replicas is None else ""
    return f"{first}; {last}" if first else last


def _lack_text(new: NewPod) -> str:
    if new.refusal and new.landing is Landing.CANNOT_START:
        return f"first let new Pods start ({refusal_text(new.refusal)})"
    if new.refusal:
        return f"first let new Pods be created ({refusal_text(new.refusal)})"
    if new.landing in (Landing.PENDING, Landing.AWAITS_SIBLING):
        return f"first make room for the replacement of {new.like.name}, on a new node or by freeing another"
    return ""


def warning_texts(plan: DrainPlan) -> tuple[str, ...]:
    harms = (f"{warning.workload.full_name} {harm_text(warning)}" for warning in plan.warnings)
    return (*gap_texts(plan), *harms, *caution_texts(plan))


def caution_texts(plan: DrainPlan) -> list[str]:
    role_gaps = (role_gap_text(gap).removesuffix(".") for gap in plan.role_gaps)
    graces = (text.removesuffix(".") for text in long_grace_texts(plan.pods, plan.timeout))
    return [*role_gaps, *graces, *autoscaler_texts(plan)]


def role_gap_headline(gaps: Sequence[RoleGap]) -> str:
    names = listing(dict.fromkeys(gap.workload.path for gap in gaps))
    if not any(gap.service for gap in gaps):
        return f"a Service may select only the Pod of {names} that leaves, and the Services could not be read"
    if any(gap.is_failover for gap in gaps):
        return f"the primary of {names} must fail over, which always interrupts its Service"
    return f"a Service of {names} has no endpoint while its only replica moves"


def role_gap_text(gap: RoleGap) -> str:
    who, service = gap.workload.full_name, f"Service {gap.workload.namespace}/{gap.service}"
    if not gap.service:
        return (
            f"A Pod of {who} has a label that its siblings lack. "
            "The Services could not be read, so it is unknown whether one of them needs that Pod."
        )
    if gap.is_failover:
        return (
            f"{who} has a failover: {service} has no endpoint until something promotes another member. "
            "No drain can avoid that gap."
        )
    return f"{service} selects only replicas of {who}, and has no endpoint until the last one is back."


def long_grace_texts(plans: Iterable[PodPlan], timeout: float) -> list[str]:
    texts = []
    for planned in plans:
        pod, is_evicted = planned.pod, planned.verdict is not Verdict.SKIP and not planned.must_finish
        if is_evicted and pod.active and 0 < timeout <= pod.spec.grace:
            ref = workload_ref(pod)
            texts.append(
                f"{ref.full_name if ref else f'Pod {pod.namespace}/{pod.name}'} has a grace period of "
                f"{span(pod.spec.grace)}, so stopping it may outlast the --timeout of {span(timeout)}."
            )
    return list(dict.fromkeys(texts))


def gap_texts(plan: DrainPlan) -> list[str]:
    return [f"This plan may miss Pods or budgets, as {unread_text(gap)}" for gap in plan.blind_spots]


def autoscaler_texts(plan: DrainPlan) -> list[str]:
    if not plan.node_autoscaler:
        return []
    if plan.node_keep_mark:
        return [f"{plan.node} is marked {plan.node_keep_mark}, which asks {plan.node_autoscaler} to keep it"]
    return [f"{plan.node_autoscaler} may remove {plan.node} once it is cordoned or empty"]


def harm_text(warning: DrainWarning) -> str:
    """Gives the rest of a sentence that begins with the workload's name."""
    pods = warning.pods
    match warning.harm:
        case Harm.JOB_FAILS:
            return "fails for good, and its other Pods are stopped"
        case Harm.JOB_MAY_FAIL:
            return "may fail for good, as losing a Pod can use up its retries"
        case Harm.WORK_IS_LOST:
            return "loses the work of a Pod that runs once, and may not start it again"
        case Harm.NO_MAJORITY:
            return "falls below a majority of its members"
        case Harm.NO_ENDPOINT:
            return f"leaves Service {warning.service} with no endpoint, as it selects none of the other Pods"
        case Harm.NO_READY_POD:
            lost = plural(pods, "its only Ready Pod", f"all its {pods:,} Ready Pods")
            end = "no replacement can start" if warning.for_good else "is down until a replacement is Ready"
            return f"loses {lost}, and {end}"
        case Harm.REPLACEMENTS_PENDING:
            return f"is left with {count(pods, 'replacement')} Pending"
        case Harm.REPLACEMENTS_NOT_CREATED:
            return f"is left {count(pods, 'Pod')} short, as no replacement is created"
        case Harm.ALL_ON_ONE_NODE:
            text = f"ends with all its {pods:,} Pods on one node"
            return f"{text}, {warning.node}" if warning.node else text


def not_checked(plan: DrainPlan) -> list[str]:
    gaps = []
    if plan.dry_run_forbidden:
        gaps.append(
            "whether the API server accepts each eviction "
            "(that takes a dry run on the cluster, with the right to create pods/eviction)"
        )
    if plan.unasked_templates:
        gaps.append("whether the API server accepts each new Pod")
    return [*gaps, *map(unread_text, plan.unread), "whether a replacement that gets a node becomes Ready"]


def maintain_hint(command: str) -> str:
    return f"To keep each workload's last Ready Pod, and wait for the replacements: {command}"
