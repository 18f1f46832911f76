"""What becomes of evicted Pods' replacements."""

from collections.abc import Sequence

from cockpit.analysis.admission import Refusal, Rule
from cockpit.analysis.disruption.pod_plan import PodPlan
from cockpit.analysis.owners import Landing, NewPod
from cockpit.analysis.rollout import trouble
from cockpit.decode.saved.messages import LEFT_OUT
from cockpit.model.history import StuckCause
from cockpit.model.quantity import show
from cockpit.model.text import listing, plural
from cockpit.present.words.access import if_they_exist_text
from cockpit.present.words.doubts import doubt_text
from cockpit.present.words.placement import obstacles_text


def fit_text(planned: PodPlan) -> str:
    return "; ".join(fit_clauses([planned]))


def fit_clauses(alike: Sequence[PodPlan]) -> list[str]:
    """Speaks of Pods whose replacements fare the same, but for their nodes and their victims."""
    news = [planned.replacement for planned in alike if planned.replacement]
    if not news:
        return []
    it = plural(len(news), "it", "they")
    clauses = [_landing_text(news)]
    if unseen := [kind for new in news if new.fits for kind in new.unseen]:
        clauses.append(f"{it} {plural(len(news), 'starts', 'start')} only {if_they_exist_text(unseen)}")
    if crashing := [new.like.name for new in news if new.fits and _is_crash_looping(new)]:
        keeps = plural(len(crashing), "keeps", "keep")
        clauses.append(f"{listing(crashing)} {keeps} crashing, so the plan does not count on a Ready Pod")
    if victims := [victim for planned in alike for victim in planned.victims]:
        names = listing(dict.fromkeys(f"{victim.namespace}/{victim.name}" for victim in victims), 5)
        if any(planned.victims_vary for planned in alike):
            clauses.append(f"to make room, {it} may preempt any of {names}")
        else:
            clauses.append(f"to make room, {it} {plural(len(news), 'preempts', 'preempt')} {names}")
    if any(victim.spec.anti_affinity for victim in victims):
        clauses.append("a preempted Pod has anti-affinity, so the scheduler may take 5 minutes to try again")
    if any(planned.may_return for planned in alike):
        clauses.append(f"the cordon does not apply, so {it} may land back on {alike[0].pod.node}")
    return clauses


def _is_crash_looping(new: NewPod) -> bool:
    stuck = trouble(new.like, now=0)
    return stuck is not None and stuck.cause is StuckCause.CRASH_LOOP


def _landing_text(news: Sequence[NewPod]) -> str:
    new, pods = news[0], len(news)
    it, its = plural(pods, "it", "them"), plural(pods, "its", "their")
    replacement = plural(pods, "its replacement", "their replacements")
    stays_pending = f"{replacement} {plural(pods, 'stays', 'stay')} Pending"
    match new.landing:
        case Landing.PLACED:
            nodes = listing(sorted({each.node for each in news}))
            return f"{replacement} {plural(pods, 'fits', 'fit')} on {nodes}"
        case Landing.PENDING:
            why = obstacles_text(new.obstacles)
            return f"{stays_pending}, as no node takes {it}" + (f" ({why})" if why else "")
        case Landing.GATED:
            assert new.made
            return f"{stays_pending} until the scheduling gate {listing(new.made.spec.gates)} is removed"
        case Landing.REFUSED:
            assert new.refusal
            return f"no replacement is created: {refusal_text(new.refusal)}"
        case Landing.CANNOT_START:
            assert new.refusal
            return f"{replacement} cannot start: {refusal_text(new.refusal)}"
        case Landing.JOB_FAILS:
            return f"nothing replaces {it}: an eviction counts as a failure, and {its} Job allows no more"
        case Landing.NO_OWNER:
            return f"nothing will replace {it}"
        case Landing.AWAITS_NODE:
            return f"nothing replaces {it} until {its} node is back or deleted"
        case Landing.AWAITS_SIBLING:
            return f"nothing replaces {it} until {new.sibling} is Ready, and that Pod stays Pending"
        case Landing.UNKNOWN:
            assert new.doubt
            today = f" (as of now, {obstacles_text(new.obstacles)})" if new.obstacles else ""
            starts = plural(pods, "starts", "start")
            return f"it is unknown whether {replacement} {starts}: {doubt_text(new.doubt, pods)}{today}"


def refusal_text(refusal: Refusal) -> str:
    name, resource = refusal.name, refusal.resource
    match refusal.rule:
        case Rule.DRY_RUN:
            return f"the API server refuses a dry run of it ({name})"
        case Rule.NO_PRIORITY_CLASS:
            return f"its PriorityClass {name} does not exist"
        case Rule.MISSING_OBJECT:
            return f"the Pod template names the {resource} {name or LEFT_OUT}, which does not exist"
        case Rule.WEBHOOK_IS_SILENT:
            return f"the webhook {name} must admit it, and Service {resource} has no Ready Pod by then"
        case Rule.NEEDS_ITS_OWN_WEBHOOK:
            return (
                f"the webhook {name} must admit its own Pods, and Service {resource} has no Ready Pod "
                "by then, which is a deadlock"
            )
        case Rule.LIMIT_RANGE:
            return f"its {resource} request or limit is outside LimitRange {name}"
        case Rule.QUOTA_NEEDS_VALUE:
            return f"quota {name} counts {resource}, which the Pod template does not set"
        case Rule.QUOTA_EXCEEDED:
            total, allowed = (show(n, resource.rpartition(".")[2]) for n in (refusal.total, refusal.allowed))
            return f"it would bring {resource} to {total}, and quota {name} allows {allowed}"
