"""The history of an HPA's load and replicas."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

from rich.text import Text

from cockpit.model.autoscaler import Metric
from cockpit.model.scaling import ChartPoint
from cockpit.model.text import span
from cockpit.present.layout import ACCENT, FAINT, WARN, block, line


def history(
    points: Sequence[ChartPoint], metric: Metric, now: float, step: float, width: int, rows: int
) -> list[Text]:
    """`rows` of bars with the target dashed across them, then the replica count. The right edge is now."""
    times, label = [point.at for point in points], max(4, len(metric.show(metric.target * 4))) + 1
    edge = (now // step + 1) * step  # so that the picture moves once a step and not on each paint
    found = (bisect_right(times, edge - age * step) for age in range(width - label - 1, -1, -1))
    return _picture(tuple(points[index - 1] if index else None for index in found), metric, step, label, rows)


@lru_cache(maxsize=1)
def _picture(
    columns: tuple[ChartPoint | None, ...], metric: Metric, step: float, label: int, rows: int
) -> list[Text]:
    top = max([metric.target * 3 // 2, 1, *(point.load or 0 for point in columns if point)])
    target_row = min(rows - 1, metric.target * rows // top)
    lines = []
    for row in range(rows - 1, -1, -1):
        mark = (
            metric.show(metric.target) if row == target_row else metric.show(top) if row == rows - 1 else ""
        )
        text = line((f"{mark if rows > 1 else 'load':>{label - 1}} ", FAINT))
        for point in columns:
            if point and point.load is None and not row:
                text.append("?", WARN)
                continue
            load = point.load if point else None
            bar = " " if load is None else block(max(load / top * rows * 8, 1) - row * 8)
            if bar == " ":
                text.append("╌" if row == target_row else " ", FAINT)
            else:
                text.append(bar, WARN if (load or 0) > metric.target else ACCENT)
        lines.append(text)
    lines.append(line((f"{'pods':>{label - 1}} ", FAINT), _counts(columns)))
    if rows > 2:
        past = f"{span(len(columns) * step)} ago"
        lines.append(Text(f"{'':{label}}{past}{'now':>{max(4, len(columns) - len(past))}}", FAINT))
    return lines


def _counts(columns: Sequence[ChartPoint | None]) -> Text:
    """The count, written where it changes, but never right after another: 2 and 3 would read as 23."""
    text, shown = line(), None
    for index, point in enumerate(columns):
        if len(text) > index:
            continue
        room = 0 if text.plain[-1:].isdigit() else len(columns) - index
        if point and point.replicas != shown and len(str(point.replicas)) <= room:
            text.append(str(shown := point.replicas), "bold")
        else:
            text.append("─" if point else " ", FAINT)
    return text
