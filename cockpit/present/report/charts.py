"""Draws the report's charts as inline SVG, on one shared time axis."""

from collections.abc import Sequence
from html import escape

from cockpit.analysis.loss import wilson
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.present.words.loss import cause_text, loss_text, round_label

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 880, 12, 112


def svg_text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def svg_figure(caption: str, height: float, parts: Sequence[str]) -> str:
    svg = (
        f'<svg viewBox="0 0 900 {height:g}" role="img" aria-label="{escape(caption)}">{"".join(parts)}</svg>'
    )
    return f"<figure><figcaption>{escape(caption)}</figcaption>{svg}</figure>"


class _Plot:
    def __init__(self, snapshot: Snapshot, top: float, label: str) -> None:
        self._start, self._top = snapshot.history.opened, max(top, 1)
        self._length = max(snapshot.at - self._start, 1)
        self.parts = [f'<path class="axis" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>']
        self.parts += [svg_text(_LEFT - 6, _TOP + 8, label, "end"), svg_text(_LEFT - 6, _BOTTOM, "0", "end")]
        for quarter in range(5):
            after = self._length * quarter / 4
            self.parts.append(
                svg_text(
                    self.x(self._start + after),
                    _BOTTOM + 16,
                    span(after),
                    "end" if quarter == 4 else "middle",
                )
            )
        for number, write in enumerate(snapshot.history.writes, 1):
            x = self.x(write.at)
            tip = f"<title>{escape(write.label)}</title>"
            self.parts.append(f'<path class="write" d="M{x:.1f} {_TOP}V{_BOTTOM}">{tip}</path>')
            self.parts.append(svg_text(x, _TOP - 2, str(number), "middle"))

    def x(self, at: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * max(0, at - self._start) / self._length

    def y(self, value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP - 4) * value / self._top

    def steps(self, points: Sequence[tuple[float, int | None]], style: str) -> None:
        """Draws a line of steps. Each value holds until the next, and an unknown value leaves a gap."""
        ends, path, joined = [*(self.x(at) for at, _ in points[1:]), _RIGHT], "", False
        for (at, value), end in zip(points, ends, strict=True):
            if value is not None:
                path += f"{'L' if joined else 'M'}{self.x(at):.1f} {self.y(value):.1f}H{end:.1f}"
            joined = value is not None
        self.parts.append(f'<path class="{style}" d="{path}"/>')

    def figure(self, caption: str) -> str:
        return svg_figure(caption, _BOTTOM + 24, self.parts)


def charts(snapshot: Snapshot) -> list[str]:
    found, scalings, tally = [], snapshot.history.scalings, snapshot.traffic.tally
    if snapshot.hpa.inputs and snapshot.hpa.inputs.autoscaler.metrics and snapshot.hpa.chart:
        metric = snapshot.hpa.inputs.autoscaler.metrics[0]
        top = max(metric.target, *(point.load or 0 for point in snapshot.hpa.chart))
        plot = _Plot(snapshot, top, metric.show(top))
        plot.steps([(snapshot.history.opened, metric.target)], "target")
        plot.steps([(point.at, point.load) for point in snapshot.hpa.chart], "line")
        found.append(plot.figure(f"{metric.label}, against its target of {metric.show(metric.target)}"))
    workload = snapshot.objects.workload
    first = scalings[0].before if scalings else workload and workload.replicas
    if first:
        points = [(snapshot.history.opened, first), *((scaling.at, scaling.after) for scaling in scalings)]
        plot = _Plot(snapshot, most := max(replicas for _, replicas in points), str(most))
        plot.steps(points, "line")
        found.append(plot.figure("Replicas. The numbered marks are the writes, in order"))
    if tally and tally.bursts:
        plot = _Plot(snapshot, worst := max(burst.counts.lost for burst in tally.bursts), str(worst))
        for burst in tally.bursts:
            x, y = plot.x(burst.start), min(plot.y(burst.counts.lost), _BOTTOM - 4)
            size = f'width="{max(3, plot.x(burst.end) - x):.1f}" height="{_BOTTOM - y:.1f}"'
            tip = f"<title>{escape(cause_text(burst))}</title>"
            plot.parts.append(f'<rect class="loss" x="{x:.1f}" y="{y:.1f}" {size}>{tip}</rect>')
        found.append(plot.figure("Requests lost in each burst"))
    return found + _intervals(snapshot)


def _intervals(snapshot: Snapshot) -> list[str]:
    tally = snapshot.traffic.tally
    rounds = [item for item in tally.rounds if item.plain.requests] if tally else []
    if len(rounds) < 2:
        return []
    ranges = [wilson(item.plain.lost, item.plain.requests) for item in rounds]
    scale, parts = 330 / max(high for _, high in ranges), []
    for row, (item, (low, high)) in enumerate(zip(rounds, ranges, strict=True)):
        y, share = 14 + 22 * row, item.plain.lost / item.plain.requests
        parts += [
            svg_text(320, y + 4, round_label(item)[:48], "end"),
            f'<path class="line" d="M{330 + low * scale:.1f} {y}H{330 + high * scale:.1f}"/>',
            f'<circle class="{"loss" if share else "none"}" cx="{330 + share * scale:.1f}" cy="{y}" r="4"/>',
            svg_text(675, y + 4, loss_text(item.plain)),
        ]
    return [svg_figure("Loss in each round, with its 95% interval", 22 * len(rounds) + 8, parts)]
