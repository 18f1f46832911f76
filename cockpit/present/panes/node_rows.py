"""Draws the Spread pane's table, which has a row for each node."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from rich.text import Text

from cockpit.analysis.placement import Obstacles
from cockpit.analysis.spread import Spread
from cockpit.model.objects import Node
from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, Column, fitted_table, line, meter
from cockpit.present.names import shortened
from cockpit.present.panes.view import node_states, pod_mark, series
from cockpit.present.panes.worked_out import rollout
from cockpit.present.words.amounts import cpu_text, memory_text
from cockpit.present.words.placement import obstacle_text

_GONE = "deleted"  # the readiness of a node that only its Pods still name
Mark = tuple[int, str, str]  # revision (0 when there is only one), glyph, style


def marks_by_node(snapshot: Snapshot, now: float) -> dict[str, list[Mark]]:
    state, silent = rollout(snapshot, now), snapshot.silent_nodes
    marks: dict[str, list[Mark]] = defaultdict(list)
    groups = [(revision.pods, revision.record.revision) for revision in state.revisions]
    several = sum(bool(pods) for pods, _ in groups) + bool(state.others) > 1
    for pods, number in [*groups, (state.others, 0)]:
        for pod in pods:
            if not pod.finished:
                mark, style = pod_mark(pod, pod.node in silent, series(number))
                marks[pod.node].append((number if several else 0, mark, style))
    return marks


def nodes_to_draw(snapshot: Snapshot) -> list[Node]:
    """Gives the cluster's nodes, and those that are known only from the Pods that are on them."""
    nodes = snapshot.objects.nodes
    hosts = {pod.node for pod in snapshot.objects.pods if pod.node and not pod.finished}
    return [*nodes, *(Node(name, readiness=_GONE) for name in sorted(hosts - {node.name for node in nodes}))]


def urgency(node: Node, silent: set[str], pods: int) -> tuple[bool, bool, int]:
    """Sorts the nodes where not all can be drawn: the troubled and the full come first."""
    return not (pods and node.name in silent), node.ready and not node.cordoned, -pods


def states_of(node: Node, snapshot: Snapshot) -> list[tuple[str, str]]:
    if node.readiness == _GONE:
        return [("deleted", BAD)]
    stopped = any(test.node == node.name and test.still_stopped for test in snapshot.traffic.node_tests)
    return node_states(node, stopped)


def node_table(
    nodes: Sequence[Node],
    snapshot: Snapshot,
    marks: Mapping[str, list[Mark]],
    labels: Mapping[str, str],
    state: Spread,
    width: int,
    chosen: str | None,
    headed: bool,
) -> list[Text]:
    """Draws a line for each node. If the table is not `headed`, each figure carries its own label."""
    zones = shortened((node.zone for node in snapshot.objects.nodes), 13 if width < 110 else 24)
    requested = [state.requested.get(node.name) for node in nodes]
    silent = snapshot.silent_nodes
    labelled = any(mark[0] for here in marks.values() for mark in here)
    obstacles = state.obstacles if "nodes" in snapshot.sources.loaded else {}
    cpu = [
        (r.cpu if r else None, node.allocatable.get("cpu")) for r, node in zip(requested, nodes, strict=True)
    ]
    memory = [
        (r.memory if r else None, node.allocatable.get("memory", 0) // 1000)
        for r, node in zip(requested, nodes, strict=True)
    ]
    columns = [
        Column("node", [Text(labels[n.name], "reverse" if n.name == chosen else "") for n in nodes]),
        Column("Pods", [_pods(marks.get(node.name, []), width // 6, labelled) for node in nodes]),
        Column("state", [_state(node, snapshot) for node in nodes]),
        Column("zone", [Text(zones.get(node.zone, ""), FAINT) for node in nodes], goes=3),
        Column("", [_meter(*pair) for pair in cpu], goes=6),
        Column("CPU requested", [_room(*pair, cpu_text, "" if headed else "CPU") for pair in cpu], goes=1),
        Column("", [_meter(*pair) for pair in memory], goes=6),
        Column(
            "memory requested",
            [_room(*pair, memory_text, "" if headed else "memory") for pair in memory],
            goes=2,
        ),
        Column("", [_next_pod(node.name, obstacles, silent) for node in nodes], goes=4),
    ]
    if not state.requested:
        del columns[4:8]
    return fitted_table(columns, width)[0 if headed else 1 :]


def _meter(requested: int | None, allocatable: int | None) -> Text:
    if requested is None or not allocatable:
        return Text()
    share = requested / allocatable
    return meter(share, 8, WARN if share >= 0.9 else "blue")


def _room(requested: int | None, allocatable: int | None, amount: Callable[[float], str], name: str) -> Text:
    if requested is None or not allocatable:
        return Text(f"{name} unknown".strip(), FAINT)
    free = f"{amount(max(0, allocatable - requested))} free"
    start = (f"{name} ", FAINT) if name else f"{amount(requested)}, "
    return line(start, (free, WARN if requested >= 0.9 * allocatable else FAINT))


def _next_pod(name: str, obstacles: Obstacles, silent: set[str]) -> Text:
    if name not in obstacles:
        return Text()
    obstacle = obstacles[name]
    if name in silent and not obstacle:
        return Text("may still be sent new Pods", WARN)
    return Text(f"takes none: {obstacle_text(obstacle)}", FAINT) if obstacle else Text("takes new Pods", GOOD)


def _state(node: Node, snapshot: Snapshot) -> Text:
    if "nodes" not in snapshot.sources.loaded:
        return Text("unknown", FAINT)
    return Text(" ").join(Text(*state) for state in states_of(node, snapshot)) or Text("Ready", GOOD)


def _pods(marks: list[Mark], room: int, labelled: bool) -> Text:
    """Draws a mark for each Pod. If they do not fit, it gives the count of each kind of mark."""
    revisions = len({mark[0] for mark in marks if mark[0]})
    groups = []
    for revision, members in groupby(marks, key=lambda mark: mark[0]):
        glyphs = [(glyph, style) for _, glyph, style in members]
        if 2 * len(marks) + 3 * revisions > room + 4 and len(glyphs) > 2:
            glyphs = [(f"{number}{glyph}", style) for (glyph, style), number in Counter(glyphs).items()]
        label = [(f"r{revision}" if revision else "other", FAINT)] if labelled else []
        groups.append(Text(" ").join(Text(*part) for part in [*label, *glyphs]))
    return Text("  ").join(groups) or Text("none", FAINT)
