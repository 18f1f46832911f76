"""A watch's report: what the change cost, and which change each harm followed."""

from collections import defaultdict

from cockpit.model.availability import Availability
from cockpit.model.text import count, listing, span, utc
from cockpit.model.watch import MOST_KEPT, ChangeKind, NodeAbsence, Watch
from cockpit.present.report.outline import Section
from cockpit.present.words import watch as words
from cockpit.present.words.loss import failures_text, loss_text
from cockpit.present.words.sentences import capital, sentence

_MOST_CHANGES_SHOWN = 40


def watch_title(watch: Watch) -> str:
    return f"Watch of {words.scope_text(watch.scope)} on {watch.context}"


def watch_period(watch: Watch, now: float) -> str:
    end = watch.ended or now
    return f"{utc(watch.began)} to {utc(end)}, for {span(end - watch.began)}"


def watch_sections(watch: Watch, now: float) -> list[Section]:
    """A section that has nothing to say is left out."""
    now = watch.ended or now
    sections = [
        Section("Outcome", _outcome(watch)),
        Section("Guard", [watch.guard.text] if watch.guard and watch.guard.text else []),
        Section("Harm", table=_incident_table(watch, now)),
        Section("Blocked drains", [words.blocked_text(each) for each in watch.blocked_drains]),
        _workloads(watch),
        _services(watch),
        Section("Nodes", [] if watch.sees_nodes else [words.NO_NODES], _node_table(watch, now)),
        _changes(watch),
    ]
    return [section for section in sections if section.sentences or section.table]


def _moment(watch: Watch, at: float) -> str:
    """The date is given only where it is not the one on which the watch began."""
    text = utc(at)
    return text[11:19] if text[:10] == utc(watch.began)[:10] else f"{text[:10]} {text[11:19]}"


def _seconds(seconds: float) -> str:
    return f"{seconds:,.1f}" if seconds else "0"


def _outcome(watch: Watch) -> list[str]:
    texts = [words.headline(watch)]
    if watch.exit_code == 0:
        idle = "" if watch.changes else ", but it changed no watched workload and no node"
        texts.append(f"The command succeeded{idle}.")
    texts += map(words.blind_text, watch.blind_spells)
    for state in sorted(watch.states, key=lambda each: each.workload.path):
        if state.is_at_rest:
            continue
        text = sentence(words.state_text(state))
        if text in texts[0]:  # The headline has said it, so only the detail is new.
            text = f"{state.workload.full_name}:" if words.detail_text(state) else ""
        if state.was_troubled_before:
            text += " That was so before the watch began."
        texts.append(f"{text} {words.detail_text(state)}".strip())
    return list(filter(None, texts))


def _incident_table(watch: Watch, now: float) -> list[list[str]]:
    rows = [
        [
            _moment(watch, each.began),
            words.harm_text(each) + ("" if each.ended else f", for {span(now - each.began)} so far"),
            capital(words.change_text(each.followed)) if each.followed else "No change that was seen",
        ]
        for each in sorted(watch.incidents, key=lambda each: each.began)
    ]
    return [["Began, UTC", "What happened", "It followed"], *rows] if rows else []


def fewest_ready(seen: Availability) -> int:
    """The observer's own figure leaves out a deletion or a scale to zero, as that is no harm."""
    return min(seen.fewest_ready, seen.ready)


def _workloads(watch: Watch) -> Section:
    touched = {state.workload for state in watch.states if not state.was_troubled_before}
    shown = [
        each for each in watch.workloads if each.workload in touched or fewest_ready(each) < each.ready_before
    ]
    shown.sort(key=lambda each: (-each.down_seconds, -each.minority_seconds, each.workload.path))
    rows = [
        [
            each.workload.full_name,
            f"{each.ready_before:,}",
            f"{fewest_ready(each):,}",
            _seconds(each.down_seconds),
        ]
        for each in shown
    ]
    table = [["Workload", "Ready before", "Fewest Ready", "Seconds down"], *rows] if rows else []
    others = len(watch.workloads) - len(shown)
    noun = "other workload" if rows else "workload"
    texts = [f"{count(others, noun)} never had fewer Ready Pods than at the start."] if others else []
    return Section("Workloads", texts if watch.workloads else ["No watched workload had a Ready Pod."], table)


def _services(watch: Watch) -> Section:
    failovers = [change.subject for change in watch.changes if change.kind is ChangeKind.PRIMARY]
    shown = [each for each in watch.services if each.went_down or each.workload in failovers]
    rows = [
        [
            each.workload.path,
            _seconds(each.down_seconds),
            f"{failovers.count(each.workload):,}" if each.selects_primary else "-",
        ]
        for each in shown
    ]
    others = sum(fewest_ready(each) > 0 for each in watch.services)
    noun = "other Service" if len(watch.services) > others else "Service"
    texts = [f"{count(others, noun)} always had an endpoint."] if others else []
    if watch.left_empty:
        why = "That is no harm if a Service is new, or if its workload was deleted or scaled to zero"
        texts.append(f"{words.left_empty_text(watch)}. {why}.")
    for loss in watch.losses:
        text = f"Requests lost by {loss.service}: {loss_text(loss.counts)}."
        if loss.counts.lost:
            text += f" Of those, {failures_text(loss.counts)}."
        if loss.uncounted:
            text += f" {count(loss.uncounted, 'more request was', 'more requests were')} not counted."
        if loss.path:
            text += f" Only the path {loss.path} was tried."
        texts.append(text)
    texts += [
        f"About the prober: {text}" for text in dict.fromkeys(each.proves for each in watch.losses) if text
    ]
    if not watch.losses:
        texts.append("This report counts no requests. For that, run cockpit watch with --probe.")
    return Section(
        "Services", texts, [["Service", "Seconds with no endpoint", "Failovers"], *rows] if rows else []
    )


def absences_by_node(watch: Watch) -> dict[str, list[NodeAbsence]]:
    found = defaultdict(list)
    for absence in watch.absences:
        found[absence.node].append(absence)
    return found


def seconds_out(absences: list[NodeAbsence], now: float) -> float:
    return sum((each.ended or now) - each.began for each in absences)


def _node_table(watch: Watch, now: float) -> list[list[str]]:
    def remarks(absences: list[NodeAbsence]) -> str:
        writers = dict.fromkeys(each.writer for each in absences if each.writer)
        said = {
            "was out already": absences[0].was_out_before,
            f"was cordoned by {listing(writers)}": bool(writers),
            "was not Ready": any(each.went_down for each in absences),
            "restarted": any(each.restarted for each in absences),
            "was deleted": any(each.deleted for each in absences),
            "is still out": absences[-1].ended is None,
        }
        true = [text for text, applies in said.items() if applies]
        return f"It {listing(true, None)}." if true else "It was cordoned."

    rows = [
        [
            node,
            _moment(watch, absences[0].began),
            words.seconds_text(seconds_out(absences, now)),
            remarks(absences),
        ]
        for node, absences in absences_by_node(watch).items()
    ]
    return [["Node", "Began, UTC", "Time out", "Why"], *rows] if rows else []


def _changes(watch: Watch) -> Section:
    shown = watch.changes[-_MOST_CHANGES_SHOWN:]
    rows = [[_moment(watch, each.at), capital(words.change_text(each))] for each in shown]
    texts = []
    if len(shown) < len(watch.changes):
        texts.append(f"These are the last {len(shown)} changes. The JSON has the last {MOST_KEPT:,}.")
    return Section("Changes", texts, [["Time, UTC", "Change"], *rows] if rows else [])
