"""What becomes of an evicted Pod's replacement."""

from cockpit.analysis.admission import Refusal, Rule
from cockpit.analysis.doubts import Cause, Doubt
from cockpit.analysis.drain_run import PodPlan
from cockpit.analysis.owners import Landing, NewPod
from cockpit.model.quantity import show
from cockpit.model.text import listing
from cockpit.present.words.access import unread_text
from cockpit.present.words.placement import obstacles_text


def fit_text(planned: PodPlan) -> str:
    if planned.replacement is None:
        return ""
    parts = [_landing_text(planned.replacement)]
    if planned.victims:
        names = listing((f"{victim.namespace}/{victim.name}" for victim in planned.victims), 5)
        parts.append(f"it may preempt any of {names}" if planned.victims_vary else f"it preempts {names}")
    if any(victim.spec.anti_affinity for victim in planned.victims):
        parts.append("as a victim has anti-affinity, the scheduler may take 5 minutes to try it again")
    if planned.may_return:
        parts.append(f"the cordon does not keep it out, so it may land back on {planned.pod.node}")
    return "; ".join(parts)


def _landing_text(new: NewPod) -> str:
    match new.landing:
        case Landing.PLACED:
            return f"replacement fits on {new.node}"
        case Landing.PENDING:
            return f"replacement stays Pending ({obstacles_text(new.obstacles)})"
        case Landing.GATED:
            assert new.made
            gates = listing(new.made.spec.gates)
            return f"replacement stays Pending until its scheduling gate {gates} is removed"
        case Landing.REFUSED:
            assert new.refusal
            return f"replacement is never created: {refusal_text(new.refusal)}"
        case Landing.JOB_FAILS:
            return "no replacement: the eviction counts as a failure, and its Job allows no more"
        case Landing.NO_OWNER:
            return "nothing will replace it"
        case Landing.AWAITS_NODE:
            return "no replacement until its node is back or deleted"
        case Landing.AWAITS_SIBLING:
            return f"no replacement until {new.sibling} is Ready, and that one stays Pending"
        case Landing.UNKNOWN:
            assert new.doubt
            today = f" (today {obstacles_text(new.obstacles)})" if new.obstacles else ""
            return f"unknown whether it is replaced: {_doubt_text(new.doubt)}{today}"


def refusal_text(refusal: Refusal) -> str:
    name, resource = refusal.name, refusal.resource
    match refusal.rule:
        case Rule.DRY_RUN:
            return f"the server refuses a dry run of it ({name})"
        case Rule.NO_PRIORITY_CLASS:
            return f"its PriorityClass {name} does not exist"
        case Rule.LIMIT_RANGE:
            return f"its {resource} request or limit is outside LimitRange {name}"
        case Rule.QUOTA_NEEDS_VALUE:
            return f"quota {name} counts {resource}, which its template does not set"
        case Rule.QUOTA_EXCEEDED:
            total, allowed = (show(n, resource.rpartition(".")[2]) for n in (refusal.total, refusal.allowed))
            return f"it would bring {resource} to {total}, and quota {name} allows {allowed}"


def _doubt_text(doubt: Doubt) -> str:
    name = doubt.name
    match doubt.cause:
        case Cause.UNREAD:
            assert doubt.unread
            return unread_text(doubt.unread)
        case Cause.UNKNOWN_OWNER:
            return f"the cockpit does not know what this {name} does when a Pod is evicted"
        case Cause.FINALIZER:
            return f"its name is free only once the finalizer {name} is removed"
        case Cause.EXIT_CODE:
            return "whether its Job fails depends on its exit code"
        case Cause.FAILURES_OF_INDEX:
            return "its index may have used up its Job's backoffLimitPerIndex"
        case Cause.ADMISSION:
            return f"{name} judges new Pods, and no dry run of one could be sent"
        case Cause.SIBLING_NOT_READY:
            return f"its StatefulSet first waits for {name}, which is not Ready"
        case Cause.OTHER_SCHEDULER:
            return f"the scheduler {name} places it, by rules of its own"
        case Cause.RESOURCE_CLAIMS:
            return "it has resource claims, and the cockpit does not read devices"
        case Cause.NEW_VOLUME:
            return "it needs a volume that is not bound yet"
        case Cause.SHARED_VOLUME:
            return f"another Pod uses the claim {name}, which attaches to one node at a time"
        case Cause.NODE_IS_DOWN:
            return f"it tolerates {name} being down, and may be sent there"
        case Cause.NEW_NODE:
            return f"no node has room, but {name} is present, so a new node is probably added"
        case Cause.CONTESTED:
            return "that depends on which Pod is scheduled first, and where"
