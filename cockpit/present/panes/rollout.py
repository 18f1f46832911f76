"""The Rollout pane: revisions, their Pods, and each deletion deadline."""

from collections import Counter

from rich.text import Text

from cockpit.analysis.rollout import Revision, Rollout, rollout
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, span, utc
from cockpit.present.layout import BAD, FAINT, WARN, line, notes, short, table, window
from cockpit.present.panes.view import (
    FOR_EVER,
    Frame,
    View,
    chosen_of,
    gaps,
    node_label,
    pod_mark,
    series,
    unavailable,
)
from cockpit.present.words.rollout import ownership, rollout_headline, stuck_advice, stuck_detail


def rollout_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "workload", frame):
        return missing
    state, width = rollout(snapshot, frame.now), frame.width
    silent = snapshot.silent_nodes
    top = gaps(snapshot, ["pods", "revisions"], width)
    if state.stuck:
        detail = notes([stuck_detail(state.stuck)], width, BAD, "× ")
        advice = stuck_advice(state.stuck)
        if state.stuck.undo_helps and not frame.brief:
            advice += " Press z."
        top += detail[: None if frame.full else 2 if frame.roomy else 1] + notes([advice], width)
    groups = [(r, sorted(r.pods, key=_order)) for r in state.revisions if r.pods or r.current]
    pods = [pod for _, members in groups for pod in members] + list(state.others)
    names = [pod.name for pod in pods]
    chosen = chosen_of(names, frame)
    room = frame.height - len(top) - len(groups)
    crowded = not frame.full and len(pods) > room
    if crowded and chosen:
        shown = list(window(pods, max(room, 1), names.index(chosen)))
    else:  # those that need attention first
        shown = (
            sorted(pods, key=lambda pod: (pod.node not in silent, _order(pod)))[: max(room, 1)]
            if crowded
            else pods
        )
    owners = {pod.name: revision.record.revision for revision, members in groups for pod in members}
    cells = [
        _pod_row(pod, owners.get(pod.name), snapshot, state, frame, silent, pod.name == chosen)
        for pod in shown
    ]
    rows = dict(zip((pod.name for pod in shown), table(cells), strict=True))
    titles = iter(table([_revision_row(r, _states(r, silent) if crowded else "") for r in _in_order(state)]))
    lines = list(top)
    for _, members in groups:
        lines += [next(titles), *(rows[pod.name] for pod in members if pod.name in rows)]
    lines += [rows[pod.name] for pod in state.others if pod.name in rows]
    lines += list(titles)[: None if frame.full else max(0, frame.height - len(lines))]
    workload = snapshot.objects.workload
    return View(
        rollout_headline(state.progress, snapshot.target),
        lines,
        BAD if state.stuck or workload is None else "" if state.settled else WARN,
        f"{len(shown)} of {count(len(pods), 'Pod')} shown" if crowded else _milestones(snapshot),
        names,
        figure="+".join(str(len(members)) for _, members in groups if members) or "0",
        caption="\n".join(
            f"{count(len(members), 'Pod')} of {r.record.template.spec.images} {_states(r, silent)}"
            for r, members in groups
        ),
        keeps=FOR_EVER if state.settled and not any(pod.terminating for pod in pods) else 0,
    )


def _order(pod: Pod) -> tuple[bool, bool, str]:
    return not pod.terminating, pod.ready, pod.name


def _in_order(state: Rollout) -> list[Revision]:
    """Those in use, then the history."""
    return sorted(state.revisions, key=lambda revision: not (revision.pods or revision.current))


def _status(pod: Pod, silent: set[str]) -> str:
    if pod.node in silent and pod.active:
        return "unconfirmed"
    return "not Ready" if pod.status == "Running" and not pod.ready else pod.status


def _states(revision: Revision, silent: set[str]) -> str:
    states = Counter(_status(pod, silent) for pod in revision.pods)
    return f"({', '.join(f'{number} {state}' for state, number in states.most_common(3))})" if states else ""


def _revision_row(revision: Revision, states: str) -> list[str | Text]:
    record = revision.record
    style = f"bold {series(record.revision)}" if revision.pods or revision.current else FAINT
    return [
        Text(f"rev {record.revision}" if record.revision else str(record.ref), style),
        Text(short(record.template.spec.images, 44), style),
        Text(
            f"{sum(pod.healthy for pod in revision.pods)}/{revision.wanted}", "" if revision.pods else FAINT
        ),
        states,
        Text(record.change_cause, FAINT),
    ]


def _pod_row(
    pod: Pod,
    number: int | None,
    snapshot: Snapshot,
    state: Rollout,
    frame: Frame,
    silent: set[str],
    chosen: bool,
) -> list[str | Text]:
    wide = frame.width >= 110
    mark, style = pod_mark(pod, pod.node in silent, series(number or 0))
    status = _status(pod, silent)
    deadline = ""
    if pod.deletion is not None:
        left = pod.deletion - snapshot.cluster.clock_offset - frame.now
        stamp = f"deletionTimestamp {utc(pod.deletion)}" if wide else utc(pod.deletion)[11:]
        if left <= -1:
            deadline = f"{stamp} ({span(-left)} over)"
        else:
            deadline = f"{stamp} ({span(left)} left)" if wide else f"{stamp} ({span(left)})"
    remarks = {
        "still serving" if wide else "serving": pod.terminating and pod.name in state.serving,
        ownership(pod): number is None,
        "adopted": pod.adopted,
        count(pod.restarts, "restart"): pod.restarts > 0,
    }
    return [
        line((f"  {mark} ", style), (short(pod.name, 48 if wide else 20), "reverse" if chosen else "")),
        Text(
            status if wide else status.replace("ContainerCreating", "Creating"), "" if mark == "●" else style
        ),
        Text(
            (short(pod.node, 40) if wide else short(node_label(pod.node, snapshot), 12)) or "no node", FAINT
        ),
        Text(
            " ".join(
                filter(None, [deadline, ", ".join(text for text, applies in remarks.items() if applies)])
            ),
            WARN,
        ),
    ]


def _milestones(snapshot: Snapshot) -> str:
    if (marks := snapshot.history.milestones) is None:
        return ""
    times = {"new Pods available": marks.available, "old Pods gone": marks.old_gone}
    return " · ".join(
        f"{name} {'…' if at is None else f'{at - marks.started:.1f} s'}" for name, at in times.items()
    )
