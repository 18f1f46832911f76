"""Draws the Rollout pane: the revisions, their Pods, and each deletion deadline."""

from collections import Counter

from rich.text import Text

from cockpit.analysis.rollout import Revision
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import BAD, FAINT, WARN, cut, notes, short, table, window
from cockpit.present.panes.pod_rows import pod_status, pod_table
from cockpit.present.panes.view import SHORT_LIST, Frame, View, chosen_of, gaps, series, unavailable
from cockpit.present.panes.worked_out import rollout
from cockpit.present.words.rollout import rollout_headline, stuck_advice, stuck_detail

_EARLIER_REVISIONS = 2  # for which it asks room, unless it has the whole screen
_AGES_KEEP = 30  # seconds; ages are in minutes


def rollout_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "workload", frame):
        return missing
    state, width, silent = rollout(snapshot, frame.now), frame.width, snapshot.silent_nodes
    top = gaps(snapshot, ["pods", "revisions"], width)
    detail = notes([stuck_detail(state.stuck)], width, BAD, "× ") if state.stuck else []
    if state.stuck:
        press = " Press z." if state.stuck.undo_helps and not frame.brief else ""
        top += detail if frame.full else cut(detail, 2 if frame.roomy else 1)
        top += notes([stuck_advice(state.stuck, snapshot.cluster.flags) + press], width)
    groups = [(r, sorted(r.pods, key=_order)) for r in state.revisions if r.pods or r.current]
    earlier = [r for r in state.revisions if not (r.pods or r.current)]
    pods = [pod for _, members in groups for pod in members] + list(state.others)
    names = [pod.name for pod in pods]
    chosen = chosen_of(names, frame)

    room = frame.height - len(top) - len(groups)
    headed = bool(pods) and (frame.full or room > len(pods) or room > 4)
    room = max(1, room - headed)
    crowded = not frame.full and len(pods) > room
    shown = pods
    if crowded and chosen:
        shown = list(window(pods, room, names.index(chosen)))
    elif crowded:  # those that need attention first
        shown = sorted(pods, key=lambda pod: (pod.node not in silent, _order(pod)))[:room]
    heading, *pod_lines = pod_table(shown, snapshot, state, frame, chosen, headed)
    line_of = dict(zip((pod.name for pod in shown), pod_lines, strict=True))
    titles = table([_revision_row(r, silent, crowded, width) for r in [*(r for r, _ in groups), *earlier]])

    lines = [*top, heading] if headed else top
    headings, rows = len(lines), {}
    for title, members in [
        *zip(titles, (members for _, members in groups), strict=False),
        (None, state.others),
    ]:
        lines += [title] if title else []
        for pod in members:
            if pod.name in line_of:
                rows[pod.name] = len(lines)
                lines.append(line_of[pod.name])
    wants = len(lines) - len(shown) - headed + 1 + min(len(pods), SHORT_LIST) + min(len(earlier), 1)
    lines += titles[len(groups) :][: None if frame.full else max(0, frame.height - len(lines))]
    at_rest = state.settled and not any(pod.terminating for pod in pods)
    answer = rollout_headline(state.progress, snapshot.target)
    if unconfirmed := sum(pod.active and pod.node in silent for pod in pods):
        answer += f"; {count(unconfirmed, 'Pod is', 'Pods are')} on a node that is down"
    tone = "" if state.settled and not unconfirmed else WARN
    return View(
        answer,
        lines,
        BAD if state.stuck or snapshot.objects.workload is None else tone,
        f"{len(shown)} of {count(len(pods), 'Pod')} shown" if crowded else _milestones(snapshot),
        names,
        rows,
        headings,
        wants=wants + int(len(detail) > 1 and not frame.roomy),
        more=max(0, len(pods) - SHORT_LIST) + min(len(earlier[1:]), _EARLIER_REVISIONS),
        abridged=crowded,
        keeps=_AGES_KEEP if at_rest else 0,
    )


def _order(pod: Pod) -> tuple[bool, bool, int, str]:
    return not pod.terminating, pod.ready, -pod.restarts, pod.name


def _revision_row(revision: Revision, silent: set[str], crowded: bool, width: int) -> list[str | Text]:
    record, in_use = revision.record, revision.pods or revision.current
    style = f"bold {series(record.revision)}" if in_use else FAINT
    states = Counter(pod_status(pod, silent) for pod in revision.pods)
    ready = states.pop("Ready", 0)
    tally = f"{ready:,} Ready, {revision.wanted:,} wanted"
    if crowded and states:  # not all of them have a row
        tally += "; " + ", ".join(f"{number:,} {state}" for state, number in states.most_common(2))
    return [
        Text(f"Revision {record.revision}" if record.revision else str(record.ref), style),
        Text(short(record.template.spec.images, max(24, width // 3)), style),
        Text(tally) if in_use else Text("no Pods", FAINT),
        Text(record.change_cause if width >= 110 or not crowded else "", FAINT),
    ]


def _milestones(snapshot: Snapshot) -> str:
    if (marks := snapshot.history.milestones) is None:
        return ""
    times = {"new Pods available": marks.available, "old Pods gone": marks.old_gone}
    return ", ".join(
        f"{name} after {at - marks.started:.1f} s" for name, at in times.items() if at is not None
    )
