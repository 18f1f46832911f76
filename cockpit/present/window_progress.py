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
_TITLES_FROM = 28  # lines
_TWO_COLUMNS_FROM, _GATES_WIDTH, _GAP = 110, 40, 3  # columns
_MOST_PRINTED = 12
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
    top = cut(_top_lines(window, now, width), max(2, height // 4))
    has_titles = height >= _TITLES_FROM

    def part(title: str, note: str, draw: Callable[[int], list[Text]], least: int, weight: int) -> _Part:
        if not has_titles:
            return _Part(draw, least, weight)
        return _Part(lambda room: _titled(title, note, width, draw(room - 1)), least + 1, weight)

    nodes = partial(node_lines, window, now, width)
    parts = [
        _Part(partial(_wait_lines, window, now, width), 3 if has_titles else 2),
        part("Nodes", POD_LEGEND if window.picture else "", nodes, 5 if has_titles else 4, 3),
    ]
    if has_titles and width >= _TWO_COLUMNS_FROM:
        parts.append(_Part(partial(_gates_beside_moves, window, now, width), len(gate_signs(window)) + 1))
    else:
        parts.append(part("Gates", "", lambda room: gate_lines(window, now, width, min(room, 2)), 2, 1))
        parts.append(part("Moving Pods", "", partial(move_lines, window, width), 2, 2))
    if output and not window.ending:
        parts.append(part("The command's output", "", partial(_printed_lines, output), 1, 1))
    timeline = partial(_timeline_lines, window, now, width)
    parts.append(part("So far", _requests_note(window), timeline, min(3, len(window.losses) or 1) + 1, 2))
    return [*top, *_stacked(parts, height - len(top))][:height]


def _stacked(parts: Sequence[_Part], height: int) -> list[Text]:
    """Gives each part its least height, shares the rest out, and then offers each what the others left."""
    drawn = [part.draw(part.least) for part in parts]
    for shares in (True, False):
        for index, part in enumerate(parts):
            spare = max(0, height - sum(map(len, drawn)))
            if shares:
                spare = spare * part.weight // sum(later.weight for later in parts[index:])
            if spare and drawn[index]:
                drawn[index] = max(part.draw(len(drawn[index]) + spare), drawn[index], key=len)
    drawn = [lines for lines in drawn if lines]
    gap = [Text()] if sum(map(len, drawn)) + len(drawn) <= height else []
    return [row for lines in drawn for row in (*gap, *lines)]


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
    lines = wait_lines(window, now, width, height)
    return lines + [Text()] * (min(height, 3) - len(lines))


def _gates_beside_moves(window: Window, now: float, width: int, height: int) -> list[Text]:
    gates_width = max(_GATES_WIDTH, min(46, width // 4))
    moves_width = width - gates_width - _GAP
    nodes = [step.node for step in window.under_way or window.unfinished[:1]]
    title = f"Gates for {listing(nodes, 1)}" if nodes else "Gates"
    gates = gate_lines(window, now, gates_width, height - 1)
    moves = move_lines(window, moves_width, height - 1) or [Text("No Pod is moving.", FAINT)]
    columns = [
        _titled(title if len(title) < gates_width else "Gates", "", gates_width, gates),
        _titled("Moving Pods", "◌ terminating  ✓ has left", moves_width, moves),
    ]
    return side_by_side(columns, gates_width, _GAP)


def _printed_lines(output: Sequence[str], height: int) -> list[Text]:
    return [Text(text, FAINT) for text in output[-min(height, _MOST_PRINTED) :]]


def _requests_note(window: Window) -> str:
    return f"{count(len(window.losses), 'Service is', 'Services are')} probed" if window.losses else ""


def _timeline_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    if window.losses:
        return timeline_lines(window, window.ended or now, width, height)
    return [*timeline_lines(window, window.ended or now, width, height - 1), Text(_NOT_PROBED, FAINT)]
