"""Draws nodes as boxes, with their Pods as tiles in the colour of their revision."""

from collections import defaultdict

from rich.text import Text

from cockpit.analysis.rollout import rollout
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import WARN, line
from cockpit.present.panes.view import Frame, node_labels, node_states, pod_mark, series
from cockpit.present.projector.tiles import Tile, legend, tile_lines, tile_size

_FILLS = {"●": "█", "○": "░", "◌": "▒", "×": "×", "?": "?"}
_MEANINGS = {"█": "Ready", "░": "starting", "▒": "terminating", "×": "failing", "?": "unconfirmed"}
_NARROWEST_BOX = 17
_NO_NODE = ""


def nodes_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    tiles, nodes = _tiles_by_node(snapshot, frame.now), list(snapshot.objects.nodes)
    if not nodes or frame.height < 3 or "pods" not in snapshot.sources.loaded:
        return []
    if tiles.get(_NO_NODE):
        nodes.append(Node(_NO_NODE))
    across = max(1, min(len(nodes), (frame.width + 1) // (_NARROWEST_BOX + 1)))
    height = frame.height - (frame.height >= (4 if len(nodes) > across else 5))  # a line for the legend
    down = min(-(-len(nodes) // across), max(1, height // 3))
    hidden = max(0, len(nodes) - across * down)
    if hidden:  # Pending Pods, the troubled and the full come first
        nodes.sort(key=lambda n: (bool(n.name), n.ready and not n.cordoned, -len(tiles[n.name])))
        del nodes[across * down :]
    wide, tall = (frame.width + 1) // across - 1, height // down
    labels = node_labels([node.name for node in snapshot.objects.nodes], snapshot, wide - 4)
    size = tile_size(max(len(tiles[node.name]) for node in nodes), wide - 4, tall - 2)
    boxes = [
        _box(
            labels.get(node.name, "no node yet"),
            *_state(node, snapshot),
            tile_lines(tiles[node.name], size, wide - 4),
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
    fills = {tile.fill for here in tiles.values() for tile in here} | {"█", "░", "▒"}
    key = legend(
        [(Tile(fill, ""), words) for fill, words in _MEANINGS.items() if fill in fills], frame.width
    )[0]
    return [*lines, key.append(f"   and {hidden:,} more nodes" if hidden else "   r1 is revision 1")]


def _tiles_by_node(snapshot: Snapshot, now: float) -> dict[str, list[Tile]]:
    state, silent = rollout(snapshot, now), snapshot.silent_nodes
    pods: list[tuple[Pod, int]] = [(pod, r.record.revision) for r in state.revisions for pod in r.pods]
    pods += [(pod, 0) for pod in state.others]
    tiles: dict[str, list[Tile]] = defaultdict(list)
    for pod, revision in sorted(pods, key=lambda pair: (pair[0].created, pair[0].name)):  # so none jumps
        if not pod.finished:
            colour = series(revision) if revision else series(1)
            mark, style = pod_mark(pod, pod.node in silent, colour)
            tiles[pod.node].append(
                Tile(_FILLS[mark], colour if mark == "◌" else style, f"r{revision}" if revision else "")
            )
    return tiles


def _state(node: Node, snapshot: Snapshot) -> tuple[str, str]:
    if node.name == _NO_NODE:
        return "Pending", WARN
    states = node_states(node, stopped=node.ready and node.name in snapshot.silent_nodes)
    return states[0] if states else ("", "")


def _box(name: str, state: str, style: str, content: list[Text], wide: int, tall: int) -> list[Text]:
    def edge(left: str, words: str, right: str) -> Text:
        words = f" {words[: wide - 4]} " if words else ""
        return line((left, style), (words, f"bold {style}"), ("━" * (wide - 2 - len(words)) + right, style))

    above = max(0, tall - 2 - len(content)) // 2
    inside = ([Text()] * above + content + [Text()] * tall)[: tall - 2]
    rows = (line(("┃ ", style), row, " " * (wide - 4 - row.cell_len), (" ┃", style)) for row in inside)
    return [edge("┏", name, "┓"), *rows, edge("┗", state, "┛")]
