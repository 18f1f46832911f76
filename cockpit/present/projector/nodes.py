"""Draws nodes as boxes, with their Pods as tiles in the colour of their revision."""

from collections import defaultdict

from rich.text import Text

from cockpit.analysis.rollout import adopted_pods
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import WARN, line, short
from cockpit.present.panes.node_rows import nodes_to_draw, states_of, urgency
from cockpit.present.panes.stopwatch import stopwatch_lines, timed_node_test
from cockpit.present.panes.view import Frame, node_labels, series
from cockpit.present.panes.worked_out import rollout, spread
from cockpit.present.projector.room import centred, that_fit
from cockpit.present.projector.tiles import Tile, legend, pod_tile, tile_lines, tile_size
from cockpit.present.words.placement import pending_text, trap_notes

_MEANINGS = {"█": "Ready", "░": "starting", "▒": "terminating", "×": "failing", "?": "unconfirmed"}
_NARROWEST_BOX, _BOX_LINES = 17, 7  # The boxes keep so many lines before a remark gets any.
_NO_NODE = ""


def nodes_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    if not snapshot.objects.nodes or frame.height < 3:
        return []
    tiles, nodes = _tiles_by_node(snapshot, frame.now), nodes_to_draw(snapshot)
    names = [node.name for node in nodes]
    if tiles.get(_NO_NODE):
        nodes.append(Node(_NO_NODE))
    across = max(1, min(len(nodes), (frame.width + 1) // (_NARROWEST_BOX + 1)))
    rows = -(-len(nodes) // across)
    remarks = _remarks(snapshot, frame, frame.height - 1 - _BOX_LINES * rows)
    height = frame.height - len(remarks) - (frame.height >= (4 if rows > 1 else 5))  # a line for the legend
    down = min(rows, max(1, height // 3))
    hidden = max(0, len(nodes) - across * down)
    if hidden:  # Pending Pods come first
        silent = snapshot.silent_nodes
        nodes.sort(key=lambda node: (bool(node.name), urgency(node, silent, len(tiles[node.name]))))
        del nodes[across * down :]
    wide, tall = (frame.width + 1) // across - 1, height // down
    labels = node_labels(names, snapshot, wide - 4)
    size = tile_size(max(len(tiles[node.name]) for node in nodes), wide - 4, tall - 2)
    boxes = [
        _box(
            labels.get(node.name, "no node yet"),
            *_state(node, snapshot, wide - 4),
            centred(tile_lines(tiles[node.name], size, wide - 4), wide - 4),
            wide,
            tall,
        )
        for node in nodes
    ]
    lines = [
        Text(" ").join(parts)
        for start in range(0, len(boxes), across)
        for parts in zip(*boxes[start : start + across], strict=True)
    ]
    return [*lines, _key([tile for here in tiles.values() for tile in here], hidden, frame.width), *remarks]


def _key(tiles: list[Tile], hidden: int, width: int) -> Text:
    fills = {tile.fill for tile in tiles} | {"█", "░", "▒"}
    key = legend([(Tile(fill, ""), words) for fill, words in _MEANINGS.items() if fill in fills], width)[0]
    if hidden:
        return line((f"… and {count(hidden, 'more node')}   ", "bold"), key)
    revision = next((tile.label for tile in tiles if tile.label), "")
    return key.append(f"   {revision} is revision {revision[1:]}" if revision else "")


def _remarks(snapshot: Snapshot, frame: Frame, room: int) -> list[Text]:
    if (test := timed_node_test(snapshot, frame.now)) and room >= 2:
        return stopwatch_lines(test, snapshot, frame, room)[:room]
    state = spread(snapshot)
    texts = [f"Why Pending: {pending_text(state.pending[0])}"] if state.pending else []
    # In a lesson, the warning would give the answer away before the trap has sprung.
    texts += trap_notes(state) if state.pending or snapshot.scenario.guide is None else []
    return that_fit(texts, frame.width, room, f"bold {WARN}")


def _tiles_by_node(snapshot: Snapshot, now: float) -> dict[str, list[Tile]]:
    state, silent, adopted = rollout(snapshot, now), snapshot.silent_nodes, adopted_pods(snapshot)
    pods: list[tuple[Pod, int]] = [(pod, r.record.revision) for r in state.revisions for pod in r.pods]
    pods += [(pod, 0) for pod in state.others]
    tiles: dict[str, list[Tile]] = defaultdict(list)
    for pod, revision in sorted(pods, key=lambda pair: (pair[0].created, pair[0].name)):  # so none jumps
        if not pod.finished and (pod.node or pod.active):
            note = "orphan" if pod.owner is None else "adopted" if pod.name in adopted else ""
            label = f"r{revision}" if revision else ""
            tiles[pod.node].append(pod_tile(pod, silent, series(revision or 1), label, note))
    return tiles


def _state(node: Node, snapshot: Snapshot, width: int) -> tuple[str, str]:
    """Gives the words for the foot of a node's box, and the style of the box."""
    if node.name == _NO_NODE:
        return "Pending", WARN
    state, style = next(iter(states_of(node, snapshot)), ("", ""))
    room = width - len(state) - 2 * bool(state)
    zone = short(node.zone, room) if room >= 7 else ""
    return ", ".join(filter(None, (state, zone))), style


def _box(name: str, state: str, style: str, content: list[Text], wide: int, tall: int) -> list[Text]:
    def edge(left: str, words: str, right: str) -> Text:
        words = f" {words[: wide - 4]} " if words else ""
        return line((left, style), (words, f"bold {style}"), ("━" * (wide - 2 - len(words)) + right, style))

    above = max(0, tall - 2 - len(content)) // 2
    inside = ([Text()] * above + content + [Text()] * tall)[: tall - 2]
    rows = (line(("┃ ", style), row, " " * (wide - 4 - row.cell_len), (" ┃", style)) for row in inside)
    return [edge("┏", name, "┓"), *rows, edge("┗", state, "┛")]
