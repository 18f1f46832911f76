"""Words what a watch has seen: its verdict, the changes, the incidents and the state of each workload."""

from cockpit.analysis.watch import outcome
from cockpit.model.history import HPA_MANAGER
from cockpit.model.text import agreeing, clock, count, listing, plural, span
from cockpit.model.watch import (
    BlindSpell,
    BlockedDrain,
    ChangeKind,
    Incident,
    IncidentKind,
    SeenChange,
    Standing,
    Watch,
    WatchEnding,
    WatchScope,
    WorkloadState,
)
from cockpit.present.words.access import unread_text
from cockpit.present.words.rollout import stuck_text
from cockpit.present.words.sentences import sentence, sentences

HELD_UP = "the cockpit itself was suspended, or got no time to run"
FELL_BEHIND = "the API server's updates had fallen behind the cluster"
NO_NODES = "The nodes were not watched, as you may not list them, so no cordon or node failure shows here."
_MOST_NAMED = 3

_CHANGES = {
    ChangeKind.CREATED: "{subject} was created with {after}",
    ChangeKind.TEMPLATE: "{subject} was changed from {before} to {after}",
    ChangeKind.RESUMED: "the rollout of {subject} was resumed",
    ChangeKind.REPLICAS: "{subject} was scaled from {before} to {after}",
    ChangeKind.DELETED: "{subject} was deleted",
    ChangeKind.SELECTOR: "the selector of {subject} was changed to {after}",
    ChangeKind.SERVICE_DELETED: "{subject} was deleted",
    ChangeKind.PRIMARY: "{subject} failed over from {before} to {after}",
    ChangeKind.POD_EVICTED: "{subject} was evicted from {before}",
    ChangeKind.POD_DELETED: "{subject} was deleted",
    ChangeKind.POD_UNREADY: "{subject} stopped being Ready",
    ChangeKind.CORDONED: "{subject} was cordoned",
    ChangeKind.DRAINED: "a drain began on {subject}",
    ChangeKind.UNCORDONED: "{subject} was uncordoned",
    ChangeKind.NODE_DOWN: "{subject} stopped being Ready",
    ChangeKind.NODE_UP: "{subject} became Ready",
    ChangeKind.NODE_RESTARTED: "{subject} restarted",
    ChangeKind.NODE_DELETED: "{subject} was deleted",
}
_LACKS = {
    IncidentKind.DOWN: "no Ready Pod",
    IncidentKind.NO_MAJORITY: "no majority",
    IncidentKind.NO_ENDPOINT: "no endpoint",
}


def scope_text(scope: WatchScope) -> str:
    where = f"namespace {scope.namespace}" if scope.namespace else "all namespaces"
    if scope.selector:
        return f"{scope.selector} in {where}"
    return f"{listing(scope.targets)} in {where}" if scope.targets else where


def seconds_text(seconds: float) -> str:
    return span(seconds) if seconds >= 1 else "under 1 s"


def change_text(change: SeenChange) -> str:
    pattern = _CHANGES[change.kind]
    if change.kind is ChangeKind.TEMPLATE and change.before == change.after:
        pattern = "the Pod template of {subject} was changed"
    text = pattern.format(
        subject=change.subject.full_name, before=change.before, after=change.after or "nothing"
    )
    if change.kind is ChangeKind.DRAINED and change.writer:  # Kubernetes does not say who evicts a Pod.
        return f"{text}, which {change.writer} had cordoned"
    writer = (
        "its HPA" if change.writer == HPA_MANAGER and change.kind is ChangeKind.REPLICAS else change.writer
    )
    return f"{text} by {writer}" if writer else text


def harm_text(incident: Incident) -> str:
    if incident.kind is IncidentKind.REQUESTS_LOST:
        return f"{incident.subject.name} lost {count(incident.lost, 'request')}"
    name, lack = incident.subject.full_name, _LACKS[incident.kind]
    if incident.ended is None:
        return f"{name} has {lack}"
    return f"{name} had {lack} for {seconds_text(incident.ended - incident.began)}"


def incident_text(incident: Incident) -> str:
    cause = f", after {change_text(incident.followed)}" if incident.followed else ""
    return f"{harm_text(incident)}{cause}"


def blind_text(spell: BlindSpell) -> str:
    when = f"From {clock(spell.began)} " + (f"to {clock(spell.ended)}" if spell.ended else "on")
    what = f"{spell.address} was not probed" if spell.address else "the cluster could not be seen"
    return f"{when}, {what}: {spell.reason.rstrip('.')}. What happened then is unknown."


def blocked_text(blocked: BlockedDrain) -> str:
    verb = "is" if blocked.ended is None else "was"
    budgets = f"the {plural(len(blocked.budgets), 'budget')} {listing(blocked.budgets, None)}"
    start = f"A drain of {blocked.node} {verb} blocked by {budgets} of {blocked.workload.full_name}"
    cure = f"To let it through, {blocked.fix}" if blocked.fix and blocked.ended is None else ""
    return " ".join(filter(None, [sentences([start, blocked.reason]), cure]))


def standing_text(state: WorkloadState) -> str:
    """Says what the workload is doing, as a clause that follows its name."""
    missing = max(0, state.wanted - state.ready)
    text = {
        Standing.STUCK: "is stuck",
        Standing.SHORT: f"lacks {count(missing, 'Ready Pod')}"
        if missing
        else "has Pods that are not available yet",
        Standing.ROLLING: f"is rolling out {state.images}",
        Standing.SCALING: f"is scaling to {state.wanted:,}",
        Standing.HELD: "has a rollout that waits to be resumed or promoted, or for its Pods to be deleted",
        Standing.SETTLED: "has all its Pods",
        Standing.DELETED: "was deleted",
    }[state.standing]
    return f"{text}: {stuck_text(state.cause)}" if state.cause else text


def state_text(state: WorkloadState) -> str:
    return f"{state.workload.full_name} {standing_text(state)}"


def detail_text(state: WorkloadState) -> str:
    if state.pod:
        return f"Pod {state.pod}: {state.detail}" if state.detail else f"The failing Pod is {state.pod}."
    return state.detail


def command_text(watch: Watch) -> str:
    if watch.command_ended is None:
        return "The command was interrupted" if watch.ending else "The command is running"
    if watch.exit_code is None:
        return "The command was killed"
    return (
        f"The command failed with exit code {watch.exit_code}" if watch.exit_code else "The command succeeded"
    )


def harm_clauses(watch: Watch) -> list[str]:
    return [
        *(
            f"{e.workload.full_name} had no Ready Pod for {seconds_text(e.down_seconds)}"
            for e in outcome.went_down(watch)
        ),
        *(
            f"{e.workload.full_name} had no majority for {seconds_text(e.minority_seconds)}"
            for e in outcome.lost_majority(watch)
        ),
        *(
            f"{e.workload.full_name} had no endpoint for {seconds_text(e.down_seconds)}"
            for e in outcome.emptied_services(watch)
        ),
        *(
            f"{loss.service} lost {loss.counts.lost:,} of {count(loss.counts.requests, 'request')}"
            for loss in outcome.failing_addresses(watch)
        ),
    ]


def _doubt_clauses(watch: Watch) -> list[str]:
    found = [unread_text(unread) for unread in watch.unread]
    if any(not spell.address for spell in watch.blind_spells):
        found.append("for a time the cluster could not be seen")
    unprobed = dict.fromkeys(spell.address for spell in watch.blind_spells if spell.address)
    found += [f"for a time {address} was not probed" for address in unprobed]
    found += [
        f"too few requests to {loss.service} were counted" for loss in outcome.unmeasured_addresses(watch)
    ]
    if watch.has_command and watch.found_no_workload:
        where = scope_text(watch.scope)
        found.append(
            f"no workload was found {'for' if watch.scope.selector or watch.scope.targets else 'in'} {where}"
        )
    if watch.has_command and watch.ending is WatchEnding.INTERRUPTED:
        found.append("the watch was interrupted before the change had settled")
    elif watch.has_command and watch.ending:
        found += map(state_text, outcome.unfinished(watch))
        if watch.ending is WatchEnding.TIMED_OUT and not outcome.unfinished(watch):
            found.append("the workloads had not settled when the time ran out")
    return found


def headline(watch: Watch) -> str:
    return sentences([watch.guard.headline if watch.guard else "", _harm_headline(watch)])


def _harm_headline(watch: Watch) -> str:
    """Names all that went wrong, the worst first."""
    harms, stuck = harm_clauses(watch), [state_text(each) for each in outcome.stuck_rollouts(watch)]
    clauses = [f"Harm was done: {harms[0]}", *harms[1:_MOST_NAMED]] if harms else []
    if len(harms) > _MOST_NAMED:
        clauses.append(f"The report has {count(len(harms) - _MOST_NAMED, 'more harm')}")
    clauses += stuck[:_MOST_NAMED]
    if len(stuck) > _MOST_NAMED:
        clauses.append(count(len(stuck) - _MOST_NAMED, "more rollout is stuck", "more rollouts are stuck"))
    if outcome.command_failed(watch):
        clauses.append(command_text(watch))
    if doubts := _doubt_clauses(watch):
        start = "More may have happened" if clauses else "Whether harm was done is unknown"
        clauses.append(f"{start}: {listing(doubts, _MOST_NAMED)}")
    if clauses:
        return sentences(clauses)
    if watch.ending is None:
        return "No workload has gone down so far."
    services = (
        f". {left_empty_text(watch)}" if watch.left_empty else ", and no Service was left without an endpoint"
    )
    return sentence(f"No workload went down{services}{_lost_clause(watch)}")


def left_empty_text(watch: Watch) -> str:
    names = listing((ref.path for ref in watch.left_empty), _MOST_NAMED)
    number = len(watch.left_empty)
    return f"{plural(number, 'Service')} {names} {plural(number, 'is', 'are')} left with no endpoint"


def _lost_clause(watch: Watch) -> str:
    if not watch.losses:
        return ""
    lost, sent = (
        sum(each.counts.lost for each in watch.losses),
        sum(each.counts.requests for each in watch.losses),
    )
    return f". {lost:,} of {count(sent, 'request')} {agreeing(lost, sent, 'was', 'were')} lost"
