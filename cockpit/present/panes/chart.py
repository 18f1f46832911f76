"""Draws an HPA's load and replicas over time, with the past on the left and the forecast on the right."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter

from rich.text import Text

from cockpit.model.autoscaler import Metric
from cockpit.model.record import record
from cockpit.model.scaling import ChartPoint
from cockpit.model.text import span
from cockpit.present.layout import ACCENT, FAINT, WARN, block, line, short

_LONGEST_PAST = 600
_REPLICAS, _FORECAST = "blue", "magenta"
_UNKNOWN = "?"
_NOW = ("┊", "bold")

Columns = tuple[ChartPoint, ...]


@record
class Timescale:
    now: float
    step: float  # the picture moves once in this many seconds, and not on each paint
    ahead: float


def hpa_chart(
    past: Sequence[ChartPoint],
    coming: Sequence[ChartPoint],
    metric: Metric,
    time: Timescale,
    width: int,
    height: int,
) -> list[Text]:
    """Draws the chart. The past is stretched to fill its part of the width, however short it is."""
    label = max(9, len(metric.show(metric.target * 4)) + 1)
    right = max(8, (width - label) // 4)
    left = max(1, width - label - right - 1)
    edge = (time.now // time.step + 1) * time.step
    seconds = min(_LONGEST_PAST, max(time.step, (edge - past[0].at) // time.step * time.step))
    before = _sampled(past, [edge - seconds * (left - 1 - n) / max(1, left - 1) for n in range(left)])
    after = _sampled([past[-1], *coming], [time.now + time.ahead * (n + 1) / right for n in range(right)])
    return _picture(before, after, metric, (seconds, time.ahead), label, height)


def _sampled(points: Sequence[ChartPoint], moments: list[float]) -> Columns:
    times = [point.at for point in points]
    return tuple([points[bisect_right(times, moment, 1) - 1] for moment in moments])


@lru_cache(maxsize=1)
def _picture(
    before: Columns, after: Columns, metric: Metric, spans: tuple[float, float], label: int, height: int
) -> list[Text]:
    axis = height >= 3
    rows = height - axis - 1
    replica_rows = rows // 4 if rows >= 6 else 0
    load_rows, every = rows - replica_rows, before + after
    top = max([metric.target * 3 // 2, 1, *(point.load or 0 for point in every)])
    target_row = min(load_rows - 1, metric.target * load_rows // top)
    marks = {0: short(metric.name, label - 1)}
    if load_rows > 1:
        marks |= {load_rows - 1: metric.show(top), target_row: metric.show(metric.target)}
    lines = []

    def add(mark: str, past: Sequence[tuple[str, str]], future: Sequence[tuple[str, str]]) -> None:
        cells = groupby([*past, _NOW, *future], key=itemgetter(1))
        runs = ((_worded("".join(map(itemgetter(0), run))), style) for style, run in cells)
        lines.append(line((f"{mark:>{label - 1}} ", FAINT), *runs))

    @cache  # most columns repeat their neighbour
    def load_cell(load: int | None, row: int, forecast: bool) -> tuple[str, str]:
        if load is None:
            return (_UNKNOWN, WARN) if not row else ("╌" if row == target_row else " ", FAINT)
        bar = block(max(load / top * load_rows * 8, 1) - row * 8)
        if bar == " ":
            return "╌" if row == target_row else " ", FAINT
        colour = WARN if load > metric.target else ACCENT
        return bar, f"{FAINT} {colour}" if forecast else colour

    for row in reversed(range(load_rows)):
        add(
            marks.get(row, ""),
            [load_cell(p.load, row, False) for p in before],
            [load_cell(p.load, row, True) for p in after],
        )
    counts = _counts(before, None), _counts(after, before[-1].replicas)
    if not axis and counts[1].endswith("─" * 11):
        counts = counts[0], f"{counts[1][:-9]} forecast"
    add(
        "replicas",
        [(glyph, FAINT if glyph == "─" else "bold") for glyph in counts[0]],
        [("┄", FAINT) if glyph == "─" else (glyph, f"bold {_FORECAST}") for glyph in counts[1]],
    )
    most = max(1, *(point.replicas for point in every))
    for row in reversed(range(replica_rows)):
        past, future = (
            [(block(p.replicas / most * (replica_rows * 8 - 2) - row * 8), style) for p in columns]
            for columns, style in ((before, _REPLICAS), (after, f"{FAINT} {_REPLICAS}"))
        )
        add("", past, future)
    if axis:
        lines.append(line(" " * label, _axis(len(before), len(after), *spans)))
    return lines


def _worded(cells: str) -> str:
    """Writes "unknown" across each stretch with no reading that is long enough for the word."""
    return re.sub(r"\?{11,}", lambda run: " unknown ".center(len(run[0]), "·"), cells)


def _axis(left: int, right: int, past: float, ahead: float) -> Text:
    parts = max(1, min(4, left // 30, int(past)))
    text = line()
    for part in range(parts):
        text.pad_right(left * part // parts - len(text))
        text.append(f"{span(past * (parts - part) / parts)} ago", FAINT)
    text.truncate(max(0, left - 1), pad=True)
    end = f"+{span(ahead)}"
    titles = (
        title for title in ("forecast, if this load holds", "forecast", "") if len(title + end) + 4 <= right
    )
    title = next(titles, "")
    return (
        text.append("now", "bold")
        .append(f"  {title}", _FORECAST)
        .append(f"{end:>{max(0, right - len(title) - 3)}}", FAINT)
    )


def _counts(columns: Columns, shown: int | None) -> str:
    """Writes the replica count wherever it changes.

    A count never stands right after another, since 2 and 3 would read as 23.
    """
    text = ""
    for index, point in enumerate(columns):
        if len(text) > index:
            continue
        room = 0 if text[-1:].isdigit() else len(columns) - index
        if point.replicas != shown and len(str(point.replicas)) <= room:
            text += str(shown := point.replicas)
        else:
            text += "─"
    return text
