"""Draws nodes as boxes with their Pods inside, for a running window and for the overview."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.model.record import record
from cockpit.model.text import count
from cockpit.model.window_picture import NodeContents, PodTally
from cockpit.present.layout import ACCENT, FAINT, GOOD, WARN, block, fitted, line, meter, short, side_by_side
from cockpit.present.names import shortened

POD_LEGEND = "● Ready  ○ not Ready  ◌ terminating  □ stays with its node"
LOWEST_CARD = 5
_NARROWEST_CARD, _EDGE_WIDTH, _EDGE_HEIGHT = 28, 4, 2
_NARROWEST_TILE = 18
_TANK_WIDTH, _LOWEST_TANK, _NARROWEST_WITH_TANKS = 5, 8, 32
_NEARLY_FULL = 0.85
_MOST_MARKS = 8  # A workload with more Pods on the node has them counted.


@record
class NodeCard:
    node: str
    mark: str
    tone: str
    facts: Sequence[Text]  # These lines stand above the Pods.
    contents: NodeContents | None
    gauges: Sequence[tuple[str, float]] = ()  # Each has a name of three letters, and the share that is taken.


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
    """Sets the cards in rows that fill the height, so that nothing jumps as Pods come and go."""
    rows = -(-len(cards) // cards_that_fit(width, LOWEST_CARD))
    across = -(-len(cards) // rows)
    card_width, body_height = (width + 1) // across - 1, height // rows - _EDGE_HEIGHT
    names, inner = shortened((card.node for card in cards), card_width - 8), card_width - _EDGE_WIDTH
    bodies = [_body(card, inner, body_height, as_tiles=True) for card in cards]
    if any(len(body) > body_height for body in bodies):
        bodies = [_body(card, inner, body_height, as_tiles=False) for card in cards]
    boxes = [
        _box(card, names[card.node], body + [Text()] * (body_height - len(body)), card_width)
        for card, body in zip(cards, bodies, strict=True)
    ]
    starts = range(0, len(cards), across)
    return [row for start in starts for row in side_by_side(boxes[start : start + across], card_width, 1)]


def _box(card: NodeCard, name: str, body: Sequence[Text], width: int) -> list[Text]:
    edge = card.tone or FAINT
    title = line(("╭─ ", edge), (f"{card.mark} ", card.tone), (short(name, width - 8), "bold"), " ")
    total = f" {count(card.contents.pods.total, 'Pod')} " if card.contents else ""
    return [
        line(title, ("─" * (width - title.cell_len - 1) + "╮", edge)),
        *(line(("│ ", edge), fitted(row, width - _EDGE_WIDTH), (" │", edge)) for row in body),
        line(("╰" + "─" * (width - len(total) - 3), edge), (total, FAINT), ("─╯", edge)),
    ]


def _body(card: NodeCard, width: int, height: int, as_tiles: bool) -> list[Text]:
    """With `as_tiles` it may return more lines than the height."""
    has_tanks = bool(card.gauges) and height >= _LOWEST_TANK and width >= _NARROWEST_WITH_TANKS
    facts = list(card.facts)
    if has_tanks:
        width -= _TANK_WIDTH * len(card.gauges)
    elif card.gauges:
        size = width // len(card.gauges) - _TANK_WIDTH
        meters = (line((f"{name} ", FAINT), meter(s, size, _load_tone(s))) for name, s in card.gauges)
        facts.append(Text(" ").join(meters))
    facts = facts[: max(1, height - 1)]
    lines = facts + (_pod_lines(card.contents, width, height - len(facts), as_tiles) if card.contents else [])
    return side_by_side([lines, _tanks(card.gauges, height)], width, 0) if has_tanks else lines


def _load_tone(share: float) -> str:
    return WARN if share > _NEARLY_FULL else ACCENT


def _tanks(gauges: Sequence[tuple[str, float]], height: int) -> list[Text]:
    def level(share: float, row: int) -> tuple[str, str]:
        eighths = round(8 * (share * (height - 2) - row))
        return (f"  {block(eighths) * 3}", _load_tone(share)) if eighths > 0 else ("  ···", FAINT)

    return [
        line(*(f"{share:>{_TANK_WIDTH}.0%}" for _, share in gauges)),
        *(line(*(level(share, row) for _, share in gauges)) for row in reversed(range(height - 2))),
        line(*((f"{name:>{_TANK_WIDTH}}", FAINT) for name, _ in gauges)),
    ]


def _pod_lines(contents: NodeContents, width: int, height: int, as_tiles: bool) -> list[Text]:
    if not contents.pods.total:
        return [Text("No Pod is here.", FAINT)]
    if as_tiles and sum(each.pods.total for each in contents.workloads) == contents.pods.total:
        return _tiles(contents, width, height)
    if height >= 2 and (named := _workload_lines(contents, width, height)):
        return named
    marks = pod_marks(contents.pods, width * height)
    return [marks[start : start + width] for start in range(0, len(marks), width)]


def _tiles(contents: NodeContents, width: int, height: int) -> list[Text]:
    """Draws a box for each Pod. It stops once they are taller than the height."""
    across = max(1, width // _NARROWEST_TILE)
    inner, lines = width // across - 2, list[Text]()
    pods = [
        (each.name, m, s) for each in contents.workloads for m, s, n in _states(each.pods) for _ in range(n)
    ]
    for start in range(0, len(pods), across):
        tiles = [
            [
                Text(f"╭{'─' * inner}╮", style),
                line((f"│{mark} ", style), f"{short(name, inner - 2):<{inner - 2}}", ("│", style)),
                Text(f"╰{'─' * inner}╯", style),
            ]
            for name, mark, style in pods[start : start + across]
        ]
        lines += side_by_side(tiles, inner + 2, 0)
        if len(lines) > height:
            break
    return lines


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
