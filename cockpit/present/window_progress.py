"""Draws a running window as one picture, for the terminal, the pane and a replay alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from cockpit.analysis.window.outcome import did_harm
from cockpit.model.text import count, listing
from cockpit.model.window import Ending, Phase, Window
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, cut, line, meter, notes, side_by_side, wrapped
from cockpit.present.night.gates import gate_lines, gate_signs, wait_lines
from cockpit.present.night.moves import move_lines
from cockpit.present.night.nodes import node_lines
from cockpit.present.night.timeline import timeline_lines
from cockpit.present.node_cards import POD_LEGEND
from cockpit.present.words import window_run as words
from cockpit.present.words.night import pause_asked_text, time_left_text

_TONES = {None: "", Ending.DONE: GOOD, Ending.STOPPED: BAD, Ending.ABORTED: WARN}
_TITLES_FROM, _GAPS_FROM = 28, 42  # lines
_WAIT_LINES, _MOST_WAIT_LINES, _LOWEST_MOVES = 3, 9, 8
_TWO_COLUMNS_FROM, _GATES_WIDTH, _GAP = 110, 40, 3  # columns
_MOST_PRINTED = 12
_PRINTED, _MOVE_LEGEND = "The commands' output", "◌ terminating  ✓ has left"
_NOT_PROBED = "No Service is probed, so lost requests are not counted."


@dataclass(frozen=True)
class _Part:
    draw: Callable[[int], list[Text]]  # It is given a height, and may use less.
    least: int
    weight: int = 1  # The spare lines are shared out by this.


def window_lines(
    window: Window, now: float, width: int, height: int, output: Sequence[str] = ()
) -> list[Text]:
    """`output` is what the commands have printed."""
    top = cut(_top_lines(window, now, width), max(3, height // 3))
    has_titles = height >= _TITLES_FROM

    def part(title: str, note: str, draw: Callable[[int], list[Text]], least: int, weight: int) -> _Part:
        if not has_titles:
            return _Part(draw, least, weight)
        return _Part(lambda room: _titled(title, note, width, draw(room - 1)), least + 1, weight)

    def gates(room: int) -> list[Text]:
        return gate_lines(window, now, width, min(room, 2))

    printed = () if window.ending else output
    legend = POD_LEGEND if window.picture else ""
    parts = [
        _Part(partial(_wait_lines, window, now, width), _WAIT_LINES),
        part("Nodes", legend, partial(node_lines, window, now, width), 5 if has_titles else 4, 3),
    ]
    if has_titles and width >= _TWO_COLUMNS_FROM:
        beside = partial(_gates_beside_moves, window, now, printed, width)
        parts.append(_Part(beside, max(_LOWEST_MOVES, len(gate_signs(window)) + 1)))
    else:
        parts.append(part("Gates", "", gates, 1, 1))
        parts.append(part("Moving Pods", _MOVE_LEGEND, partial(move_lines, window, width), 2, 2))
        parts.append(part(_PRINTED, "", partial(_printed_lines, printed), 1, 1))
    timeline = partial(_timeline_lines, window, now, width)
    parts.append(part("So far", _requests_note(window), timeline, min(3, len(window.losses) or 1) + 1, 2))
    return [*top, *_stacked(parts, height - len(top), has_gaps=height >= _GAPS_FROM)][:height]


def _stacked(parts: Sequence[_Part], height: int, has_gaps: bool) -> list[Text]:
    """Gives each part its least height, shares the rest out, and then offers each what the others left."""
    drawn = {part: lines for part in parts if (lines := part.draw(part.least))}
    height -= len(drawn) if has_gaps else 0

    def grow(part: _Part, share: float) -> None:
        if (spare := int(share * (height - sum(map(len, drawn.values()))))) > 0:
            drawn[part] = max(part.draw(len(drawn[part]) + spare), drawn[part], key=len)

    shown = list(drawn)
    for index, part in enumerate(shown):
        grow(part, part.weight / sum(later.weight for later in shown[index:]))
    for part in (shown[0], *reversed(shown[1:])):  # The nodes come last, because they take all they can get.
        grow(part, 1)
    gap = [Text()] if has_gaps else []
    return [row for lines in drawn.values() for row in (*gap, *lines)]


def _titled(title: str, note: str, width: int, lines: list[Text]) -> list[Text]:
    if not lines:
        return []
    note = f" {note}" if note and len(title) + len(note) + 6 <= width else ""
    return [line((title, "bold"), (f" {'─' * (width - len(title) - len(note) - 1)}{note}", FAINT)), *lines]


def _top_lines(window: Window, now: float, width: int) -> list[Text]:
    tone = BAD if did_harm(window) else _TONES[window.ending]
    lines = wrapped(words.headline(window, now), width, f"bold {tone}")
    if window.steps:
        phases = sum(list(Phase).index(step.phase) for step in window.steps)
        done = phases / (len(Phase) - 1) / len(window.steps)
        left = "" if window.ending else time_left_text(window, now)
        bar = meter(done, max(10, min(width // 2, width - len(left) - 2)), GOOD)
        lines += wrapped(line(bar, f"  {left}"), width)
    if window.pause_asked_by and not window.ending:
        lines += wrapped(pause_asked_text(window), width, f"bold {WARN}", "! ")
    return lines


def _wait_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    """It keeps some lines even while nothing is awaited, so that the parts below it do not jump."""
    if window.ending is Ending.STOPPED:
        return cut(notes(words.state_texts(window), width), height)
    lines = wait_lines(window, now, width, min(height, _MOST_WAIT_LINES))
    return lines + [Text()] * (min(height, _WAIT_LINES) - len(lines))


def _gates_beside_moves(
    window: Window, now: float, output: Sequence[str], width: int, height: int
) -> list[Text]:
    gates_width = max(_GATES_WIDTH, min(46, width // 4))
    moves_width = width - gates_width - _GAP
    nodes = [step.node for step in window.under_way or window.unfinished[:1]]
    title = f"Gates for {listing(nodes, 1)}" if nodes else "Gates"
    gates = gate_lines(window, now, gates_width, height - 1)
    moves = move_lines(window, moves_width, height // 2 if output else height - 1)
    right = _titled("Moving Pods", _MOVE_LEGEND, moves_width, moves or [Text("No Pod is moving.", FAINT)])
    right += _titled(_PRINTED, "", moves_width, _printed_lines(output, height - len(right) - 1))
    columns = [
        _titled(title if len(title) < gates_width else "Gates", "", gates_width, gates),
        right,
    ]
    return side_by_side(columns, gates_width, _GAP)


def _printed_lines(output: Sequence[str], height: int) -> list[Text]:
    return [Text(text, FAINT) for text in output[-min(height, _MOST_PRINTED) :]] if height > 0 else []


def _requests_note(window: Window) -> str:
    return f"{count(len(window.losses), 'Service is', 'Services are')} probed" if window.losses else ""


def _timeline_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    if window.losses:
        return timeline_lines(window, window.ended or now, width, height)
    return [*timeline_lines(window, window.ended or now, width, height - 1), Text(_NOT_PROBED, FAINT)]
