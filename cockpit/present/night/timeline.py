"""Draws the window so far on one axis of time: each node's turn, the holds, and each Service's requests."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from rich.text import Text

from cockpit.analysis.window.timing import running_seconds
from cockpit.model.text import clock
from cockpit.model.window import NodeStep, ServiceLoss, Window
from cockpit.model.window_picture import RequestSample
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, fitted, line, short
from cockpit.present.names import shortened
from cockpit.present.words.loss import loss_text

_Cell = tuple[str, str]
_BLANK, _IDLE, _HOLD = (" ", ""), ("·", FAINT), ("×", f"bold {BAD}")
_MOVING, _WORKING, _RETURNING = ("█", ACCENT), ("▒", "magenta"), ("░", "blue")
_ANSWERED, _LOST = ("▆", GOOD), ("×", f"bold {BAD}")
_TALLEST_CHART = 2
_FULL_REMARKS_FROM = 140  # columns


class _Axis:
    """Maps times to columns. The times in which no cockpit was running the window take no room."""

    def __init__(self, window: Window, now: float, width: int) -> None:
        self._window, self.width = window, width
        self._seconds = max(1, running_seconds(window, window.began, now))

    def columns(self, start: float, end: float) -> range:
        return range(self._column(start), self._column(end) + 1)

    def _column(self, moment: float) -> int:
        share = running_seconds(self._window, self._window.began, moment) / self._seconds
        return min(self.width - 1, int(share * self.width))


def timeline_lines(window: Window, now: float, width: int, height: int) -> list[Text]:
    losses = sorted(window.losses, key=lambda loss: (not loss.failing, not loss.counts.lost))[:height]
    begun = [step for step in window.steps if step.began]
    has_ends = height > len(losses) + 1
    room, lines = height - len(losses) - has_ends, []
    labels = ["nodes", *(loss.service for loss in losses), *(_names(begun) if room > len(begun) else ())]
    label_width = min(width // 4, max(map(len, labels)))
    remarks = [_remark(loss, width >= _FULL_REMARKS_FROM) for loss in losses]
    remark_width = max((remark.cell_len + 2 for remark in remarks), default=0)
    axis = _Axis(window, now, max(10, width - label_width - 2 - remark_width))

    def row(label: str, cells: Sequence[_Cell], remark: Text | str = "") -> Text:
        runs = ((mark * len(list(alike)), style) for (mark, style), alike in groupby(cells))
        return line(fitted(Text(label), label_width + 2), *runs, "  ", remark)

    holds = _holds(window, axis, now)
    if room > len(begun):
        names = shortened(_names(begun), label_width)
        lines += [row(names[step.node], _turns([step], axis, now)) for step in begun]
        lines += [row("holds", holds)]
    elif room > 0:
        turns = _turns(begun, axis, now)
        lines += [row("nodes", [h if h is _HOLD else t for h, t in zip(holds, turns, strict=True)])]
    tall = min(_TALLEST_CHART, 1 + (room - len(lines)) // max(1, len(losses)))
    samples = (window.picture and window.picture.requests) or {}
    for loss, remark in zip(losses, remarks, strict=True):
        *upper, lowest = _chart(samples.get(loss.service, ()), axis, tall if samples else 1)
        lines += [
            *(row("", cells) for cells in upper),
            row(short(loss.service, label_width), lowest, remark),
        ]
    if has_ends:
        lines.append(line(" " * (label_width + 2), _ends(window, axis.width)))
    return lines


def _names(steps: Sequence[NodeStep]) -> list[str]:
    return [step.node for step in steps]


def _ends(window: Window, width: int) -> Text:
    legend = line(_MOVING, " Pods move  ", _WORKING, " work  ", _RETURNING, " return  ")
    legend = line(legend if window.steps else "", _HOLD, " hold", " or loss" if window.losses else "")
    start = clock(window.began)
    room = width - len(start) - len("now")
    legend = legend if legend.cell_len + 4 <= room else line()
    legend.align("center", max(0, room))
    return line((start, FAINT), legend, ("now", FAINT))


def _turns(steps: Sequence[NodeStep], axis: _Axis, now: float) -> list[_Cell]:
    cells = [_IDLE] * axis.width
    for step in steps:
        for start, cell in (
            (step.began, _MOVING),
            (step.work_began, _WORKING),
            (step.work_ended, _RETURNING),
        ):
            for column in axis.columns(start, step.ended or now) if start else ():
                cells[column] = cell
    return cells


def _holds(window: Window, axis: _Axis, now: float) -> list[_Cell]:
    cells = [_IDLE] * axis.width
    for gate in (
        *(gate for step in window.steps for gate in step.gates),
        *window.spreading_gates,
        window.wait,
    ):
        if gate and gate.awaited.is_hold:
            for column in axis.columns(gate.since, gate.opened or now):
                cells[column] = _HOLD
    return cells


def _chart(samples: Sequence[RequestSample], axis: _Axis, height: int) -> list[list[_Cell]]:
    """Returns the rows from the top down. A column's lost requests fill it from the top, however few."""
    sent, lost = [0] * axis.width, [0] * axis.width
    for before, after in pairwise(samples):
        for column in axis.columns(before.at, after.at):
            sent[column] += after.requests - before.requests
            lost[column] += after.lost - before.lost

    def cell(column: int, level: int) -> _Cell:
        if sent[column] <= 0:
            return _BLANK
        if lost[column] * height > level * sent[column]:
            return _LOST
        return ("█", GOOD) if level else _ANSWERED

    return [[cell(column, level) for column in range(axis.width)] for level in range(height)]


def _remark(loss: ServiceLoss, in_full: bool) -> Text:
    counts = loss.counts
    if not counts.requests:
        text = line(("no requests yet", FAINT))
    else:
        numbers = loss_text(counts) if in_full else f"{counts.lost:,} of {counts.requests:,}"
        text = line((f"lost {numbers}", BAD if counts.lost else GOOD))
    if loss.failing:
        text.append(", failing", f"bold {BAD}")
    if loss.uncounted or loss.problem:
        text.append(f", {loss.uncounted:,} not counted" if loss.uncounted else ", with a gap", WARN)
    return text
