"""Draws the Spread pane: each node with its Pods and its room, the skew, and a node test's stopwatch."""

from rich.text import Text

from cockpit.analysis.spread import Spread
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import BAD, FAINT, WARN, heading, notes, window, wrapped
from cockpit.present.panes.node_rows import marks_by_node, node_table, nodes_to_draw, urgency
from cockpit.present.panes.stopwatch import stopwatch_lines, timed_node_test
from cockpit.present.panes.view import (
    FOR_EVER,
    LEGEND,
    SHORT_LIST,
    Frame,
    View,
    chosen_of,
    gaps,
    node_labels,
    unavailable,
)
from cockpit.present.panes.worked_out import rollout, spread
from cockpit.present.words.placement import pending_text, trap_notes
from cockpit.present.words.spread import skew_details, skew_sum, spread_answer

_NEXT_POD = (
    "A node's requests are those of all its Pods. Other workloads' Pods are counted every 30 s, and less "
    "often in a large cluster. Whether a node takes new Pods is judged by taints, affinity, spread and any "
    "known free room, but not by volumes or other workloads' rules. A drain plan checks those too."
)


def spread_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "pods", frame):
        return missing
    if "nodes" not in snapshot.sources.problems and (missing := unavailable(snapshot, "nodes", frame)):
        return missing
    state, width = spread(snapshot), frame.width
    marks = marks_by_node(snapshot, frame.now)
    blind = "nodes" not in snapshot.sources.loaded
    nodes = nodes_to_draw(snapshot)
    labels = node_labels([node.name for node in nodes], snapshot, width // (2 if frame.full else 5))

    remarks = gaps(snapshot, ["nodes"], width) + _remarks(state, frame)
    test = snapshot.traffic.node_tests[-1] if snapshot.traffic.node_tests else None
    timing = timed_node_test(snapshot, frame.now) is not None
    stopwatch = stopwatch_lines(test, snapshot, frame) if test and (timing or frame.full) else []
    working = _constraints(state, frame)
    if problem := snapshot.usage.others_problem:
        working = wrapped(f"The nodes' free room is unknown: {problem}.", width, FAINT) + working
    wants = 1 + min(len(nodes), SHORT_LIST) + len(stopwatch) + len(remarks) + len(working)
    if test and timing and not frame.full:
        spare = frame.height - 1 - min(len(nodes), 3) - len(remarks)
        stopwatch = stopwatch_lines(test, snapshot, frame, spare)
    remarks = stopwatch + remarks

    room = (
        len(nodes) if frame.full else max(min(len(nodes), 3, frame.height), frame.height - len(remarks) - 1)
    )
    crowded = len(nodes) > room
    if crowded:
        silent = snapshot.silent_nodes
        nodes.sort(key=lambda node: urgency(node, silent, len(marks[node.name])))
        room = max(1, room - 1)
    names = [node.name for node in nodes]
    chosen = chosen_of(names, frame)
    visible = window(nodes, room, names.index(chosen) if chosen else 0)
    headed = frame.full or 1 + len(visible) + crowded + min(1, len(remarks)) <= frame.height
    lines = node_table(visible, snapshot, marks, labels, state, width, chosen, headed)
    headings = len(lines) - len(visible)
    if crowded:
        empty = sum(not marks[node.name] for node in nodes)
        hidden = f"… and {count(len(nodes) - len(visible), 'more node')}"
        lines.append(
            Text(f"{hidden}; {empty} of the {len(nodes):,} run none of its Pods" if empty else hidden, FAINT)
        )
    lines += remarks
    if frame.full or len(lines) + len(working) <= frame.height:
        lines += working

    tone = ""
    if any(marks[name] for name in snapshot.silent_nodes):
        tone = BAD
    elif blind or state.pending or state.bunched or any(n.cordoned or not n.ready for n in nodes):
        tone = WARN
    answer = spread_answer(state, snapshot, rollout(snapshot, frame.now), labels)
    return View(
        "The spread is unknown, since the nodes cannot be read" if blind else answer,
        lines,
        tone,
        LEGEND if width >= len(LEGEND) + 2 else "",
        names,
        {node.name: row for row, node in enumerate(visible, headings)},
        headings,
        wants=wants,
        more=max(0, len(nodes) - SHORT_LIST),
        abridged=crowded,
        keeps=0 if timing else FOR_EVER,
    )


def _remarks(state: Spread, frame: Frame) -> list[Text]:
    remarks = [f"Why Pending: {pending_text(state.pending[0])}"] if state.pending else []
    remarks += trap_notes(state)
    if state.bunched:
        restart = "A rollout restart" if frame.brief else "A restart (r)"
        remarks.append(f"Nothing moves Pods back by itself. {restart} places them afresh.")
    return notes(remarks, frame.width)


def _constraints(state: Spread, frame: Frame) -> list[Text]:
    if not frame.full:
        return notes(map(skew_sum, state.skews), frame.width, FAINT, "")
    lines = heading("Spread constraints, as the scheduler counts them")
    for skew in state.skews:
        lines += notes([skew_sum(skew)], frame.width, "", "  ")
        lines += notes(skew_details(skew), frame.width, FAINT, "    ")
    if not state.skews:
        lines.append(Text("  There are none, so the scheduler only prefers to spread the Pods.", FAINT))
    return [*lines, Text(), *wrapped(_NEXT_POD, frame.width, FAINT)]
