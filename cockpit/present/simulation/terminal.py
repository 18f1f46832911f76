"""Shows a simulation as lines of text, with its chart."""

import math
from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.simulation.result import Simulation, Slice
from cockpit.analysis.simulation.tuning import Tuning
from cockpit.model.text import span
from cockpit.present.layout import (
    ACCENT,
    BAD,
    FAINT,
    WARN,
    Column,
    block,
    fitted_table,
    flowed,
    heading,
    line,
    meter,
    notes,
    wrapped,
)
from cockpit.present.simulation import words
from cockpit.present.simulation.patch import patch_command, patch_text

_WIDEST_CHART, _LOAD_ROWS, _LABEL, _METER = 140, 8, 10, 8
_REPLICAS = "blue"


def simulation_lines(simulation: Simulation, width: int) -> list[Text]:
    lines = [
        *wrapped(words.answer(simulation), width, "bold"),
        *_chart(simulation, width if width <= _WIDEST_CHART else 100),
        *notes(words.details(simulation), width, "", ""),
        *notes(words.warnings(simulation), width),
    ]
    if simulation.tuning:
        lines += [Text(), *tuning_lines(simulation, simulation.tuning, width)]
    return [*lines, *heading("The model assumes"), *notes(words.assumptions(simulation), width, FAINT, "- ")]


def tuning_lines(simulation: Simulation, tuning: Tuning, width: int) -> list[Text]:
    first, *others = words.tuning_answer(tuning)
    lines = [*wrapped(first, width, "bold"), *_trade(tuning, width), *notes(others, width, "", "")]
    lines += wrapped(text, width) if (text := patch_text(simulation)) else []
    lines += [Text(command, ACCENT)] if (command := patch_command(simulation)) else []
    return lines


def _load_cell(part: Slice, level: int, top: float) -> tuple[str, str]:
    height, capacity = (value / top * _LOAD_ROWS for value in (part.load, part.capacity))
    if (bar := block((height - level) * 8)) != " ":
        above = part.load > part.capacity and level + 0.5 > min(capacity, height - 1)
        return bar, BAD if above else ACCENT
    return "─" if level < capacity <= level + 1 else " ", ""


def _chart(simulation: Simulation, width: int) -> list[Text]:
    trace = simulation.trace
    slices = simulation.slices(max(10, width - _LABEL))
    top = max(max(part.load, part.capacity) for part in slices)
    most = max(part.replicas for part in slices)

    def row(mark: str, cells: Sequence[tuple[str, str]]) -> Text:
        return line((f"{mark:>{_LABEL - 1}} ", FAINT), *cells)

    highest = words.amount(top) if top < 1e7 else f"{top:.2e}"
    marks = {_LOAD_ROWS - 1: highest, _LOAD_ROWS // 2: "load", 0: "0"}
    lines = [
        row(marks.get(level, ""), [_load_cell(part, level, top) for part in slices])
        for level in reversed(range(_LOAD_ROWS))
    ]
    for level, mark in ((1, f"{most:,}"), (0, "replicas")):
        bars = [block(max(1, part.replicas / most * 14) - 8 * level) for part in slices]
        lines.append(row(mark, [(bar, _REPLICAS) for bar in bars]))
    if simulation.figures.overloaded_seconds:
        lines.append(row("overload", [(block(math.ceil(part.overloaded * 8)), BAD) for part in slices]))
    if trace.gaps:
        length = trace.seconds / len(slices)
        inside = {n for gap in trace.gaps for n in range(int(gap.start / length), int(gap.end / length) + 1)}
        lines.append(row("gaps", [("?" if n in inside else " ", WARN) for n in range(len(slices))]))
    first, last = (
        ("start", span(trace.seconds))
        if trace.began is None
        else (words.time_text(trace, at) for at in (0, trace.seconds))
    )
    lines.append(row("", [(f"{first} {last:>{max(0, len(slices) - len(first) - 1)}}", FAINT)]))
    legend = [
        line(("█", ACCENT), (" load", FAINT)),
        line("─", (" the Ready Pods' capacity", FAINT)),
        line((f"(the highest in each {span(max(1, trace.seconds / len(slices)))})", FAINT)),
    ]
    return [Text(), *lines, *(row("", []).append_text(text) for text in flowed(legend, len(slices))), Text()]


def _trade(tuning: Tuning, width: int) -> list[Text]:
    rows = words.candidate_rows(tuning)
    cells = [[Text(text, "bold" if texts[0] else "") for text in texts] for _, texts in rows]
    columns = [
        Column(name, column, goes=1 if name == "Rescales" else 0)
        for name, column in zip(words.CANDIDATE_HEADINGS, zip(*cells, strict=True), strict=True)
    ]

    def meters(values: list[float], style: str) -> Column:
        return Column("", [meter(value / (max(values) or 1), _METER, style) for value in values])

    cost = meters([candidate.whole.replica_hours for candidate, _ in rows], _REPLICAS)
    overload = meters([candidate.whole.overloaded_seconds for candidate, _ in rows], BAD)
    return [Text(), *fitted_table([*columns[:-1], cost, columns[-1], overload], width), Text()]
