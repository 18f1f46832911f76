"""Draws the Pods of each revision, and those that belong to none."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.rollout import Rollout, adopted_pods, other_images
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Workload
from cockpit.present.layout import BAD, FAINT, WARN, fitted, line, short, side_by_side
from cockpit.present.panes.pod_rows import pod_status
from cockpit.present.panes.view import Frame, series
from cockpit.present.panes.worked_out import rollout
from cockpit.present.projector.digits import large
from cockpit.present.projector.room import spaced, that_fit
from cockpit.present.projector.tiles import Tile, pod_tile, tile_lines
from cockpit.present.words.rollout import stuck_advice, stuck_detail

_NARROWEST_TILE, _WIDEST_TILE, _TALLEST = 7, 24, 10
_FILL_ORDER = "█?░×▒"


@record
class _Group:
    name: str
    image: str
    colour: str
    pods: Sequence[Pod]


def revisions_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    state, workload = rollout(snapshot, frame.now), snapshot.objects.workload
    groups = _groups(state, workload)
    if not groups or frame.height < len(groups) or not snapshot.sources.shows("pods"):
        return []
    words = _remarks(snapshot, state, frame.width, frame.height - 4 * len(groups))
    most = max(workload.replicas if workload else 1, 1, *(len(group.pods) for group in groups))
    each = (frame.height - len(words)) // len(groups)
    tall = min(_TALLEST, each - 1 - (each > 4))
    adopted = adopted_pods(snapshot)
    blocks = [
        [
            _title(group, snapshot, adopted, frame.width),
            *_pods(group, snapshot, adopted, most, frame.width, tall),
        ]
        for group in groups
    ]
    return spaced([*blocks, words], frame.height)


def _groups(state: Rollout, workload: Workload | None) -> list[_Group]:
    groups = []
    for revision in state.revisions:
        number, pods = revision.record.revision, [pod for pod in revision.pods if not pod.finished]
        if pods or revision.current:
            name = f"r{number}" if number else str(revision.record.ref)
            by_image: dict[str, list[Pod]] = {"": []}
            for pod in pods:
                by_image.setdefault(other_images(workload, pod) if workload else "", []).append(pod)
            for index, (image, members) in enumerate(by_image.items()):
                colour = series((number or 1) + index)
                groups.append(_Group(name, image or revision.record.template.spec.images, colour, members))
    for name, orphans in (("no owner", True), ("another owner", False)):
        if pods := [pod for pod in state.others if (pod.owner is None) == orphans and not pod.finished]:
            groups.append(_Group(name, "", WARN, pods))
    return groups


def _remarks(snapshot: Snapshot, state: Rollout, width: int, room: int) -> list[Text]:
    if state.stuck:
        advice = that_fit([stuck_advice(state.stuck, snapshot.cluster.flags)], width, room)
        return that_fit([stuck_detail(state.stuck)], width, room - len(advice), BAD) + advice
    earlier = [r.record for r in state.revisions if not (r.pods or r.current)][:2]
    texts = (f"r{each.revision} {each.template.spec.images} has no Pods" for each in earlier)
    return that_fit(texts, width, room - 3, FAINT)


def _title(group: _Group, snapshot: Snapshot, adopted: set[str], width: int) -> Text:
    silent = snapshot.silent_nodes
    states = Counter("leaving" if pod.terminating else pod_status(pod, silent) for pod in group.pods)
    counts = {"Ready": states.pop("Ready", 0), **dict(states.most_common())}
    tally = ", ".join(f"{number:,} {name}" for name, number in counts.items())
    if taken := sum(pod.name in adopted for pod in group.pods):
        tally += f"; {taken:,} adopted"
    image = short(group.image, max(10, width - len(group.name + tally) - 3))
    return fitted(Text(f"{f'{group.name} {image}'.strip()}: {tally}", f"bold {group.colour}"), width)


def _pods(
    group: _Group, snapshot: Snapshot, adopted: set[str], most: int, width: int, tall: int
) -> list[Text]:
    """Draws a tile for each Pod, or a bar if they are too many. With room, the Ready ones are counted."""
    if tall < 1:
        return []
    silent, tiles = snapshot.silent_nodes, []
    for pod in sorted(group.pods, key=lambda pod: (pod.created, pod.name)):  # so that none jumps
        status = pod_status(pod, silent)
        note = "orphan" if pod.owner is None else "adopted" if pod.name in adopted else ""
        label = pod.name.rpartition("-")[2]
        tiles.append(pod_tile(pod, silent, group.colour, label, note if status == "Ready" else status))
    indent = 0
    figure: list[Text] = []
    if tall >= 3 and width >= 80:
        indent = len(large("8" * len(str(most)), width // 4, tall)[0])
        ready = str(sum(tile.fill == "█" for tile in tiles))
        rows = large(ready, width // 4 * len(ready) // len(str(most)), tall)
        figure = [Text()] * ((tall - len(rows)) // 2) + [
            Text(row.rjust(indent), group.colour) for row in rows
        ]
    drawn = _tiles_or_bar(tiles, most, width - indent - 3 * bool(figure), tall)
    return side_by_side([figure, drawn], indent, 3) if figure else drawn


def _tiles_or_bar(tiles: Sequence[Tile], most: int, width: int, tall: int) -> list[Text]:
    wide = min(_WIDEST_TILE, (width + 2) // most - 2)
    if tiles and wide >= _NARROWEST_TILE:
        return tile_lines(tiles, (wide, tall), width)
    shares = Counter((tile.fill, tile.style) for tile in tiles)
    ordered = sorted(shares, key=lambda share: _FILL_ORDER.index(share[0]))
    room = width - len(_FILL_ORDER)  # the smallest shares are rounded up
    return [
        line(*((fill * max(1, room * shares[fill, style] // most), style) for fill, style in ordered))
    ] * tall
