"""Says what a running window waits for, and why."""

from typing import assert_never

from cockpit.analysis.disruption.harm import Fall
from cockpit.analysis.disruption.operator_health import Unhealthy
from cockpit.analysis.window import obstacles
from cockpit.analysis.window.consent import PlanDoubt, Uncertain, subject_of
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import Shortfall
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.model.availability import Availability
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.text import clock, count, listing, plural, span
from cockpit.model.window import BALANCER_SECONDS, Awaited, GateState, RecentLoss
from cockpit.present.words import window as plan_words
from cockpit.present.words.drain import role_gap_text
from cockpit.present.words.operators import unhealthy_text, unseen_health_text
from cockpit.present.words.pace import at_once_text, overload_text
from cockpit.present.words.sentences import sentence

_AWAITED = {
    Awaited.CHECK: "the cluster to be safe for {nodes}",
    Awaited.EXTRA_REPLICA: "the extra replicas to be Ready",
    Awaited.EVICTIONS: "the Pods to leave {nodes}",
    Awaited.REPLACEMENTS: "the replacements to be Ready",
    Awaited.COMMAND: "the command for {nodes}",
    Awaited.OPERATOR: "your work on {nodes}",
    Awaited.NODE: "{nodes} to be back",
    Awaited.DAEMON_SETS: "the DaemonSets on {nodes}",
    Awaited.PENDING_PODS: "the Pods that were Pending to be Ready",
    Awaited.NEW_NODE: "a new node to make room for the Pods of {nodes}",
    Awaited.LOAD_BALANCERS: "the load balancers to drop {nodes}",
    Awaited.BRAKES: "the trouble in the cluster to clear",
    Awaited.GATE_COMMANDS: "your gate commands to pass for {nodes}",
    Awaited.RESTART: "a sign that {nodes} has restarted",
    Awaited.REBALANCE: "the Pods that are being spread from {nodes}",
    Awaited.OPERATOR_HEALTH: "the operators to say that they are healthy",
}
_DOUBTS = {
    Uncertain.UNREAD: "The cluster's {subject} cannot be read.",
    Uncertain.ADMISSION: "An admission rule may refuse an eviction, and none could be tried as a dry run.",
    Uncertain.PLACEMENT: "Whether {subject} can be emptied safely depends on where the scheduler puts Pods.",
    Uncertain.IMAGE: "The replacements of {subject} run another image, and may not become Ready.",
    Uncertain.PREEMPTION: "To make room, the scheduler may preempt a Pod of {subject}.",
    Uncertain.NODE: "{subject} is not Ready, and the window stops unless the work revives it.",
    Uncertain.REVERT: "A GitOps agent may take the extra replica of {subject} away.",
    Uncertain.PACE: "{subject} would lack more Pods than it can usually spare, until the node is back.",
    Uncertain.MAJORITY: "{subject} has no majority of Ready members, and would lose one more.",
    Uncertain.RESIDENT: "{subject} names an object that is missing, so its Pod may not start again.",
    Uncertain.OPERATOR: "The cockpit cannot see whether the operator of {subject} calls it healthy.",
    Uncertain.STEP: "The plan cannot tell whether the window gets past {subject}.",
}
_NEEDED = {
    Fall.LAST_READY_POD: "It is its workload's last Ready Pod",
    Fall.MAJORITY: "Its workload would lose its majority without it",
    Fall.LAST_ENDPOINT: "It is the last Ready Pod behind Service {service}",
}
_EVICTION_STATES = {
    EvictionState.FAILED: "could not be evicted",
    EvictionState.WAITING: "stays for now",
    EvictionState.EVICTING: "is about to be evicted",
    EvictionState.TERMINATING: "is terminating",
    EvictionState.GONE: "has left",
}
_MOST_REASONS = 12
_RESUMING_AGREES = "If you resume, you agree to these doubts, and to no others."


def awaited_text(gate: GateState) -> str:
    return _AWAITED[gate.awaited].format(nodes=listing(gate.nodes))


def timed_out_text(gate: GateState, timeout: float) -> str:
    return f"it waited {span(timeout)} for {awaited_text(gate)}. {' '.join(gate.reasons[:3])}"


def still_unseen_text(gate: GateState, timeout: float, unseen: list[Unhealthy]) -> str:
    """Names every operator that cannot be asked, because whoever resumes agrees to go on without it."""
    reasons = " ".join(map(unseen_health_text, unseen))
    return f"it waited {span(timeout)} for {awaited_text(gate)}. {reasons} {_RESUMING_AGREES}"


def worse_text(nodes: tuple[str, ...], found: list[obstacles.Obstacle]) -> str:
    """Names every obstacle, because whoever resumes agrees to the doubts among them."""
    text = f"the cluster has changed for the worse, so it does not go on with {listing(nodes)}. "
    text += " ".join(dict.fromkeys(map(obstacle_text, found)))
    if any(isinstance(each, obstacles.NewDoubt) for each in found):
        text += f" {_RESUMING_AGREES}"
    return text


def reason_texts(found: list[obstacles.Obstacle]) -> tuple[str, ...]:
    texts = list(dict.fromkeys(map(obstacle_text, found)))
    if len(texts) > _MOST_REASONS:
        shown = _MOST_REASONS - 1
        return (*texts[:shown], f"There are {len(texts) - shown:,} more reasons.")
    return tuple(texts)


def obstacle_text(obstacle: obstacles.Obstacle) -> str:
    match obstacle:
        case obstacles.ClusterOutOfReach(error):
            return sentence(f"the data is stale, so nothing is done: {error}")
        case obstacles.StepRefused(check):
            return _refusal_text(check)
        case obstacles.NewDoubt(doubt, check):
            return _doubt_text(doubt, check.steps[0])
        case obstacles.UnlistedSurge(workload):
            return f"{workload.full_name} now needs an extra replica, which the plan did not list."
        case obstacles.OtherNodeFell(node):
            return f"{node} was Ready when the window began, and is not now."
        case obstacles.PodStays(eviction):
            return _eviction_text(eviction)
        case obstacles.ReplacementsUnseen():
            return "The Pods have left, and the window waits to see where their replacements go."
        case obstacles.CannotBeSpared(down):
            return f"{_NEEDED[down.fall].format(service=down.service)}, so it stays until another is Ready."
        case obstacles.SpareHasFailed(sibling):
            return f"It stays because its sibling {sibling} has just stopped being Ready."
        case obstacles.AwaitsSibling():
            return _pace_text(obstacle)
        case obstacles.PrimaryGoesLast():
            return "It is the primary, so it stays until the replicas on this node have moved."
        case obstacles.WorkMustEnd():
            return "It runs once, and an eviction could lose its work, so it stays until it has finished."
        case obstacles.NoEndpoint(service):
            return f"{service.full_name} has no endpoint, because no member has become the primary yet."
        case Unhealthy(is_unread=True):
            return unseen_health_text(obstacle)
        case Unhealthy():
            return unhealthy_text(obstacle)
        case Shortfall():
            return _shortfall_text(obstacle)
        case obstacles.StillInBalancers(nodes):
            return f"The load balancers get {span(BALANCER_SECONDS)} to stop sending to {listing(nodes)}."
        case obstacles.StillHarmed(seen):
            return _harm_text(seen)
        case obstacles.RolloutIsStuck(workload, stuck):
            # The time that a Pod has waited is left out, or the log would repeat this each second.
            cause = f"{stuck.pod.name} is not Ready ({stuck.pod.status})" if stuck.pod else stuck.message
            return sentence(
                f"The rollout of {workload.full_name} has got stuck since the window began: {cause}"
            )
        case obstacles.ServiceIsFailing(service, loss, limit):
            return sentence(failing_text(service, loss, limit))
        case obstacles.GateCommandRuns(node, number):
            return f"Gate command {number} is still running for {node}."
        case obstacles.GateCommandFails(node, number, code):
            ending = "was killed" if code is None else f"exited with {code}"
            return f"Gate command {number} {ending} for {node}."
        case obstacles.NoRestartYet(node):
            return f"{node} has no new boot ID, and its kubelet has not restarted."
        case obstacles.WatchingForRestart(node, until):
            return (
                f"The command has ended, but {node} may be about to restart, so it stays cordoned until "
                f"{clock(until)}. To skip this wait, use --expect nothing."
            )
        case obstacles.CommandRuns(node, log):
            return f"The command is running for {node}, and its output goes to {log}."
        case obstacles.WorkIsYours(nodes):
            verb = plural(len(nodes), "is", "are")
            return f"{listing(nodes, None)} {verb} cordoned and empty. Do your work now."
        case obstacles.NodeNotBack(node):
            return f"{node} is not Ready."
        case obstacles.KubeletSilent(node):
            return f"{node} shows as Ready, but its kubelet has not been heard from since the work ended."
        case obstacles.HeartbeatUnread(node, until):
            return (
                f"{node} shows as Ready, but you may not read its Lease. "
                f"The window waits until {clock(until)}, "
                "by when Kubernetes would have noticed a silent kubelet."
            )
        case obstacles.EndpointUnread(service):
            return f"You may not list Services, so it is unknown whether {service.full_name} has a primary."
        case obstacles.ResidentNotBack(workload, node):
            return f"{workload.full_name} is not Ready on {node}."
        case _:
            assert_never(obstacle)


def _refusal_text(check: WindowPlan) -> str:
    (step,) = check.steps
    falls = [plan_words.down_text(check, step, down) for down in step.down if not down.allowed]
    return " ".join([*plan_words.blocked_texts(check, step), *falls]) or plan_words.answer_text(check)


def _doubt_text(doubt: PlanDoubt, step: StepPlan) -> str:
    if doubt.about in (Uncertain.EVICTION, Uncertain.REPLACEMENT):  # The plan's own words give the cause.
        pods = tuple(planned for planned in step.doubtful if subject_of(planned.pod) == doubt.subject)
        return " ".join(plan_words.doubt_texts(StepPlan(step.nodes, pods)))
    if doubt.about is Uncertain.NEEDS:
        return plan_words.unseen_needs_text(step)
    if doubt.about is Uncertain.ROLE_GAP:
        gaps = (gap for gap in step.role_gaps if gap.workload.full_name == doubt.subject)
        return " ".join(map(role_gap_text, gaps))
    if doubt.about is Uncertain.LOAD:
        return " ".join(overload_text(s) for s in step.overloaded if s.group.full_name == doubt.subject)
    return _DOUBTS[doubt.about].format(subject=doubt.subject)


def failing_text(service: str, loss: RecentLoss, limit: float) -> str:
    return (
        f"{service} is failing: it lost {loss.lost:,} of its last {count(loss.requests, 'request')}, "
        f"and the limit is {100 * limit:g}%"
    )


def _harm_text(seen: Availability) -> str:
    if seen.is_service:
        return f"{seen.workload.full_name} has lost its last endpoint since the window began."
    if seen.is_down:
        return f"{seen.workload.full_name} has gone down since the window began, and has no Ready Pod."
    return f"{seen.workload.full_name} has lost its majority since the window began."


def _pace_text(wait: obstacles.AwaitsSibling) -> str:
    rule, sibling = f"{wait.group.full_name} loses {at_once_text(wait.limit)}", wait.sibling
    if sibling is None:
        return f"{rule}, and the replacement of the last one has not been created yet."
    if sibling.ready:
        return f"{rule}, and {sibling.name} has not yet been Ready for its minReadySeconds."
    return f"{rule}, and {sibling.name} is not Ready yet."


def _eviction_text(eviction: Eviction) -> str:
    parts = (f"{eviction.pod} {_EVICTION_STATES[eviction.state]}.", eviction.detail, eviction.fix)
    return " ".join(filter(None, parts))


def _shortfall_text(lack: Shortfall) -> str:
    text, pod = f"{lack.workload.full_name} has {lack.ready:,} of {count(lack.wanted, 'Pod')} Ready", lack.pod
    if pod is None:
        return f"{text}, and no other has been created."
    state = "not Ready yet" if pod.status == "Running" else pod.status
    return sentence(f"{text}: {pod.name} is {state}" + (f" ({pod.message})" if pod.message else ""))
