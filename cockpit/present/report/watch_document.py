"""A watch's report as JSON."""

from cockpit.analysis.watch import outcome
from cockpit.model.text import utc
from cockpit.model.watch import ChangeKind, Incident, SeenChange, Watch, WorkloadState
from cockpit.model.workload import Ref
from cockpit.present.documents import Document, counts_document
from cockpit.present.report.watch import absences_by_node, fewest_ready, seconds_out
from cockpit.present.report.window_document import observed_workload_document
from cockpit.present.words import watch as words
from cockpit.present.words.access import unread_text


def watch_document(watch: Watch, now: float) -> Document:
    now = watch.ended or now
    return {
        "ok": outcome.is_ok(watch),
        "verdict": outcome.verdict(watch),
        "headline": words.headline(watch),
        "began": utc(watch.began),
        "ended": watch.ended and utc(watch.ended),
        "ending": watch.ending,
        "command": {"exit_code": watch.exit_code} if watch.has_command else None,
        "workloads": _workloads(watch),
        "services": _services(watch),
        "left_with_no_endpoint": [ref.path for ref in watch.left_empty],
        "nodes": _nodes(watch, now),
        "nodes_watched": watch.sees_nodes,
        "changes": [_change(each) for each in watch.changes],
        "harms": [_incident(each, now) for each in sorted(watch.incidents, key=lambda each: each.began)],
        "blocked_drains": [
            {
                "node": each.node,
                "workload": each.workload.path,
                "budgets": list(each.budgets),
                "reason": each.reason,
                "fix": each.fix,
                **_period(each.since, each.ended, now),
            }
            for each in watch.blocked_drains
        ],
        "unseen": [
            {"address": each.address or None, "reason": each.reason, **_period(each.began, each.ended, now)}
            for each in watch.blind_spells
        ],
        "unread": [unread_text(each) for each in watch.unread],
    }


def _period(began: float, ended: float | None, now: float) -> Document:
    return {"began": utc(began), "ended": ended and utc(ended), "seconds": round((ended or now) - began, 3)}


def _names(ref: Ref) -> Document:
    return {"namespace": ref.namespace, "kind": ref.kind, "name": ref.name}


def _change(change: SeenChange) -> Document:
    return {
        "at": utc(change.at),
        "change": change.kind,
        **_names(change.subject),
        "writer": change.writer or None,
        "before": change.before,
        "after": change.after,
        "text": words.change_text(change),
    }


def _incident(incident: Incident, now: float) -> Document:
    return {
        "harm": incident.kind,
        **_names(incident.subject),
        **_period(incident.began, incident.ended, now),
        "lost": incident.lost,
        "followed": incident.followed and _change(incident.followed),
    }


def _state(state: WorkloadState | None) -> Document:
    if state is None:
        return {"state": "settled", "changed": False, "stuck": None}
    return {"state": state.standing, "changed": state.was_changed, "stuck": state.cause}


def _workloads(watch: Watch) -> list[Document]:
    states = {state.workload: state for state in watch.states}
    served = [
        observed_workload_document(each)
        | {"fewest_ready": fewest_ready(each)}
        | _state(states.pop(each.workload, None))
        for each in watch.workloads
    ]
    return served + [_names(ref) | _unobserved(state) | _state(state) for ref, state in states.items()]


def _unobserved(state: WorkloadState) -> Document:
    """The observer counts neither a workload that never had a Ready Pod, nor a DaemonSet with no Service."""
    return {
        "ready": state.ready,
        "fewest_ready": state.fewest_ready or 0,
        "down_seconds": 0,
        "majority_lost": False,
        "seconds_without_majority": 0,
    }


def _services(watch: Watch) -> list[Document]:
    """A Service that was probed has its counts, and any other has null for them."""
    failovers = [change.subject for change in watch.changes if change.kind is ChangeKind.PRIMARY]
    seen = {
        f"{each.workload.namespace}/svc/{each.workload.name}": {
            "namespace": each.workload.namespace,
            "name": each.workload.name,
            "fewest_ready": fewest_ready(each),
            "down_seconds": round(each.down_seconds, 3),
            "failovers": failovers.count(each.workload),
        }
        for each in watch.services
    }
    unseen = dict.fromkeys(("namespace", "name", "fewest_ready", "down_seconds", "failovers"))
    probed = [
        {
            "service": loss.service,
            **seen.get(loss.service.partition(":")[0], unseen),
            **counts_document(loss.counts),
            "uncounted": loss.uncounted,
            "proves": loss.proves,
        }
        for loss in watch.losses
    ]
    names = {loss.service.partition(":")[0] for loss in watch.losses}
    others = (
        {"service": name, **facts, "requests": None, "lost": None}
        for name, facts in seen.items()
        if name not in names
    )
    return [*probed, *others]


def _nodes(watch: Watch, now: float) -> list[Document]:
    return [
        {
            "name": node,
            "out_seconds": round(seconds_out(absences, now), 3),
            "is_out": absences[-1].ended is None,
            "went_down": any(each.went_down for each in absences),
            "rebooted": any(each.restarted for each in absences),
            "deleted": any(each.deleted for each in absences),
            "writer": next((each.writer for each in absences if each.writer), None),
        }
        for node, absences in absences_by_node(watch).items()
    ]
