"""Draws the Rollout pane: the revisions, their Pods, and each deletion deadline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from cockpit.analysis.rollout import Revision, Rollout, RolloutPhase, other_images
from cockpit.kinds import kind_of
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, listing
from cockpit.present.layout import BAD, FAINT, WARN, cut, notes, short, table, window
from cockpit.present.panes.pod_rows import pod_status, pod_table
from cockpit.present.panes.view import SHORT_LIST, Frame, View, chosen_of, gaps, series, unavailable
from cockpit.present.panes.worked_out import rollout
from cockpit.present.words.rollout import (
    lagging_headline,
    missing_headline,
    ownership,
    rollout_headline,
    stuck_advice,
    stuck_detail,
    unseen_pods_headline,
)

_EARLIER_REVISIONS = 2  # for which it asks room, unless it has the whole screen
_ALL_THERE = (RolloutPhase.COMPLETE, RolloutPhase.OLD_PODS_SERVING, RolloutPhase.OLD_PODS_LEFT)
_STRANGERS = 2
_AGES_KEEP = 30  # seconds; ages are in minutes


def rollout_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "workload", frame):
        return missing
    if snapshot.objects.pods and not snapshot.sources.shows("pods"):  # nothing keeps them up to date
        snapshot = replace(snapshot, objects=replace(snapshot.objects, pods=()))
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
    titles = table([_revision_row(r, snapshot, crowded, width) for r in [*(r for r, _ in groups), *earlier]])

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
    strays = _stray_images(snapshot, state)
    lines += notes(
        (f"{count(n, 'Pod runs', 'Pods run')} {image}." for image, n in strays.most_common(2)), width
    )
    lines += _strangers(state.others, width)
    wants = len(lines) - len(shown) - headed + 1 + min(len(pods), SHORT_LIST) + min(len(earlier), 1)
    lines += titles[len(groups) :][: None if frame.full else max(0, frame.height - len(lines))]
    at_rest = state.settled and not any(pod.terminating for pod in pods)
    answer = _answer(snapshot, state)
    if strays:
        answer += f"; {count(strays.total(), 'Pod does', 'Pods do')} not run the template's image"
    if unconfirmed := sum(pod.active and pod.node in silent for pod in pods):
        answer += f"; {count(unconfirmed, 'Pod is', 'Pods are')} on a node that is down"
    tone = "" if state.settled and not (unconfirmed or _status_lags(snapshot, state)) else WARN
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


def _answer(snapshot: Snapshot, state: Rollout) -> str:
    """Gives the rollout's headline, but corrects what the Pods on the screen would contradict."""
    progress, target, workload = state.progress, snapshot.target, snapshot.objects.workload
    counts_pods = progress.phase in (RolloutPhase.ROLLING, RolloutPhase.CONVERGING)
    if not snapshot.sources.shows("pods"):
        return unseen_pods_headline(progress, target) if counts_pods else rollout_headline(progress, target)
    if workload is None:
        return missing_headline(target, [pod for pod in state.others if pod.active])
    counted = (
        _counted(snapshot, state)
        if state.available
        else [p for r in state.revisions if r.current for p in r.pods]
    )
    ready = sum(pod.healthy for pod in counted) - snapshot.unconfirmed(counted)
    if _status_lags(snapshot, state):
        return lagging_headline(replace(progress, pods=ready, wanted=workload.replicas), target)
    return rollout_headline(replace(progress, pods=ready) if counts_pods else progress, target)


def _counted(snapshot: Snapshot, state: Rollout) -> list[Pod]:
    """Gives the Pods that make the workload available. Under a partition, old ones are among them."""
    workload = snapshot.objects.workload
    return [pod for r in state.revisions if r.current or (workload and workload.partition) for pod in r.pods]


def _status_lags(snapshot: Snapshot, state: Rollout) -> bool:
    """True if the workload's status says that it has all its Pods, and the Pods say otherwise."""
    workload = snapshot.objects.workload
    if workload is None or not snapshot.sources.shows("pods") or kind_of(workload).runs_to_completion:
        return False
    healthy = sum(pod.healthy for pod in _counted(snapshot, state))
    return state.progress.phase in _ALL_THERE and healthy < workload.replicas


def _order(pod: Pod) -> tuple[bool, bool, int, str]:
    return not pod.terminating, pod.ready, -pod.restarts, pod.name


def _stray_images(snapshot: Snapshot, state: Rollout) -> Counter[str]:
    workload = snapshot.objects.workload
    if workload is None or kind_of(workload).rolls:
        return Counter()
    images = (other_images(workload, pod) for r in state.revisions for pod in r.pods if pod.active)
    return Counter(filter(None, images))


def _strangers(pods: Sequence[Pod], width: int) -> list[Text]:
    """Explains each kind of Pod that has the workload's labels but is not its own."""
    kinds = defaultdict(list)
    for pod in pods:
        kinds[ownership(pod)].append(pod.name)
    texts = (f"{listing(names, 1)}: {words}." for words, names in list(kinds.items())[:_STRANGERS])
    return notes(texts, width)


def _revision_row(revision: Revision, snapshot: Snapshot, crowded: bool, width: int) -> list[str | Text]:
    record, in_use = revision.record, revision.pods or revision.current
    style = f"bold {series(record.revision)}" if in_use else FAINT
    silent = snapshot.silent_nodes
    states = Counter(pod_status(pod, silent) for pod in revision.pods)
    ready = states.pop("Ready", 0)
    tally = f"{ready:,} Ready, {revision.wanted:,} wanted"
    if not snapshot.sources.shows("pods"):
        tally = f"{revision.wanted:,} wanted"
    elif crowded and states:  # not all of them have a row
        tally += "; " + ", ".join(f"{number:,} {state}" for state, number in states.most_common(2))
    return [
        Text(f"Revision {record.revision}" if record.revision else str(record.ref), style),
        Text(short(record.template.spec.images, max(24, width // 3)), style),
        Text(tally) if in_use else Text("no Pods" if snapshot.sources.shows("pods") else "", FAINT),
        Text(record.change_cause if width >= 110 or not crowded else "", FAINT),
    ]


def _milestones(snapshot: Snapshot) -> str:
    if (marks := snapshot.history.milestones) is None:
        return ""
    times = {"new Pods available": marks.available, "old Pods gone": marks.old_gone}
    return ", ".join(
        f"{name} after {at - marks.started:.1f} s" for name, at in times.items() if at is not None
    )
