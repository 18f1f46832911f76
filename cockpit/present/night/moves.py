"""Draws each workload whose Pods are moving: where they leave, and where the new ones have landed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rich.text import Text

from cockpit.model.window import Move, Touched, Window
from cockpit.model.window_picture import Arrival
from cockpit.model.workload import Ref
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, Column, fitted_table, line, short
from cockpit.present.names import shortened
from cockpit.present.node_cards import pod_marks

_MOST_MARKS = 6
_COLUMNS_PER_TARGET = 45  # Each so many columns of width let a row name one more node.


def move_lines(window: Window, width: int, height: int) -> list[Text]:
    moves: dict[Ref, list[Move]] = defaultdict(list)
    sources: dict[Ref, dict[str, None]] = defaultdict(dict)
    for step in window.under_way:
        for move in step.moves:
            moves[_owner(move)].append(move)
            sources[_owner(move)][step.node] = None
    for move in () if window.unfinished else window.rebalanced:
        moves[_owner(move)].append(move)
    if not moves or height < 2:
        return []
    arrivals: dict[Ref, list[Arrival]] = defaultdict(list)
    for arrival in (window.picture and window.picture.arrivals) or ():
        arrivals[arrival.workload].append(arrival)
    touched = {each.workload: each for step in window.under_way for each in step.touched}

    def has_settled(ref: Ref) -> bool:
        is_short = ref in touched and touched[ref].ready < touched[ref].ready_before
        is_starting = any(arrival.pods.unready for arrival in arrivals[ref])
        return not (is_short or is_starting or (ref in sources and not all(m.gone for m in moves[ref])))

    refs = sorted(moves, key=lambda ref: (has_settled(ref), ref.path))[: height - 1]
    nodes = [step.node for step in window.steps] + [a.node for each in arrivals.values() for a in each]
    names, most = shortened(filter(None, nodes), max(13, width // 7)), max(1, width // _COLUMNS_PER_TARGET)
    heading = "workload" if len(refs) == len(moves) else f"{len(refs):,} of {len(moves):,} workloads"
    columns = [
        Column(heading, [Text(short(ref.path, max(16, width // 4))) for ref in refs]),
        Column("from", [Text(", ".join(names[node] for node in sources[ref]), FAINT) for ref in refs], 2),
        Column("evicted", [_evicted(moves[ref], bool(window.unfinished)) for ref in refs]),
        Column("new Pods", [_landed(arrivals[ref], names, most) for ref in refs]),
        Column("Ready", [_ready(touched.get(ref)) for ref in refs], goes=1),
    ]
    return fitted_table(columns, width)


def _owner(move: Move) -> Ref:
    return move.workload or Ref("Pod", move.namespace, move.name, "v1")


def _evicted(moves: Sequence[Move], is_followed: bool) -> Text:
    """The Pods that are evicted only to spread a workload are not followed until they have gone."""
    gone = sum(move.gone or not is_followed for move in moves)
    leaving = len(moves) - gone
    if len(moves) <= _MOST_MARKS:
        return line(("◌" * leaving, ACCENT), ("✓" * gone, GOOD))
    return line((f"◌{leaving:,} " if leaving else "", ACCENT), (f"✓{gone:,}" if gone else "", GOOD))


def _landed(arrivals: Sequence[Arrival], names: Mapping[str, str], most: int) -> Text:
    if not arrivals:
        return Text()
    unready_first = sorted(arrivals, key=lambda arrival: not arrival.pods.unready)
    places = (
        line(pod_marks(each.pods, _MOST_MARKS), " ", names[each.node] if each.node else ("no node yet", WARN))
        for each in unready_first[:most]
    )
    more = f" +{len(arrivals) - most:,} more" if len(arrivals) > most else ""
    return line(("──▶ ", ACCENT), Text("  ").join(places), (more, FAINT))


def _ready(each: Touched | None) -> Text:
    if each is None or not each.ready_before:
        return Text()
    tone = GOOD if each.ready >= each.ready_before else WARN if each.ready else BAD
    return Text(f"{each.ready:,}, had {each.ready_before:,}", tone)
