"""Draws nodes as boxes with their Pods inside, for a running window and for the overview."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.model.record import record
from cockpit.model.text import count
from cockpit.model.window_picture import NodeContents, PodTally
from cockpit.present.layout import ACCENT, FAINT, GOOD, WARN, fitted, line, short, side_by_side
from cockpit.present.names import shortened

POD_LEGEND = "● Ready  ○ not Ready  ◌ terminating  □ stays with its node"
LOWEST_CARD = 5
_NARROWEST_CARD, _EDGE_WIDTH, _EDGE_HEIGHT = 32, 4, 2
_MOST_MARKS = 8  # A workload with more Pods on the node has them counted.


@record
class NodeCard:
    node: str
    mark: str
    tone: str
    facts: Sequence[Text]  # These lines stand above the Pods.
    contents: NodeContents | None


def _states(pods: PodTally) -> list[tuple[str, str, int]]:
    states = [
        ("◌", ACCENT, pods.terminating),
        ("○", WARN, pods.unready),
        ("●", GOOD, pods.ready),
        ("□", FAINT, pods.resident),
    ]
    return [state for state in states if state[2]]


def pod_marks(pods: PodTally, width: int) -> Text:
    """Draws a mark for each Pod. Where those do not fit, it gives the number in each state."""
    if pods.total <= width:
        return line(*((mark * number, style) for mark, style, number in _states(pods)))
    return Text(" ").join(Text(f"{mark}{number:,}", style) for mark, style, number in _states(pods))


def cards_that_fit(width: int, height: int) -> int:
    return max(1, (width + 1) // (_NARROWEST_CARD + 1)) * (height // LOWEST_CARD)


def card_lines(cards: Sequence[NodeCard], width: int, height: int) -> list[Text]:
    """Sets the cards in rows, which are no taller than their contents need."""
    rows = -(-len(cards) // cards_that_fit(width, LOWEST_CARD))
    across = -(-len(cards) // rows)
    card_width = (width + 1) // across - 1
    names = shortened((card.node for card in cards), card_width - 8)
    lines = []
    for start in range(0, len(cards), across):
        row = cards[start : start + across]
        bodies = [_body(card, card_width - _EDGE_WIDTH, height // rows - _EDGE_HEIGHT) for card in row]
        tallest = max(map(len, bodies))
        boxes = [
            _box(card, names[card.node], body + [Text()] * (tallest - len(body)), card_width)
            for card, body in zip(row, bodies, strict=True)
        ]
        lines += side_by_side(boxes, card_width, 1)
    return lines


def _box(card: NodeCard, name: str, body: Sequence[Text], width: int) -> list[Text]:
    edge = card.tone or FAINT
    title = line(("╭─ ", edge), (f"{card.mark} ", card.tone), (short(name, width - 8), "bold"), " ")
    total = f" {count(card.contents.pods.total, 'Pod')} " if card.contents else ""
    return [
        line(title, ("─" * (width - title.cell_len - 1) + "╮", edge)),
        *(line(("│ ", edge), fitted(row, width - _EDGE_WIDTH), (" │", edge)) for row in body),
        line(("╰" + "─" * (width - len(total) - 3), edge), (total, FAINT), ("─╯", edge)),
    ]


def _body(card: NodeCard, width: int, height: int) -> list[Text]:
    facts = list(card.facts[: max(1, height - 1)])
    if card.contents is None:
        return facts
    room, pods = height - len(facts), card.contents.pods
    if not pods.total:
        return [*facts, Text("No Pod is here.", FAINT)]
    if room >= 2 and (named := _workload_lines(card.contents, width, room)):
        return [*facts, *named]
    marks = pod_marks(pods, width * room)
    return [*facts, *(marks[start : start + width] for start in range(0, len(marks), width))]


def _workload_lines(contents: NodeContents, width: int, height: int) -> list[Text]:
    workloads, total = contents.workloads, contents.pods.total
    if not workloads:
        return []
    if len(workloads) > height or sum(each.pods.total for each in workloads) < total:
        workloads = workloads[: height - 1]
    marks = [pod_marks(each.pods, _MOST_MARKS) for each in workloads]
    indent = max(mark.cell_len for mark in marks) + 1
    lines = [
        line(fitted(mark, indent), (short(each.name, width - indent), FAINT if each.pods.resident else ""))
        for mark, each in zip(marks, workloads, strict=True)
    ]
    rest = PodTally(
        contents.pods.ready - sum(each.pods.ready for each in workloads),
        contents.pods.unready - sum(each.pods.unready for each in workloads),
        contents.pods.terminating - sum(each.pods.terminating for each in workloads),
        contents.pods.resident - sum(each.pods.resident for each in workloads),
    )
    return [*lines, line(pod_marks(rest, width - 7), (" others", FAINT))] if rest.total else lines
