"""The Spread pane: each node with its Pods, the skew, and a node test's stopwatch."""

from collections import Counter, defaultdict
from itertools import groupby

from rich.text import Text

from cockpit.analysis.placement import Obstacles
from cockpit.analysis.rollout import rollout
from cockpit.analysis.spread import Spread, spread
from cockpit.analysis.topology import Skew
from cockpit.model.objects import Node
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, listing, span
from cockpit.present.layout import (
    BAD,
    FAINT,
    GOOD,
    WARN,
    header,
    heading,
    notes,
    short,
    table,
    window,
    wrapped,
)
from cockpit.present.panes.stopwatch import stopwatch_lines
from cockpit.present.panes.view import (
    FOR_EVER,
    LEGEND,
    Frame,
    View,
    chosen_of,
    gaps,
    node_label,
    pod_mark,
    series,
    unavailable,
)
from cockpit.present.words.placement import obstacle_text, pending_text, short_key, trap_notes

_STOPWATCH_SECONDS = 120  # for which it stays after the node is back
Mark = tuple[int, str, str]  # revision (0 when there is only one), glyph, style


def spread_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "pods", frame):
        return missing
    if "nodes" not in snapshot.sources.problems and (missing := unavailable(snapshot, "nodes", frame)):
        return missing
    state, width = spread(snapshot), frame.width
    marks = _marks(snapshot, frame.now)
    blind = "nodes" not in snapshot.sources.loaded
    nodes = [Node(name) for name in sorted(marks) if name] if blind else list(snapshot.objects.nodes)
    extra = gaps(snapshot, ["nodes"], width) + _remarks(state, frame)
    test = snapshot.traffic.node_tests[-1] if snapshot.traffic.node_tests else None
    if test and (frame.full or test.back is None or frame.now - test.back < _STOPWATCH_SECONDS):
        extra = stopwatch_lines(test, snapshot, frame) + extra
    room = len(nodes) if frame.full else max(min(len(nodes), 3), frame.height - len(extra) - int(frame.roomy))
    if len(nodes) > room:  # the troubled and the full come first
        nodes.sort(key=lambda node: (node.ready and not node.cordoned, -len(marks[node.name])))
        room = max(1, room - 1)
    names = [node.name for node in nodes]
    chosen = chosen_of(names, frame)
    visible = window(nodes, room, names.index(chosen) if chosen else 0)
    obstacles = state.obstacles if width >= 56 and not blind else {}
    rows = [_row(node, marks[node.name], snapshot, obstacles, width, node.name == chosen) for node in visible]
    top = [header("node", "Pods", "", "next Pod" if obstacles else "")] if frame.roomy else []
    lines = table([*top, *rows], gap=1 if width < 56 else 2) if rows else []
    if len(visible) < len(nodes):
        empty = sum(not marks[node.name] for node in nodes)
        lines.append(Text(f"… {count(len(nodes), 'node')} in all, {empty} empty", FAINT))
    lines += extra
    if frame.roomy:
        lines += _constraints(state, frame)
    worst = max(state.skews, key=lambda skew: skew.skew - skew.rule.max_skew, default=None)
    answer = (
        f"skew {worst.skew} of {worst.rule.max_skew}" if worst else f"skew {state.plain_skew}, no constraint"
    )
    answer = (
        "nodes unseen" if blind else answer + (f", {len(state.pending)} Pending" if state.pending else "")
    )
    hosts = [node for node in nodes if marks[node.name] or not node.control_plane]
    counts = [len(marks[node.name]) for node in hosts]
    figure = ":".join(map(str, counts)) or "0"
    caption = "\n".join(
        f"{node_label(node.name, snapshot)} {_state(node, snapshot).plain}" for node in hosts[:4]
    )
    if len(hosts) > 4:
        figure, caption = f"{min(counts)}-{max(counts)}", f"Pods on each of {len(hosts)} nodes"
    troubled = state.pending or snapshot.silent_nodes or any(node.cordoned for node in nodes)
    return View(
        answer,
        lines,
        WARN if troubled else "",
        LEGEND if width >= len(LEGEND) + 2 else "",
        names,
        {node.name: row for row, node in enumerate(visible, len(top))},
        figure=figure,
        caption=caption
        + (f"\n{len(state.pending)} Pending" if state.pending else "")
        + (f"\ndown for {span(frame.now - test.stopped)}" if test and test.back is None else ""),
        keeps=0 if test and frame.now - (test.back or frame.now) < _STOPWATCH_SECONDS else FOR_EVER,
    )


def _marks(snapshot: Snapshot, now: float) -> dict[str, list[Mark]]:
    state, silent = rollout(snapshot, now), snapshot.silent_nodes
    marks: dict[str, list[Mark]] = defaultdict(list)
    groups = [(revision.pods, revision.record.revision) for revision in state.revisions]
    several = sum(bool(pods) for pods, _ in groups) > 1
    for pods, number in [*groups, (state.others, 0)]:
        for pod in pods:
            if not pod.finished:
                mark, style = pod_mark(pod, pod.node in silent, series(number))
                marks[pod.node].append((number if several else 0, mark, style))
    return marks


def _state(node: Node, snapshot: Snapshot) -> Text:
    stopped = any(test.node == node.name and test.still_stopped for test in snapshot.traffic.node_tests)
    tainted = any(
        not t.key.startswith("node.kubernetes.io/") and t.effect != "PreferNoSchedule" for t in node.taints
    )
    words = {
        ("stopped", BAD): stopped,
        ("NotReady", BAD): not node.ready,
        ("cordoned", WARN): node.cordoned,
        ("tainted", FAINT): tainted,
    }
    return Text(" ").join(Text(*word) for word, applies in words.items() if applies)


def _pods(marks: list[Mark], width: int) -> Text:
    room = width // 3 + 2
    gap = " " if 2 * len(marks) + 3 * len({mark[0] for mark in marks if mark[0]}) <= room else ""
    groups = []
    for revision, members in groupby(marks, key=lambda mark: mark[0]):
        glyphs = [(glyph, style) for _, glyph, style in members]
        if len(marks) > room - 6:
            glyphs, gap = [(f"{n}{glyph}", style) for (glyph, style), n in Counter(glyphs).items()], " "
        label = [(f"r{revision}", FAINT)] if revision else []
        groups.append(Text(gap).join(Text(*part) for part in [*label, *glyphs]))
    return Text(f" {gap}").join(groups) or Text("·", FAINT)


def _row(
    node: Node, marks: list[Mark], snapshot: Snapshot, obstacles: Obstacles, width: int, chosen: bool
) -> list[str | Text]:
    state = _state(node, snapshot) or Text("Ready" if "nodes" in snapshot.sources.loaded else "", FAINT)
    verdict = Text()
    if node.name in obstacles:
        obstacle = obstacles[node.name]
        verdict = Text(f"no: {obstacle_text(obstacle)}", FAINT) if obstacle else Text("yes", GOOD)
    name = node_label(node.name, snapshot) if width < 56 else node.name
    return [
        Text(short(name, max(13, width // 3)), "reverse" if chosen else ""),
        _pods(marks, width),
        state,
        verdict,
    ]


def _remarks(state: Spread, frame: Frame) -> list[Text]:
    remarks = []
    if state.pending:
        remarks.append(f"{count(len(state.pending), 'Pod')} Pending: {pending_text(state.pending[0])}")
    if state.pending or frame.roomy:
        remarks += trap_notes(state)
    if state.bunched:
        remarks.append("Nothing rebalances by itself. r restarts the Pods to spread them.")
    return notes(remarks, frame.width)


def _sum(skew: Skew) -> str:
    rule = skew.rule
    text = (
        f"{short_key(rule.key)}: {skew.skew + skew.floor} − {skew.floor} = {skew.skew}, max {rule.max_skew}"
    )
    text += f" ({'hard' if rule.hard else 'soft'}, {count(len(skew.counts), 'domain')})"
    return text + (f"; below minDomains {rule.min_domains}" if len(skew.counts) < rule.min_domains else "")


def _constraints(state: Spread, frame: Frame) -> list[Text]:
    if not frame.full:
        return [Text(), *(Text(_sum(skew), FAINT) for skew in state.skews)] if state.skews else []
    lines = heading("Constraints, as the scheduler counts them")
    for skew in state.skews:
        rule = skew.rule
        policies = (
            f"affinity {'honoured' if rule.honor_affinity else 'ignored'}, "
            f"taints {'honoured' if rule.honor_taints else 'ignored'}"
        )
        keys = f", only Pods with the same {listing(rule.match_label_keys)}" if rule.match_label_keys else ""
        domains = listing((f"{name} {pods}" for name, pods in skew.counts.items()), 12)
        lines += notes([_sum(skew)], frame.width, "", "  ")
        lines += notes([domains, f"{policies}{keys}; terminating Pods left out"], frame.width, FAINT, "    ")
    lines += [] if state.skews else [Text("  none: the scheduler only prefers to spread", FAINT)]
    return [
        *lines,
        Text(),
        *wrapped('"next Pod" does not check free CPU or memory; a drain plan does.', frame.width, FAINT),
    ]
