"""Turns a simulation into one self-contained HTML page."""

import math
from collections.abc import Sequence
from html import escape

from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.tuning import Tuning
from cockpit.model.text import span
from cockpit.present.report.charts import svg_figure, svg_text
from cockpit.present.report.files import page, section_html
from cockpit.present.report.outline import Section
from cockpit.present.simulation import words
from cockpit.present.simulation.patch import patch_command, patch_text

_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 880, 16, 220
_REPLICAS_TOP, _REPLICAS_BOTTOM, _OVERLOAD_BOTTOM = 236, 286, 310
_AXES = f'<path class="axis" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>'


def simulation_page(simulation: Simulation) -> str:
    told = [*words.details(simulation), *words.warnings(simulation)]
    parts = [f"<h1>{escape(words.title(simulation))}</h1>"]
    parts += [section_html(Section(words.answer(simulation), told), "answer"), _chart(simulation)]
    if tuning := simulation.tuning:
        first, *others = words.tuning_answer(tuning)
        parts.append(section_html(Section(first, [*others, patch_text(simulation)]), "answer"))
        if command := patch_command(simulation):
            parts.append(f"<pre>{escape(command)}</pre>")
        table = [words.CANDIDATE_HEADINGS, *(cells for _, cells in words.candidate_rows(tuning))]
        parts += [_trade(tuning), section_html(Section("Each setting, over the whole trace", table=table))]
    return page([*parts, section_html(Section("The model assumes", words.assumptions(simulation)))])


def _chart(simulation: Simulation) -> str:
    trace, slices = simulation.trace, simulation.slices(_RIGHT - _LEFT)
    top = max(max(part.load, part.capacity) for part in slices)
    counts = [part.replicas for part in slices]

    def x(at: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * at / trace.seconds

    def y(load: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * load / top

    def steps(heights: Sequence[float]) -> str:
        return f"M{_LEFT} {heights[0]:.1f}" + "".join(f"V{height:.1f}h1" for height in heights)

    loads, capacities = [y(part.load) for part in slices], [y(part.capacity) for part in slices]
    overloads = [
        _OVERLOAD_BOTTOM - (math.ceil(3 + 13 * part.overloaded) if part.overloaded else 0) for part in slices
    ]
    replicas = [_REPLICAS_BOTTOM - (_REPLICAS_BOTTOM - _REPLICAS_TOP) * n / max(counts) for n in counts]
    gaps = "".join(
        f"M{x(gap.start):.1f} {_TOP}V{_BOTTOM}h{max(1.5, x(gap.end) - x(gap.start)):.1f}V{_TOP}z"
        for gap in trace.gaps
    )
    parts = [
        _AXES,
        f'<path class="gap" d="{gaps}"/><path class="load" d="{steps(loads)}V{_BOTTOM}H{_LEFT}z"/>',
        f'<path class="capacity" d="{steps(capacities)}"/>',
        f'<path class="loss" d="{steps(overloads)}V{_OVERLOAD_BOTTOM}H{_LEFT}z"/>',
        f'<path class="gap" d="{steps(replicas)}V{_REPLICAS_BOTTOM}H{_LEFT}z"/>',
    ]
    marks = {_TOP + 8: words.amount(top), (_TOP + _BOTTOM) // 2: "load", _BOTTOM: "0"}
    marks |= {
        _REPLICAS_TOP + 8: f"{max(counts):,}",
        _REPLICAS_BOTTOM: "replicas",
        _OVERLOAD_BOTTOM: "overload",
    }
    parts += [svg_text(_LEFT - 6, height, mark, "end") for height, mark in marks.items()]
    for share, anchor in ((0, "start"), (0.25, "middle"), (0.5, "middle"), (0.75, "middle"), (1, "end")):
        at = share * trace.seconds
        parts.append(svg_text(x(at), _OVERLOAD_BOTTOM + 16, words.time_text(trace, at), anchor))
    caption = "The load, and as a line the capacity of the Ready Pods"
    return svg_figure(caption + (". Grey stripes are gaps" if gaps else ""), _OVERLOAD_BOTTOM + 24, parts)


def _trade(tuning: Tuning) -> str:
    rows = words.candidate_rows(tuning)
    dearest = max(candidate.whole.replica_hours for candidate, _ in rows)
    longest = max(1, *(candidate.whole.overloaded_seconds for candidate, _ in rows))
    parts = [
        _AXES,
        svg_text(_LEFT - 6, _TOP + 8, span(longest), "end"),
        svg_text(_LEFT - 6, _BOTTOM, "0", "end"),
    ]
    parts.append(svg_text(_LEFT - 6, (_TOP + _BOTTOM) / 2, "overloaded", "end"))
    parts.append(svg_text(_RIGHT, _BOTTOM + 18, f"{words.amount(dearest)} replica-hours", "end"))
    for candidate, (mark, *_) in sorted(rows, key=lambda row: row[1][0]):
        x = _LEFT + (_RIGHT - _LEFT) * candidate.whole.replica_hours / dearest
        y = _BOTTOM - (_BOTTOM - _TOP) * candidate.whole.overloaded_seconds / longest
        tip = f"<title>{escape(words.setting_text(candidate.setup, tuning.today.setup))}</title>"
        parts.append(
            f'<circle class="{"none" if mark else "gap"}" cx="{x:.1f}" cy="{y:.1f}" r="5">{tip}</circle>'
        )
        if mark == "today":
            parts.append(svg_text(x + 8, y - 4, mark))
        elif mark:
            parts.append(svg_text(x - 8, y - 4, mark, "end"))
    return svg_figure("Cost against overload. The lower left is best", _BOTTOM + 24, parts)
